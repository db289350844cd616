#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/trainer/checkpoint/record.h>
#include <cornu/trainer/saving/json.h>
#include <cornu/trainer/saving/limits.h>

#include <zlib.h>

#include <algorithm>
#include <bit>

namespace cornu::checkpoint {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are stored as they lie in memory");

constexpr std::string_view kMagic = "CORNUCKP";
constexpr uint32_t kFormatVersion = 1;
/// Large tensors go in pieces that are still in the cache when their checksum is taken.
constexpr size_t kPieceBytes = size_t{1} << 20;

uint32_t extended(uint32_t checksum, std::span<const std::byte> bytes) {
  return static_cast<uint32_t>(crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// Writes a file in order, and keeps the checksum of all that it has written.
class SummingWriter {
 public:
  explicit SummingWriter(const std::string& path) : file_(path) {}

  void write(std::span<const std::byte> bytes) {
    for (size_t done = 0; done < bytes.size(); done += kPieceBytes) {
      const auto piece = bytes.subspan(done, std::min(kPieceBytes, bytes.size() - done));
      checksum_ = extended(checksum_, piece);
      file_.write(piece);
    }
  }
  void write_text(std::string_view text) { write(std::as_bytes(std::span(text))); }
  template <std::unsigned_integral T>
  void write_number(T number) {
    write(std::as_bytes(std::span(&number, 1)));
  }
  /// The checksums themselves are left out of later ones: a CRC of bytes followed by their own CRC is a constant.
  void write_checksum() { file_.write(std::as_bytes(std::span(&checksum_, 1))); }
  void commit() { file_.commit(); }

 private:
  io::AtomicFile file_;
  uint32_t checksum_ = 0;
};

/// Its counterpart. It allocates nothing that the rest of the file could not fill.
class SummingReader {
 public:
  explicit SummingReader(const io::InputFile& file) : file_(&file) {}

  uint64_t left() const { return file_->size() - position_; }
  void require(uint64_t size) const {
    if (size > left()) fail("it is cut short");
  }

  void read(std::span<std::byte> bytes) {
    require(bytes.size());
    for (size_t done = 0; done < bytes.size(); done += kPieceBytes) {
      const auto piece = bytes.subspan(done, std::min(kPieceBytes, bytes.size() - done));
      file_->read_at(position_, piece);
      position_ += piece.size();
      checksum_ = extended(checksum_, piece);
    }
  }
  std::string read_text(uint64_t size) {
    require(size);
    std::string text(size, '\0');
    read(std::as_writable_bytes(std::span(text)));
    return text;
  }
  template <std::unsigned_integral T>
  T read_number() {
    T number = 0;
    read(std::as_writable_bytes(std::span(&number, 1)));
    return number;
  }
  void verify_checksum(std::string_view part) {
    const uint32_t expected = checksum_;
    if (read_number<uint32_t>() != expected) fail("the checksum of its {} is wrong", part);
    checksum_ = expected;
  }

 private:
  const io::InputFile* file_;
  uint64_t position_ = 0;
  uint32_t checksum_ = 0;
};

uint32_t read_version(SummingReader& reader) {
  if (reader.read_text(kMagic.size()) != kMagic) fail("it does not start as a checkpoint does");
  const auto version = reader.read_number<uint32_t>();
  reader.verify_checksum("version");
  return version;
}

/// The specs in a header, once they are known to fill the rest of the file exactly.
std::vector<TensorSpec> checked_specs(const Config& listed, const SummingReader& reader) {
  std::vector<TensorSpec> specs;
  uint64_t total = sizeof(uint32_t);
  for (const Config& item : listed.items()) {
    specs.push_back({read_config<Shape>(item["shape"]), read_config<DType>(item["dtype"])});
    // Each is checked alone first, so that the sum can't wrap round.
    reader.require(specs.back().bytes());
    total += specs.back().bytes();
    reader.require(total);
  }
  if (total != reader.left()) fail("it has {} bytes too many", reader.left() - total);
  return specs;
}

Record read_body(SummingReader& reader) {
  const auto header_size = reader.read_number<uint64_t>();
  if (header_size > saving::limits::kJsonBytes) fail("its header claims {} bytes", header_size);
  const std::string text = reader.read_text(header_size);
  reader.verify_checksum("header");
  Record record{.sections = saving::parse_json(text), .tensors = {}};
  const std::vector<TensorSpec> specs = checked_specs(record.sections["tensors"], reader);
  record.sections.take("tensors");
  for (const TensorSpec& spec : specs) {
    const Buffer bytes = Buffer::allocate(spec.bytes());
    reader.read({bytes.data(), bytes.size()});
    record.tensors.push_back(Tensor::adopt(bytes, spec));
  }
  reader.verify_checksum("tensors");
  return record;
}

/// Runs `read`, and blames the file for what goes wrong. A lack of memory is not its fault.
template <class F>
auto blaming(const io::InputFile& file, const F& read) {
  try {
    return read();
  } catch (const ArgumentError& error) {
    fail<DamageError>("{} is damaged: {}", file.name(), error.what());
  } catch (const FileError& error) {
    throw DamageError(error.what());
  }
}

}  // namespace

Config Record::add(const Tensors& values) {
  Config positions = Config::list();
  for (const Tensor& value : values) {
    positions.push_back(value.defined() ? Config(tensors.size()) : Config());
    if (value.defined()) tensors.push_back(value);
  }
  return positions;
}

Config Record::borrow(const Variables& variables) {
  Tensors views;
  for (const Variable& variable : variables) views.push_back(Tensor::adopt(variable.buffer(), variable.spec()));
  return add(views);
}

Tensors Record::get(const Config& positions) const {
  Tensors values;
  for (const std::optional<size_t> position : read_config<std::vector<std::optional<size_t>>>(positions)) {
    if (position && *position >= tensors.size()) fail("it has no tensor {}", *position);
    values.push_back(position ? tensors[*position] : Tensor());
  }
  return values;
}

int64_t read_count(const Config& saved) {
  constexpr int64_t kLargest = int64_t{1} << 60;
  if (saved.as_int() < 0 || saved.as_int() > kLargest) fail("it has {} as a count", saved);
  return saved.as_int();
}

void write_record(const std::string& path, const Record& record) {
  Config specs = Config::list();
  for (const Tensor& tensor : record.tensors) {
    specs.push_back(Config::dict({{"dtype", write_config(tensor.dtype())}, {"shape", write_config(tensor.shape())}}));
  }
  Config header = record.sections;
  header.set("tensors", std::move(specs));
  const std::string text = saving::to_json(header);

  SummingWriter writer(path);
  writer.write_text(kMagic);
  writer.write_number(kFormatVersion);
  writer.write_checksum();
  writer.write_number(uint64_t{text.size()});
  writer.write_text(text);
  writer.write_checksum();
  for (const Tensor& tensor : record.tensors) writer.write({tensor.buffer().data(), tensor.buffer().size()});
  writer.write_checksum();
  writer.commit();
}

Record read_record(const io::InputFile& file) {
  SummingReader reader(file);
  const uint32_t version = blaming(file, [&] { return read_version(reader); });
  if (version != kFormatVersion) {
    fail<FileError>("{}: this checkpoint has format version {}, but this Cornu reads version {}{}", file.name(),
                    version, kFormatVersion, version > kFormatVersion ? ": a later Cornu wrote it" : "");
  }
  return blaming(file, [&] { return read_body(reader); });
}

}  // namespace cornu::checkpoint
