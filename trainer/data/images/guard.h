#pragma once
// libjpeg and libpng report an error by calling a function that may not return, and expect it to jump.

#include <cornu/core/format.h>
#include <cornu/core/function_ref.h>

#include <array>
#include <csetjmp>
#include <cstdio>

namespace cornu::data::images {

/// Turns a C library's errors into FileErrors, without an exception passing through its code.
class Guard {
 public:
  explicit Guard(std::string_view format) : format_(format) {}

  /// `calls` may be left by a jump, so it must own nothing that has a destructor.
  void run(FunctionRef<void()> calls) {
    if (setjmp(start_) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp)
      fail<FileError>("the {} picture can't be read: {}", format_, cause_.data());
    }
    calls();
  }
  /// For the library's error handler, during `run`.
  [[noreturn]] void leave(const char* cause) {
    std::snprintf(cause_.data(), cause_.size(), "%s", cause);
    std::longjmp(start_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

 private:
  std::string_view format_;
  std::jmp_buf start_{};
  std::array<char, 256> cause_{};
};

}  // namespace cornu::data::images
