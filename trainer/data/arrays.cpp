#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/io/zip.h>
#include <cornu/trainer/data/array.h>
#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/data/stored_layout.h>

namespace cornu::data {
namespace {

constexpr std::string_view kNpySuffix = ".npy";

enum class FileFormat : uint8_t { Npy, Npz, Idx, Table };

FileFormat format_of(const io::InputFile& file) {
  const std::string head = file.head(8);
  const std::string& path = file.name();
  if (head.empty()) fail<FileError>("{}: the file is empty", path);
  if (starts_as_npy(head)) return FileFormat::Npy;
  if (io::is_zip(file)) return FileFormat::Npz;
  if (starts_as_idx(head) || io::is_gzip(file)) return FileFormat::Idx;
  // Failing the content, the name decides, so that a damaged file gets the message of the format that it should have.
  if (path.ends_with(kNpySuffix)) return FileFormat::Npy;
  if (path.ends_with(".npz")) return FileFormat::Npz;
  if (path.ends_with(".idx") || path.ends_with("-ubyte")) return FileFormat::Idx;
  return FileFormat::Table;
}

Array open_with_header(const io::InputFile& file, StoredLayout (*read_header)(io::InputStream&)) {
  const auto stream = io::open_stream(file);
  const StoredLayout layout = read_header(*stream);
  const uint64_t bytes = layout.bytes(file.name());
  const uint64_t left = file.size() - stream->position();
  stream->require(bytes);
  if (left > bytes) {
    fail<FileError>("{}: more data follows the array of shape {} that it declares: {} bytes", file.name(), layout.shape,
                    left - bytes);
  }
  if (layout.fortran_order) return read_stored(*stream, layout);
  return {file.part(stream->position(), bytes, file.name()), layout};
}

Array open_idx(const io::InputFile& file) {
  if (!io::is_gzip(file)) return open_with_header(file, read_idx_header);
  const auto stream = io::open_gzip(file);
  return read_stored(*stream, read_idx_header(*stream));
}

Array open_npz_member(const io::ZipReader& archive, const std::string& member) {
  if (archive.is_stored(member)) return open_with_header(archive.in_place(member), read_npy_header);
  const auto stream = archive.stream(member);
  return read_stored(*stream, read_npy_header(*stream));
}

ArrayTree open_npz(const io::InputFile& file) {
  const io::ZipReader archive(file);
  std::vector<ArrayTree::Entry> entries;
  for (const std::string& member : archive.members()) {
    if (!member.ends_with(kNpySuffix)) {
      fail<FileError>("{}: not an .npz file: its member \"{}\" is no .npy array", file.name(), member);
    }
    entries.emplace_back(member.substr(0, member.size() - kNpySuffix.size()), open_npz_member(archive, member));
  }
  return ArrayTree::dict(std::move(entries));
}

TensorTree load_all(const ArrayTree& arrays) {
  return arrays.map([](const Array& array) { return array.load(); });
}

}  // namespace

Tensor load_idx(const std::string& path) { return open_idx(io::InputFile(path)).load(); }

Tensor load_npy(const std::string& path) { return open_with_header(io::InputFile(path), read_npy_header).load(); }

TensorTree load_npz(const std::string& path) { return load_all(open_npz(io::InputFile(path))); }

ArrayTree open_arrays(const std::string& path, const CsvFormat& csv_format) {
  const io::InputFile file(path);
  const FileFormat format = format_of(file);
  if (format == FileFormat::Npy) return open_with_header(file, read_npy_header);
  if (format == FileFormat::Npz) return open_npz(file);
  if (format == FileFormat::Idx) return open_idx(file);
  return Array(load_csv(path, {.dtype = DType::Float64, .format = csv_format}).x);
}

bool is_table(const std::string& path) { return format_of(io::InputFile(path)) == FileFormat::Table; }

TensorTree load_arrays(const std::string& path) { return load_all(open_arrays(path)); }

Tensor load_array(const std::string& path) {
  const ArrayTree arrays = open_arrays(path);
  if (arrays.is_leaf()) return arrays.leaf().load();
  if (arrays.size() != 1) {
    fail<FileError>("{}: expected one array, but it holds {}: {}", path, arrays.size(), join(arrays.keys()));
  }
  return arrays[0].leaf().load();
}

void save_npy(const std::string& path, const Tensor& array) {
  const Buffer& values = array.buffer();
  io::AtomicFile file(path);
  file.write(make_npy_header(array.spec()));
  file.write({values.data(), values.size()});
  file.commit();
}

void save_npz(const std::string& path, const TensorTree& arrays, const NpzOptions& options) {
  const TensorTree flat = arrays.is_leaf() ? TensorTree::list({arrays}) : arrays;
  io::ZipWriter archive;
  for (size_t i = 0; i < flat.size(); ++i) {
    const std::string key = flat.is_dict() ? flat.keys()[i] : strformat("arr_{}", i);
    if (!flat[i].is_leaf()) fail("{}: an .npz file holds only arrays, but \"{}\" is no tensor", path, key);
    const Tensor& array = flat[i].leaf();
    archive.add(key + std::string(kNpySuffix),
                {io::InputFile::of_text(make_npy_header(array.spec()), key), io::InputFile(array.buffer(), key)},
                options.compressed ? io::Compression::Deflated : io::Compression::Stored);
  }
  archive.save(path);
}

}  // namespace cornu::data
