#pragma once
// Saying where an error belongs.

#include <cornu/core/format.h>

namespace cornu::saving {

/// Runs `action`. An error gets `subject` before its message, unless it names a file already.
template <class F>
decltype(auto) about(std::string_view subject, F&& action) {
  try {
    return action();
  } catch (const FileError&) {
    throw;
  } catch (Error& error) {
    error.add_subject(subject);
    throw;
  }
}

/// Runs `action`, whose errors are the fault of a file's content, and makes them FileErrors that start with its name.
template <class F>
decltype(auto) about_file(std::string_view name, F&& action) {
  try {
    return action();
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    fail<FileError>("{}: {}", name, error.what());
  }
}

}  // namespace cornu::saving
