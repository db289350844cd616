#include "tests/parsers/parsers.h"

#include <cornu/callbacks/backup_and_restore.h>
#include <cornu/callbacks/early_stopping.h>
#include <cornu/callbacks/lambda_callback.h>
#include <cornu/core/code_cache.h>
#include <cornu/core/io/zip.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/trainer/data/array.h>
#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/saving/members.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <zlib.h>

#include <array>

namespace cornu::testing {
namespace {

using namespace std::string_literals;
using Samples = std::vector<std::string>;

// A model: the number of the archive that gives the weights, config.json, a zero, and cornu.json.

constexpr std::array kArchives = {"trainer/saving/archives/attention_by_name.keras",
                                  "trainer/saving/archives/extras_version_1.keras",
                                  "trainer/saving/archives/graph.keras",
                                  "trainer/saving/archives/masked_lstm.keras",
                                  "trainer/saving/archives/stack.keras",
                                  "trainer/saving/archives/tf_keras_graph.keras",
                                  "trainer/saving/archives/tf_keras_stack.keras",
                                  "tools/cli/stored/csv_schema_2.keras"};

Samples model_samples() {
  Samples samples;
  for (const char* path : kArchives) {
    const io::ZipReader archive{io::InputFile(path)};
    samples.push_back(static_cast<char>(samples.size()) + archive.text(saving::kConfigMember) + '\0' +
                      (archive.contains(saving::kExtrasMember) ? archive.text(saving::kExtrasMember) : ""));
  }
  return samples;
}

void read_model(std::string_view input) {
  if (input.empty()) return;
  const io::ZipReader source{io::InputFile(kArchives[static_cast<uint8_t>(input[0]) % kArchives.size()])};
  const size_t end = std::min(input.find('\0', 1), input.size());
  io::ZipWriter archive;
  for (const std::string_view member : {saving::kMetadataMember, saving::kWeightsMember}) {
    archive.add(std::string(member), source.open(member));
  }
  archive.add(std::string(saving::kConfigMember), std::string(input.substr(1, end - 1)));
  if (end + 1 < input.size()) archive.add(std::string(saving::kExtrasMember), std::string(input.substr(end + 1)));
  const Ref<Model> model = load_model(archive.to_bytes());
  model->get_config();
  if (model->metadata.find("csv_schema") != nullptr) data::CsvSchema::from_config(model->metadata["csv_schema"]);
}

// Arrays and tables: the file.

Samples npy_samples() {
  const TemporaryFolder folder;
  Samples samples;
  for (const DType dtype : {DType::Float32, DType::Int64, DType::Bool}) {
    data::save_npy(folder.file("a.npy"), ops::cast(random_tensor({3, 2, 2}, 1), dtype));
    samples.push_back(file_content(folder.file("a.npy")));
  }
  const std::string header = "{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3)}\n";
  samples.push_back("\x93NUMPY\x02\0"s + static_cast<char>(header.size()) + "\0\0\0"s + header + "aabbccddeeff");
  return samples;
}

Samples idx_samples() { return {"\0\0\x08\x01\0\0\0\x03xyz"s, "\0\0\x0d\x02\0\0\0\x02\0\0\0\x01wwwwxxxx"s}; }

template <Tensor (*kLoad)(const std::string&)>
void read_array(std::string_view input) {
  const TemporaryFolder folder;
  const std::string path = put_file(folder.file("input"), input);
  const Tensor whole = kLoad(path);
  if (whole.shape().rank() == 0 || whole.dim(0) == 0) return;
  data::open_arrays(path).leaf().gather(std::array{whole.dim(0) - 1, int64_t{0}});
}

Samples csv_samples() {
  return {"a,b,y\n1.5,2e3,cat\n-3,NA,\"dog, \"\"big\"\"\"\n", "\xef\xbb\xbfx;b;y\r\n1.234,5;7;1\r\n2,5;8;0\r\n",
          "1\t2\t3\n4\t5\t6\n"};
}

void read_csv(std::string_view input) {
  const TemporaryFolder folder;
  const std::string path = put_file(folder.file("input.csv"), input);
  data::CsvOptions options{.target = {"3"}, .fill_missing = true};
  if (input.size() % 2 == 0) options.categories = {"2"};
  options.standardize = input.size() % 3 == 0;
  data::load_csv_features(path, data::load_csv(path, options).schema);
}

// A backup: the header, a zero, and the tensors. The checksums are added, or nothing would get past them.

void fit_with_backups(const std::string& folder, bool interrupt) {
  Sequential model{Input({2}), layers::Dropout(0.5, {.name = "drop"}), layers::Dense(1, {.name = "dense"})};
  model.compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}, .jit_compile = false});
  const auto stop = [&](int64_t epoch) { model.interrupt_training = interrupt && epoch == 1; };
  model.fit(random_tensor({6, 2}, 1), random_tensor({6, 1}, 2),
            {.batch_size = 2,
             .epochs = 3,
             .verbose = 0,
             .callbacks = {callbacks::BackupAndRestore(folder, {.double_checkpoint = false}),
                           callbacks::EarlyStopping({.monitor = "loss", .patience = 5, .restore_best_weights = true}),
                           callbacks::LambdaCallback({.on_epoch_begin = stop})}});
}

Samples backup_samples() {
  constexpr size_t kHeaderStart = 24;
  const TemporaryFolder folder;
  fit_with_backups(folder.path(), true);
  const std::string file = file_content(folder.file(folder_names(folder.path()).back()));
  uint64_t size = 0;
  file.copy(reinterpret_cast<char*>(&size), sizeof(size), kHeaderStart - sizeof(size));
  const size_t tensors = kHeaderStart + size + 4;
  return {file.substr(kHeaderStart, size) + '\0' + file.substr(tensors, file.size() - tensors - 4)};
}

void read_backup(std::string_view input) {
  const auto bytes_of = [](auto number) { return std::string(reinterpret_cast<char*>(&number), sizeof(number)); };
  const uint64_t end = std::min(input.find('\0'), input.size());
  std::string file;
  uint32_t checksum = 0;
  for (const std::string& part : {"CORNUCKP" + bytes_of(1), bytes_of(end).append(input.substr(0, end)),
                                  std::string(input.substr(std::min(end + 1, input.size())))}) {
    checksum = static_cast<uint32_t>(crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()), part.size()));
    file += part + bytes_of(checksum);
  }
  const TemporaryFolder folder;
  put_file(folder.file("step-4.ckpt"), file);
  fit_with_backups(folder.path(), false);
}

// The code cache: an entry.

/// Has `change` see an entry's file, and then asks for its code.
void with_cache_entry(FunctionRef<void(const std::string&)> change) {
  const TemporaryFolder folder;
  const std::string before = cache_directory();
  set_cache_directory(folder.path());
  const auto code = [] { return cached_code("key", [] { return "machine code"s; }); };
  code();
  change(folder.file(folder_names(folder.path()).front()));
  code();
  set_cache_directory(before);
}

Samples cache_samples() {
  Samples samples;
  with_cache_entry([&](const std::string& path) { samples.push_back(file_content(path)); });
  return samples;
}

void read_cache(std::string_view input) {
  with_cache_entry([&](const std::string& path) { put_file(path, input); });
}

}  // namespace

std::span<const Parser> parsers() {
  static constexpr auto kParsers = std::to_array<Parser>({{"model", model_samples, read_model},
                                                          {"npy", npy_samples, read_array<data::load_npy>},
                                                          {"idx", idx_samples, read_array<data::load_idx>},
                                                          {"csv", csv_samples, read_csv},
                                                          {"backup", backup_samples, read_backup},
                                                          {"cache", cache_samples, read_cache}});
  return kParsers;
}

}  // namespace cornu::testing
