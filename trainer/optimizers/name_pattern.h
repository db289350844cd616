#pragma once
// For Cornu's own code.

#include <memory>
#include <string>
#include <string_view>

namespace cornu::optimizers {

/// A regular expression for variables' names, in the syntax that Python and ECMAScript share, without back-references.
class NamePattern {
 public:
  /// `subject` starts the error for a pattern that is not valid, or is too large.
  NamePattern(std::string_view subject, const std::string& text);

  /// Whether it matches the whole name.
  bool matches(const std::string& name) const;
  /// Whether it matches any part.
  bool found_in(const std::string& name) const;

 private:
  struct Compiled;

  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace cornu::optimizers
