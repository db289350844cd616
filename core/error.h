#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace cornu {

/// The base of everything that Cornu throws.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}
  const char* what() const noexcept override { return message_.c_str(); }

  /// Puts "subject: " before the message. Catch by reference, call this, and rethrow.
  void add_subject(std::string_view subject);
  /// Appends an indented line that says where the error happened.
  void add_context(std::string_view line);

 private:
  std::string message_;
};

/// A wrong value, shape, type or name.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// A call made at the wrong time, such as `fit` before `compile`, or reading a value that is being traced.
class StateError : public Error {
 public:
  using Error::Error;
};

/// A file that can't be read or written, or whose content is damaged or refused.
class FileError : public Error {
 public:
  using Error::Error;
};

/// A backend that can't start, lacks what was asked of it, or is out of memory.
class BackendError : public Error {
 public:
  using Error::Error;
};

}  // namespace cornu
