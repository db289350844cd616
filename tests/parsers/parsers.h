#pragma once
// The parsers of untrusted files, behind one interface for the fuzzer and for the test of bad inputs.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cornu::testing {

struct Parser {
  std::string_view name;
  /// Inputs that it accepts.
  std::vector<std::string> (*samples)();
  /// Uses the input as a program would. It may refuse with a cornu::Error; all else that goes wrong is a fault.
  void (*read)(std::string_view input);
};

/// The working folder must be `tests`.
std::span<const Parser> parsers();

}  // namespace cornu::testing
