#pragma once
// Message formatting for Cornu's own sources. No public header includes this one, so users need no fmt.

#include <cornu/core/error.h>

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace cornu {
namespace formatting {

// Leaves only argument-dependent lookup. Otherwise a string would convert to a Config, to reach its `to_string`, in
// just those sources that include config.h first.
void to_string() = delete;

template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (!std::is_arithmetic_v<T> && requires { to_string(value); }) {
    return to_string(value);
  } else {
    return value;
  }
}

template <class... Args>
std::string format_printable(std::string_view pattern, const Args&... args) {
  return fmt::vformat(pattern, fmt::make_format_args(args...));
}

}  // namespace formatting

/// `fmt::format` that also takes anything with a `to_string`: Shape, DType, TensorSpec, Config.
template <class... Args>
std::string strformat(std::string_view pattern, const Args&... args) {
  return formatting::format_printable(pattern, formatting::printable(args)...);
}

/// Throws an `E` with a formatted message.
template <class E = ArgumentError, class... Args>
[[noreturn]] void fail(std::string_view pattern, const Args&... args) {
  throw E(strformat(pattern, args...));
}

/// With ASCII letters in one case. Unlike `std::tolower`, these don't depend on the program's locale.
inline std::string lower_case(std::string text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}
inline std::string upper_case(std::string text) {
  for (char& letter : text) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  return text;
}

/// The items as text, with `separator` between them.
template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view lead;
  for (const auto& item : items) {
    text += strformat("{}{}", lead, item);
    lead = separator;
  }
  return text;
}

}  // namespace cornu
