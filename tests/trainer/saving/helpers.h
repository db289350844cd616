#pragma once
// Models and files that the tests of saving share.

#include <cornu/trainer/saving/saving.h>

#include "tests/support/support.h"

#include <map>

namespace cornu::testing {

/// A path in the folder of archives that the tests come with.
std::string sample(const std::string& name);
std::string content_of(const std::string& path);

/// Input(4), Dense(3) "first", Dense(2) "second".
Ref<Model> small_model();
/// The same after a step of Adam on `small_x()` and `small_y()`.
Ref<Model> trained_small_model();
Tensor small_x();
Tensor small_y();

::testing::AssertionResult same_values(const Variables& actual, const Tensors& expected);
Tensors values_of(const Variables& variables);

/// An archive's members, to change and write again.
struct Members : std::map<std::string, std::string> {
  explicit Members(const std::string& path);
  /// Replaces the first occurrence, which must exist.
  void replace(const std::string& member, const std::string& from, const std::string& to);
  void save(const std::string& path) const;
};

}  // namespace cornu::testing
