#include <cornu/callbacks/support/path_pattern.h>
#include <cornu/core/format.h>

#include <fmt/format.h>

namespace cornu::callbacks {
namespace {

/// Whether a format has a width or a precision of four digits or more, which no file's name has room for.
bool is_too_wide(std::string_view format) {
  int digits = 0;
  for (const char c : format) {
    digits = c >= '0' && c <= '9' ? digits + 1 : 0;
    if (digits > 3) return true;
  }
  return false;
}

std::string fill_field(std::string_view field, FunctionRef<double(std::string_view)> value_of) {
  const size_t colon = field.find(':');
  const std::string_view name = field.substr(0, colon);
  const std::string_view format = colon == std::string_view::npos ? "" : field.substr(colon + 1);
  if (name.empty()) fail("a field has no name");
  if (is_too_wide(format)) fail(R"(the format "{}" is too wide)", format);
  const double value = value_of(name);
  const bool as_real = !format.empty() && std::string_view("eEfFgG").find(format.back()) != std::string_view::npos;
  const std::string single = strformat("{{:{}}}", format);
  try {
    if ((name == "epoch" || name == "batch") && !as_real) return strformat(single, static_cast<int64_t>(value));
    return strformat(single, value);
  } catch (const fmt::format_error&) {
    fail(R"("{}" is no format for {})", format, name);
  }
}

}  // namespace

std::string fill_pattern(std::string_view pattern, FunctionRef<double(std::string_view)> value_of) {
  std::string filled;
  for (size_t brace = 0; (brace = pattern.find_first_of("{}")) != std::string_view::npos;) {
    filled += pattern.substr(0, brace);
    pattern.remove_prefix(brace);
    size_t end = 1;
    if (pattern.starts_with("{{") || pattern.starts_with("}}")) {
      filled += pattern.front();
    } else {
      end = pattern.find_first_of("{}", 1);
      if (pattern.front() != '{' || end == std::string_view::npos || pattern[end] != '}') fail("a brace has no match");
      filled += fill_field(pattern.substr(1, end - 1), value_of);
    }
    pattern.remove_prefix(end + 1);
  }
  return filled.append(pattern);
}

}  // namespace cornu::callbacks
