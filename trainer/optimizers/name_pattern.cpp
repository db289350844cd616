// Patterns come from files too, so their size is bounded, and they are matched without backtracking where the standard
// library can do that.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): libstdc++'s own setting
#define _GLIBCXX_REGEX_STATE_LIMIT 4000

#include <cornu/core/format.h>
#include <cornu/trainer/optimizers/name_pattern.h>

#include <regex>

namespace cornu::optimizers {

struct NamePattern::Compiled {
  std::regex expression;
};

NamePattern::NamePattern(std::string_view subject, const std::string& text) {
  constexpr size_t kLongest = 1000;
  if (text.size() > kLongest) fail("{}: a pattern may have {} characters, got {}", subject, kLongest, text.size());
  auto flags = std::regex::ECMAScript | std::regex::nosubs;
#ifdef __GLIBCXX__
  flags |= std::regex_constants::__polynomial;
#endif
  try {
    compiled_ = std::make_shared<Compiled>(Compiled{std::regex(text, flags)});
  } catch (const std::regex_error& error) {
    fail(R"({}: "{}" is not a usable regular expression: {})", subject, text, error.what());
  }
}

bool NamePattern::matches(const std::string& name) const { return std::regex_match(name, compiled_->expression); }
bool NamePattern::found_in(const std::string& name) const { return std::regex_search(name, compiled_->expression); }

}  // namespace cornu::optimizers
