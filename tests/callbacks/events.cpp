#include "tests/callbacks/events.h"

#include "tests/support/files.h"

#include <gtest/gtest.h>

#include <cstring>

namespace cornu::testing {
namespace {

/// A message's fields by number. A varint is given as eight bytes.
using Message = std::map<uint64_t, std::string>;

std::string take_bytes(std::string& rest, size_t count) {
  if (count > rest.size()) throw std::runtime_error("an event file is cut short");
  std::string taken = rest.substr(0, count);
  rest.erase(0, count);
  return taken;
}

template <class T>
T number_in(const std::string& bytes) {
  if (bytes.size() != sizeof(T)) throw std::runtime_error("a field has the wrong size");
  T value{};
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

uint64_t take_varint(std::string& rest) {
  uint64_t value = 0;
  for (int shift = 0;; shift += 7) {
    const uint64_t byte = number_in<uint8_t>(take_bytes(rest, 1));
    value |= (byte % 128) << shift;
    if (byte < 128) return value;
  }
}

Message parse_message(std::string rest) {
  Message message;
  while (!rest.empty()) {
    const uint64_t key = take_varint(rest);
    std::string& field = message[key / 8];
    if (key % 8 == 0) {
      const uint64_t value = take_varint(rest);
      field.resize(sizeof value);
      std::memcpy(field.data(), &value, sizeof value);
    } else if (key % 8 == 2) {
      field = take_bytes(rest, take_varint(rest));
    } else {
      field = take_bytes(rest, key % 8 == 1 ? 8 : 4);
    }
  }
  return message;
}

std::string take_checked(std::string& rest, size_t count) {
  std::string bytes = take_bytes(rest, count);
  EXPECT_EQ(number_in<uint32_t>(take_bytes(rest, 4)), masked_crc(bytes));
  return bytes;
}

Message take_event(std::string& rest) {
  return parse_message(take_checked(rest, number_in<uint64_t>(take_checked(rest, 8))));
}

std::vector<double> doubles_in(std::string rest) {
  std::vector<double> values;
  while (!rest.empty()) values.push_back(number_in<double>(take_bytes(rest, 8)));
  return values;
}

void add_event(Events& events, const Message& event) {
  EXPECT_GT(number_in<double>(event.at(1)), 1e9);
  const auto step = number_in<int64_t>(event.at(2));
  const Message value = parse_message(parse_message(event.at(5)).at(1));
  if (value.contains(2)) {
    events.scalars[value.at(1)].emplace_back(step, number_in<float>(value.at(2)));
    return;
  }
  Message fields = parse_message(value.at(5));
  events.histograms[value.at(1)].push_back({step, doubles_in(fields[1] + fields[2] + fields[3] + fields[4] + fields[5]),
                                            doubles_in(fields[6]), doubles_in(fields[7])});
}

}  // namespace

uint32_t masked_crc(const std::string& bytes) {
  uint32_t crc = 0xffffffff;
  for (size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    const bool carry = ((crc ^ (uint32_t{static_cast<uint8_t>(bytes[bit / 8])} >> (bit % 8))) & 1) != 0;
    crc = carry ? (crc >> 1) ^ 0x82f63b78 : crc >> 1;
  }
  crc ^= 0xffffffff;
  return ((crc >> 15) | (crc << 17)) + 0xa282ead8;
}

Events read_events(const std::string& folder) {
  Events events;
  const std::string prefix = folder + "/";
  for (const std::string& name : folder_names(folder)) {
    EXPECT_TRUE(name.starts_with("events.out.tfevents.")) << name;
    std::string rest = file_content(prefix + name);
    EXPECT_EQ(take_event(rest).at(3), "brain.Event:2");
    while (!rest.empty()) add_event(events, take_event(rest));
  }
  return events;
}

}  // namespace cornu::testing
