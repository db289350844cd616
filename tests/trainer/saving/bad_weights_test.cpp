// HDF5 files that are damaged, unusual or hostile. Each is a good file that the test then changes.

#include <cornu/core/io/atomic_file.h>
#include <cornu/trainer/saving/hdf5/library.h>

#include "tests/trainer/saving/helpers.h"

#include <array>

namespace cornu::testing {
namespace {

using saving::hdf5::Handle;
using saving::hdf5::must;

/// The last weight, of shape (2): a loader that went ahead without checking would have changed all the others.
constexpr const char* kBias = "layers/dense_1/vars/1";
constexpr std::array<double, 2> kBiasValues{0.5, -2};

struct NewDataset {
  std::vector<hsize_t> dims = {2};
  hid_t type = H5T_IEEE_F32LE;
  std::function<void(hid_t properties)> prepare = [](hid_t) {};
  bool filled = true;
};

void create_bias(hid_t file, const NewDataset& wanted) {
  const Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  wanted.prepare(properties);
  const Handle space(H5Screate_simple(static_cast<int>(wanted.dims.size()), wanted.dims.data(), nullptr));
  const Handle dataset(H5Dcreate2(file, kBias, wanted.type, space, H5P_DEFAULT, properties, H5P_DEFAULT));
  if (wanted.filled) must(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, kBiasValues.data()));
}

void use_chunks(hid_t properties) {
  const hsize_t size = 2;
  must(H5Pset_chunk(properties, 1, &size));
}

class BadWeights : public ::testing::Test {
 protected:
  BadWeights() { small_model()->save_weights(other); }

  /// Writes a good file, takes its last weight out, and lets `change` fill the gap.
  void write_changed(const std::function<void(hid_t file)>& change) const {
    small_model()->save_weights(path);
    const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT));
    must(H5Ldelete(file, kBias, H5P_DEFAULT));
    change(file);
  }

  /// As a weights file, which must leave the model alone, and inside an archive.
  void expect_refused(const std::string& cause) const {
    const Ref<Model> model = small_model();
    const Tensors before = model->get_weights();
    EXPECT_TRUE(throws_with([&] { model->load_weights(path); }, {path, cause}));
    EXPECT_TRUE(same_values(model->weights(), before));

    const std::string archive = folder.file("bad.keras");
    model->save(archive);
    Members members(archive);
    members["model.weights.h5"] = content_of(path);
    members.save(archive);
    EXPECT_TRUE(throws_with([&] { load_model(archive); }, {archive, cause}));
  }

  void expect_refused(const std::string& cause, const std::function<void(hid_t file)>& change) const {
    write_changed(change);
    expect_refused(cause);
  }
  void expect_dataset_refused(const std::string& cause, const NewDataset& dataset) const {
    expect_refused(cause, [&](hid_t file) { create_bias(file, dataset); });
  }

  TemporaryFolder folder;
  std::string path = folder.file("bad.weights.h5");
  /// What links lead to.
  std::string other = folder.file("other.weights.h5");
};

TEST_F(BadWeights, WithAWeightMissingSurplusOrMisshapen) {
  expect_refused(R"(the file has no "layers/dense_1/vars/1")", [](hid_t) {});
  expect_dataset_refused("in the file is float32(1, 2)", {.dims = {1, 2}});
  expect_dataset_refused("in the file is int32(2,)", {.type = H5T_STD_I32LE});
  expect_refused("it has 2 variables, but the file has 3", [](hid_t file) {
    create_bias(file, {});
    must(H5Ocopy(file, kBias, file, "layers/dense_1/vars/2", H5P_DEFAULT, H5P_DEFAULT));
  });
}

TEST_F(BadWeights, WithLinks) {
  expect_refused("an external link", [&](hid_t file) {
    must(H5Lcreate_external(other.c_str(), kBias, file, kBias, H5P_DEFAULT, H5P_DEFAULT));
  });
  expect_refused(R"("layers" is an external link)", [&](hid_t file) {
    must(H5Ldelete(file, "layers", H5P_DEFAULT));
    must(H5Lcreate_external(other.c_str(), "layers", file, "layers", H5P_DEFAULT, H5P_DEFAULT));
  });
  expect_refused("a soft link", [](hid_t file) {
    must(H5Lcreate_soft("/layers/dense/vars/1", file, kBias, H5P_DEFAULT, H5P_DEFAULT));
  });
  expect_refused("cycle", [](hid_t file) { must(H5Lcreate_hard(file, "/", file, "a", H5P_DEFAULT, H5P_DEFAULT)); });
}

TEST_F(BadWeights, WithGroupsThatAreReachedByEndlesslyManyPaths) {
  expect_refused("its parts overlap", [](hid_t file) {
    std::string group;
    for (int level = 0; level < 60; ++level) {
      const Handle made(H5Gcreate2(file, (group + "/a").c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
      must(H5Lcreate_hard(made, ".", file, (group + "/b").c_str(), H5P_DEFAULT, H5P_DEFAULT));
      group += "/a";
    }
  });
}

TEST_F(BadWeights, WithValuesInOtherFiles) {
  const auto external = [&](hid_t properties) { must(H5Pset_external(properties, other.c_str(), 0, 8)); };
  expect_dataset_refused("external storage", {.prepare = external, .filled = false});
  const auto virtual_source = [&](hid_t properties) {
    const hsize_t size = 2;
    const Handle space(H5Screate_simple(1, &size, nullptr));
    must(H5Pset_virtual(properties, space, other.c_str(), kBias, space));
  };
  expect_dataset_refused("virtual dataset", {.prepare = virtual_source, .filled = false});
}

TEST_F(BadWeights, WithAFilterPlugin) {
  const auto filtered = [](hid_t properties) {
    use_chunks(properties);
    must(H5Pset_filter(properties, 300, H5Z_FLAG_OPTIONAL, 0, nullptr));
  };
  expect_dataset_refused("filter plugin 300", {.prepare = filtered, .filled = false});
}

TEST_F(BadWeights, WithValuesThatAreNoNumbers) {
  expect_dataset_refused("not numbers", {.type = H5T_C_S1, .filled = false});
  expect_dataset_refused("16-bit floats", {.type = Handle(H5Tcreate(H5T_OPAQUE, 2)), .filled = false});
}

TEST_F(BadWeights, ThatDeclareMoreThanTheyStore) {
  expect_dataset_refused("only 0 bytes are stored", {.filled = false});
  expect_dataset_refused("(1099511627776,), but only 0 bytes", {.dims = {hsize_t{1} << 40}, .filled = false});
  const auto deflated = [](hid_t properties) {
    use_chunks(properties);
    must(H5Pset_deflate(properties, 6));
  };
  expect_dataset_refused("only 0 bytes", {.dims = {hsize_t{1} << 30}, .prepare = deflated, .filled = false});
}

TEST_F(BadWeights, OverALimit) {
  expect_refused("longer than the limit of 8192 bytes", [](hid_t file) {
    const Handle made(H5Gcreate2(file, std::string(9000, 'a').c_str(), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
  });
  expect_refused("over the limit of 256 MiB", [](hid_t file) {
    const hsize_t size = hsize_t{1} << 28;
    const auto one_chunk = [&](hid_t properties) {
      must(H5Pset_chunk(properties, 1, &size));
      must(H5Pset_deflate(properties, 6));
    };
    create_bias(file, {.dims = {size}, .prepare = one_chunk, .filled = false});
    const hsize_t start = 0;
    const std::string packed(size_t{1} << 21, 'x');
    const Handle dataset(H5Dopen2(file, kBias, H5P_DEFAULT));
    must(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &start, packed.size(), packed.data()));
  });
}

TEST_F(BadWeights, WithADamagedChunk) {
  const auto summed = [](hid_t properties) {
    use_chunks(properties);
    must(H5Pset_fletcher32(properties));
  };
  write_changed([&](hid_t file) { create_bias(file, {.prepare = summed}); });
  std::string bytes = content_of(path);
  const std::array<float, 2> values{0.5, -2};
  bytes.at(bytes.find(std::string_view(reinterpret_cast<const char*>(values.data()), sizeof values))) ^= 1;
  io::write_file(path, bytes);
  expect_refused("checksum");
}

TEST_F(BadWeights, CutOff) {
  const std::string whole = content_of(other);
  for (const size_t size : {size_t{0}, size_t{7}, size_t{100}, whole.size() / 2, whole.size() - 1}) {
    io::write_file(path, whole.substr(0, size));
    expect_refused("cut off");
  }
}

TEST_F(BadWeights, AreNotThoseInAnotherLayoutOrWidth) {
  const auto packed = [](hid_t properties) {
    use_chunks(properties);
    must(H5Pset_shuffle(properties));
    must(H5Pset_deflate(properties, 6));
  };
  const auto compact = [](hid_t properties) { must(H5Pset_layout(properties, H5D_COMPACT)); };
  for (const NewDataset& dataset : std::vector<NewDataset>{
           {.type = H5T_IEEE_F32BE}, {.type = H5T_IEEE_F64LE}, {.prepare = packed}, {.prepare = compact}}) {
    write_changed([&](hid_t file) { create_bias(file, dataset); });
    const Ref<Model> model = small_model();
    model->load_weights(path);
    EXPECT_TRUE(has_values(model->weights().back(), {0.5, -2}, 0));
  }
}

TEST_F(BadWeights, LeaveTheHostProgramsUseOfTheLibraryAlone) {
  H5E_auto2_t usual = nullptr;
  void* usual_data = nullptr;
  H5Eget_auto2(H5E_DEFAULT, &usual, &usual_data);
  int reports = 0;
  const H5E_auto2_t count = [](hid_t, void* counter) { return ++*static_cast<int*>(counter); };
  H5Eset_auto2(H5E_DEFAULT, count, &reports);

  io::write_file(path, "no HDF5");
  expect_refused("no HDF5 file");
  EXPECT_EQ(reports, 0);
  EXPECT_EQ(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);
  H5Fclose(H5I_INVALID_HID);
  EXPECT_EQ(reports, 1);
  H5Eset_auto2(H5E_DEFAULT, usual, usual_data);

  H5close();
  EXPECT_NO_THROW(small_model()->load_weights(other));
}

}  // namespace
}  // namespace cornu::testing
