// Changed bytes seldom leave JSON valid, so most changes to an input that holds some replace one whole value.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr auto kAwkwardValues = std::to_array<std::string_view>({"0",
                                                                 "1",
                                                                 "-1",
                                                                 "2",
                                                                 "3",
                                                                 "-2",
                                                                 "0.5",
                                                                 "1e308",
                                                                 "NaN",
                                                                 "-Infinity",
                                                                 "65536",
                                                                 "2147483647",
                                                                 "4294967296",
                                                                 "4611686018427387904",
                                                                 "9223372036854775807",
                                                                 "-9223372036854775808",
                                                                 "null",
                                                                 "true",
                                                                 "false",
                                                                 "\"\"",
                                                                 "[]",
                                                                 "{}",
                                                                 "[null]",
                                                                 "[0]",
                                                                 "[1, 1, 1, 1]",
                                                                 "[[]]"});

/// The text of each value in a list or a dict.
std::vector<std::string_view> values_in(std::string_view text) {
  std::vector<std::string_view> values;
  std::vector<size_t> starts;
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quoted || c == '"') {
      if (c == '\\') ++i;
      if (c == '"') quoted = !quoted;
    } else if (c == '[' || c == '{') {
      starts.push_back(i + 1);
    } else if (!starts.empty() && std::string_view(":,]}").find(c) != std::string_view::npos) {
      if (c != ':') values.push_back(text.substr(starts.back(), i - starts.back()));
      starts.back() = i + 1;
      if (c == ']' || c == '}') starts.pop_back();
    }
  }
  return values;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  std::minstd_rand random(seed);
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::vector<std::string_view> values = values_in(text);
  if (values.empty() || random() % 4 == 0) return LLVMFuzzerMutate(data, size, max_size);

  const auto any_of = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::string_view old = any_of(values);
  std::string changed(text);
  changed.replace(static_cast<size_t>(old.data() - text.data()), old.size(),
                  random() % 3 == 0 ? any_of(values) : any_of(kAwkwardValues));
  if (changed.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  std::ranges::copy(changed, data);
  return changed.size();
}
// NOLINTEND(readability-identifier-naming)
