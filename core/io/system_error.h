#pragma once

#include <cornu/core/format.h>

#include <cerrno>
#include <string_view>
#include <system_error>

namespace cornu::io {

/// Throws "PATH: cannot ACTION: " and the system's words for `code`.
[[noreturn]] inline void throw_system_error(std::string_view path, std::string_view action, int code = errno) {
  fail<FileError>("{}: cannot {}: {}", path, action, std::generic_category().message(code));
}

}  // namespace cornu::io
