#include <cornu/core/format.h>
#include <cornu/core/io/input_stream.h>
#include <cornu/trainer/saving/errors.h>
#include <cornu/trainer/saving/hdf5/library.h>
#include <cornu/trainer/saving/hdf5/reader.h>
#include <cornu/trainer/saving/limits.h>

#include <algorithm>
#include <array>

namespace cornu::saving::hdf5 {

// NOLINTNEXTLINE(misc-use-internal-linkage): the type of a member of a class that a header declares.
class InputMedium final : public Medium {
 public:
  explicit InputMedium(io::InputFile input) : input_(std::move(input)) {}

  uint64_t size() const override { return input_.size(); }
  void read(uint64_t position, std::span<std::byte> into) const override {
    // The library reads ahead, and expects zeros beyond the end.
    const uint64_t present = std::min<uint64_t>(into.size(), size() - std::min(position, size()));
    if (present > 0) input_.read_at(position, into.first(present));
    std::ranges::fill(into.subspan(present), std::byte{});
  }
  void write(uint64_t /*position*/, std::span<const std::byte> /*bytes*/) override { fail("it is open for reading"); }
  void resize(uint64_t /*size*/) override {}

 private:
  io::InputFile input_;
};

namespace {

/// Only the standard types pass, since the library's conversions trust a type's description.
DType nearest_dtype(hid_t type) {
  const auto is_among = [&](std::initializer_list<hid_t> standard) {
    return std::ranges::any_of(standard, [&](hid_t other) { return must(H5Tequal(type, other)) > 0; });
  };
  if (is_among({H5T_IEEE_F32LE, H5T_IEEE_F32BE})) return DType::Float32;
  if (is_among({H5T_IEEE_F64LE, H5T_IEEE_F64BE})) return DType::Float64;
  if (is_among({H5T_STD_U8LE, H5T_STD_U8BE})) return DType::UInt8;
  if (is_among({H5T_STD_I32LE, H5T_STD_I32BE, H5T_STD_I16LE, H5T_STD_I16BE, H5T_STD_I8LE, H5T_STD_I8BE})) {
    return DType::Int32;
  }
  if (is_among({H5T_STD_I64LE, H5T_STD_I64BE, H5T_STD_U32LE, H5T_STD_U32BE})) return DType::Int64;
  if (is_among({Handle(native_type(DType::Bool))})) return DType::Bool;
  const H5T_class_t kind = H5Tget_class(type);
  if (H5Tget_size(type) == 2 && (kind == H5T_FLOAT || kind == H5T_OPAQUE)) fail("16-bit floats are not supported");
  fail("its values are not numbers of a standard type");
}

Shape checked_shape(std::span<const hsize_t> dims) {
  for (const hsize_t size : dims) {
    if (!std::in_range<int64_t>(size)) fail("it declares an axis of size {}", size);
  }
  return Ints(dims.begin(), dims.end());
}

Shape dataset_shape(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  if (must(H5Sget_simple_extent_type(space)) == H5S_NULL) fail("it has no shape");
  std::vector<hsize_t> dims(static_cast<size_t>(must(H5Sget_simple_extent_ndims(space))));
  must(H5Sget_simple_extent_dims(space, dims.data(), nullptr));
  return checked_shape(dims);
}

/// Whether the values are compressed. Any filter but the library's own would have it search for a plugin.
bool is_deflated(hid_t properties) {
  bool deflated = false;
  for (int i = 0; i < must(H5Pget_nfilters(properties)); ++i) {
    const H5Z_filter_t filter =
        must(H5Pget_filter2(properties, static_cast<unsigned>(i), nullptr, nullptr, nullptr, 0, nullptr, nullptr));
    if (filter == H5Z_FILTER_DEFLATE && deflated) fail("it is compressed twice, which is refused");
    deflated = deflated || filter == H5Z_FILTER_DEFLATE;
    if (filter != H5Z_FILTER_DEFLATE && filter != H5Z_FILTER_SHUFFLE && filter != H5Z_FILTER_FLETCHER32) {
      fail("it needs the filter plugin {}, which is refused", filter);
    }
  }
  return deflated;
}

void require_stored(const Shape& shape, uint64_t value_bytes, uint64_t stored_bytes, bool deflated) {
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(static_cast<uint64_t>(shape.numel()), value_bytes, &bytes) ||
      (deflated ? bytes / io::kMostDeflateRatio : bytes) > stored_bytes) {
    fail("it declares the shape {}, but only {} bytes are stored for it", shape, stored_bytes);
  }
  if (bytes > limits::kBombBytes && bytes / limits::kBombRatio > stored_bytes) {
    fail("its {} bytes would unpack to {}: over the limit of {} MiB and {} times as many", stored_bytes, bytes,
         limits::kBombBytes >> 20, limits::kBombRatio);
  }
}

StoredArray inspect_dataset(hid_t dataset) {
  // First of all, since even to ask for the shape of a virtual dataset can open other files.
  const Handle properties(H5Dget_create_plist(dataset));
  const H5D_layout_t layout = must(H5Pget_layout(properties));
  if (layout == H5D_VIRTUAL) fail("it is a virtual dataset, which is refused: its values are in other files");
  if (must(H5Pget_external_count(properties)) > 0) {
    fail("it has external storage, which is refused: its values are in other files");
  }
  const bool deflated = is_deflated(properties);

  const Handle type(H5Dget_type(dataset));
  StoredArray array{.spec = {dataset_shape(dataset), nearest_dtype(type)}};
  array.stored_bytes = H5Dget_storage_size(dataset);
  array.exact_type = must(H5Tequal(type, Handle(native_type(array.spec.dtype)))) > 0;
  require_stored(array.spec.shape, H5Tget_size(type), array.stored_bytes, deflated);
  if (array.spec.shape.numel() == 0) return array;
  if (layout == H5D_CONTIGUOUS) array.offset = H5Dget_offset(dataset);
  if (layout == H5D_CHUNKED) {
    std::array<hsize_t, H5S_MAX_RANK> chunk{};
    const auto rank = static_cast<size_t>(must(H5Pget_chunk(properties, H5S_MAX_RANK, chunk.data())));
    require_stored(checked_shape(std::span(chunk).first(rank)), H5Tget_size(type), array.stored_bytes, deflated);
  }
  return array;
}

struct Link {
  std::string name;
  H5L_type_t type;
};

/// Walks the tree, and follows no link before it has seen all those of its group.
class Inspection {
 public:
  Inspection(uint64_t file_size, Reader::Arrays& arrays)
      : file_size_(file_size), unclaimed_(file_size), arrays_(&arrays) {}

  void visit_group(hid_t group, const std::string& prefix, size_t depth) {
    if (depth > limits::kGroupDepth) {
      fail("its groups form a cycle, or are nested deeper than the limit of {}", limits::kGroupDepth);
    }
    const std::vector<Link> links = links_of(group);
    for (const Link& link : links) claim_link(link, prefix + link.name);
    for (const Link& link : links) {
      const Handle object(H5Oopen(group, link.name.c_str(), H5P_DEFAULT));
      const H5I_type_t kind = H5Iget_type(object);
      if (kind == H5I_GROUP) visit_group(object, prefix + link.name + '/', depth + 1);
      if (kind == H5I_DATASET) visit_dataset(object, prefix + link.name);
    }
  }

 private:
  static std::vector<Link> links_of(hid_t group) {
    std::vector<Link> links;
    const auto collect = [](hid_t /*group*/, const char* name, const H5L_info_t* info, void* found) noexcept {
      try {
        static_cast<std::vector<Link>*>(found)->push_back({name, info->type});
        return 0;
      } catch (const std::bad_alloc&) {
        return -1;
      }
    };
    must(H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &links));
    return links;
  }

  void claim_link(const Link& link, const std::string& path) {
    if (path.size() > limits::kPathBytes) fail("a path is longer than the limit of {} bytes", limits::kPathBytes);
    if (link.type != H5L_TYPE_HARD) {
      fail(R"("{}" is {} link, which is refused)", path, link.type == H5L_TYPE_SOFT ? "a soft" : "an external");
    }
    if (link.name == "." || link.name.find('/') != std::string::npos) fail(R"(the name "{}" is refused)", link.name);
    // No link and its object fit in fewer bytes.
    constexpr uint64_t kLeastLinkBytes = 16;
    claim(kLeastLinkBytes + link.name.size());
  }

  void visit_dataset(hid_t dataset, const std::string& path) {
    const StoredArray array = about(strformat(R"(dataset "{}")", path), [&] {
      StoredArray found = inspect_dataset(dataset);
      if (found.stored_bytes > file_size_ || found.offset.value_or(0) > file_size_ - found.stored_bytes) {
        fail("its values lie beyond the end of the file");
      }
      return found;
    });
    claim(array.stored_bytes);
    if (!arrays_->emplace(path, array).second) fail(R"("{}" occurs twice)", path);
  }

  /// Parts that are reached twice or that overlap would let a small file take any amount of time and memory.
  void claim(uint64_t bytes) {
    if (bytes > unclaimed_)
      fail("it declares more than its {} bytes can hold: its parts overlap, or form a cycle", file_size_);
    unclaimed_ -= bytes;
  }

  uint64_t file_size_;
  uint64_t unclaimed_;
  Reader::Arrays* arrays_;
};

hid_t open_for_reading(const Driver& driver) {
  return about("it is cut off, damaged or no HDF5 file",
               [&] { return must(H5Fopen("weights", H5F_ACC_RDONLY, driver.access_list())); });
}

}  // namespace

class Reader::File {
 public:
  explicit File(const io::InputFile& input) : medium_(input), driver_(medium_), handle_(open_for_reading(driver_)) {}
  hid_t handle() const { return handle_; }

 private:
  InputMedium medium_;
  Driver driver_;
  Handle handle_;
};

Reader::Reader(io::InputFile file) : input_(std::move(file)) {
  const Access access;
  about_file(input_.name(), [&] {
    auto opened = std::make_unique<File>(input_);
    Inspection(input_.size(), arrays_).visit_group(opened->handle(), "", 0);
    file_ = std::move(opened);
  });
}

Reader::~Reader() {
  const Access access;
  file_.reset();
}

void Reader::read(const std::string& path, const Variable& into) const {
  const StoredArray& array = arrays_.at(path);
  if (array.spec.shape != into.shape()) fail("can't read {} into {}", array.spec, into.spec());
  const std::span<std::byte> bytes(into.mutable_buffer().data(), into.mutable_buffer().size());
  if (bytes.empty()) return;
  if (array.offset && array.exact_type && array.spec.dtype == into.dtype()) {
    input_.read_at(*array.offset, bytes);
  } else {
    const Access access;
    about_file(strformat(R"({}: dataset "{}")", input_.name(), path), [&] {
      const Handle dataset(H5Dopen2(file_->handle(), path.c_str(), H5P_DEFAULT));
      must(H5Dread(dataset, Handle(native_type(into.dtype())), H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
    });
  }
  if (into.dtype() == DType::Bool) {
    for (std::byte& value : bytes) value = value == std::byte{0} ? std::byte{0} : std::byte{1};
  }
}

void Reader::verify(const std::string& path) const {
  const StoredArray& array = arrays_.at(path);
  if (!array.offset) {
    read(path, Variable::zeros(array.spec));
    return;
  }
  constexpr uint64_t kPiece = uint64_t{1} << 18;
  std::vector<std::byte> piece(std::min(array.stored_bytes, kPiece));
  for (uint64_t done = 0; done < array.stored_bytes; done += kPiece) {
    input_.read_at(*array.offset + done, std::span(piece).first(std::min(kPiece, array.stored_bytes - done)));
  }
}

}  // namespace cornu::saving::hdf5
