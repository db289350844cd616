// An event file is a row of records, each a protocol buffer between checksums. The few messages are encoded here, which
// spares a dependency on protobuf.

#include <cornu/callbacks/support/event_writer.h>
#include <cornu/callbacks/support/output.h>
#include <cornu/core/format.h>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cmath>
#include <limits>

namespace cornu::callbacks {
namespace {

constexpr std::string_view kEventFilePrefix = "events.out.tfevents.";
constexpr size_t kBuckets = 30;

// The numbers of the fields.
enum EventField : uint8_t { WallTime = 1, EventStep = 2, FileVersion = 3, Summary = 5 };
enum SummaryField : uint8_t { SummaryValue = 1 };
enum ValueField : uint8_t { Tag = 1, SimpleValue = 2, Histogram = 5 };
enum HistogramField : uint8_t { Min = 1, Max, Count, Sum, SumOfSquares, BucketLimits, BucketCounts };

template <class T>
std::string little_endian(T value) {
  static_assert(std::endian::native == std::endian::little);
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

// A field starts with its number times 8, plus its wire type.
std::string field(uint64_t number, int64_t value) { return varint(number * 8) + varint(static_cast<uint64_t>(value)); }
std::string field(uint64_t number, double value) { return varint((number * 8) + 1) + little_endian(value); }
std::string field(uint64_t number, float value) { return varint((number * 8) + 5) + little_endian(value); }
std::string field(uint64_t number, std::string_view bytes) {
  return (varint((number * 8) + 2) + varint(bytes.size())).append(bytes);
}

/// CRC-32C, masked as the format asks.
std::string checksum(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * 0x82f63b78U);
  }
  return little_endian(std::rotr(~crc, 15) + 0xa282ead8U);
}

double wall_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string event_record(const std::string& fields) {
  const std::string event = field(WallTime, wall_time()) + fields;
  const std::string length = little_endian(uint64_t{event.size()});
  return length + checksum(length) + event + checksum(event);
}

std::string new_file_name() {
  static std::atomic<int64_t> count = 0;
  std::array<char, 128> host{};
  ::gethostname(host.data(), host.size() - 1);
  std::ranges::replace(host, '/', '_');
  // TensorBoard reads a folder's files in the order of their names.
  return strformat("{}{}.{}.{}.{:06}", kEventFilePrefix, static_cast<int64_t>(wall_time()), host.data(), ::getpid(),
                   count++);
}

/// A histogram's fields; none if no value is finite.
template <class T>
std::string histogram_fields(std::span<const T> values) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
    count += 1;
    sum += value;
    squares += value * value;
  }
  if (count == 0) return {};

  // Dividing first keeps the width finite at the ends of the range of doubles.
  const double width = (high / kBuckets) - (low / kBuckets);
  std::vector<double> counts(width > 0 ? kBuckets : 1);
  const auto last = static_cast<double>(counts.size() - 1);
  for (const double value : values) {
    if (std::isfinite(value)) counts[static_cast<size_t>(width > 0 ? std::min((value - low) / width, last) : 0)] += 1;
  }
  std::string packed_limits;
  std::string packed_counts;
  for (size_t i = 1; i <= counts.size(); ++i) {
    packed_limits += little_endian(i == counts.size() ? high : low + (width * static_cast<double>(i)));
    packed_counts += little_endian(counts[i - 1]);
  }
  return field(Min, low) + field(Max, high) + field(Count, count) + field(Sum, sum) + field(SumOfSquares, squares) +
         field(BucketLimits, packed_limits) + field(BucketCounts, packed_counts);
}

}  // namespace

EventWriter::EventWriter(std::string folder) : folder_(std::move(folder)), name_(new_file_name()) {}

void EventWriter::scalar(std::string_view tag, double value, int64_t step) {
  add_value(field(Tag, tag) + field(SimpleValue, static_cast<float>(value)), step);
}

void EventWriter::histogram(std::string_view tag, const Tensor& values, int64_t step) {
  const std::string fields = values.dtype() == DType::Float32 ? histogram_fields(values.data<float>())
                                                              : histogram_fields<double>(values.to_vector<double>());
  if (!fields.empty()) add_value(field(Tag, tag) + field(Histogram, fields), step);
}

void EventWriter::add_value(const std::string& value, int64_t step) {
  waiting_ += event_record(field(EventStep, step) + field(Summary, field(SummaryValue, value)));
}

void EventWriter::create() {
  if (size_ == 0) write(false);
}

void EventWriter::flush(bool sync) {
  if (!waiting_.empty()) write(sync);
}

void EventWriter::write(bool sync) {
  std::string records = std::exchange(waiting_, {});
  if (size_ == 0) {
    make_folders(folder_);
    records.insert(0, event_record(field(FileVersion, "brain.Event:2")));
  }
  size_ = append_to_file(path(), records, sync);
}

Config EventWriter::position() const { return Config::dict({{"file", name_}, {"size", size_}}); }

void EventWriter::rewind(const Config& position) {
  const std::string& name = position["file"].as_string();
  if (!name.starts_with(kEventFilePrefix) || name.find('/') != std::string::npos) {
    fail<FileError>("{}: {} is not the name of an event file", folder_, position["file"]);
  }
  name_ = name;
  size_ = read_config<uint64_t>(position["size"]);
  waiting_.clear();
  if (!cut_file(path(), size_)) *this = EventWriter(folder_);
}

}  // namespace cornu::callbacks
