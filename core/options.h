#pragma once
// Keyword arguments that are declared once: their defaults, their checks and their saved form come from one list.

#include <cornu/core/config.h>
#include <cornu/core/function_ref.h>

#include <initializer_list>
#include <string>
#include <string_view>

namespace cornu {

/// What an argument may be. It judges the argument's saved form: null always passes, and a list passes if each item
/// does.
struct Rule {
  /// Completes "units must be ...". With no `test`, it is the allowed strings, each in double quotes.
  std::string_view allowed;
  bool (*test)(const Config& value) = nullptr;
};

namespace rules {
inline constexpr Rule kPositive{"positive", [](const Config& value) { return value.as_real() > 0; }};
inline constexpr Rule kNonNegative{"0 or more", [](const Config& value) { return value.as_real() >= 0; }};
inline constexpr Rule kFinite{"finite", [](const Config& value) { return value.as_real() * 0 == 0; }};
inline constexpr Rule kUnitInterval{"from 0 to 1",
                                    [](const Config& value) { return value.as_real() >= 0 && value.as_real() <= 1; }};
inline constexpr Rule kBelowOne{"0 or more and less than 1",
                                [](const Config& value) { return value.as_real() >= 0 && value.as_real() < 1; }};
/// `one_of(R"("valid" or "same")")` allows the strings that it quotes.
constexpr Rule one_of(std::string_view quoted) { return {quoted}; }
}  // namespace rules

/// Throws `Dense: units must be positive, got -1` unless the value meets the rule.
void check_argument(std::string_view owner, std::string_view name, const Config& value, const Rule& rule);

/// The value, once it has met the rule: for positional arguments in member initializers.
template <class T>
T checked(std::string_view owner, std::string_view name, T value, const Rule& rule) {
  check_argument(owner, name, write_config(value), rule);
  return value;
}

/// The options, once each field has met its rule.
template <class Options>
Options checked(std::string_view owner, const Options& options) {
  const auto check = [&]([[maybe_unused]] std::string_view name, const auto& value, const auto&... rule) {
    (check_argument(owner, name, write_config(value), rule), ...);
  };
  Options::visit_fields(options, check);
  Options::visit_base_fields(options, check);
  return options;
}

/// `config` with an entry for each field, but for those that a base class writes.
template <class Options>
Config write_options(const Options& options, Config config = Config::dict()) {
  Options::visit_fields(options, [&](std::string_view name, const auto& value, const auto&... /*rule*/) {
    config.set(name, write_config(value));
  });
  return config;
}

/// Takes a saved dict apart, so that no key goes unnoticed. An error names the key.
class ConfigReader {
 public:
  explicit ConfigReader(Config config);

  /// The value under a key that must be there.
  template <class T>
  T take(std::string_view key) {
    std::optional<T> value;
    if (!consume(key, [&](const Config& saved) { value.emplace(read_config<T>(saved)); })) throw_missing(key);
    return *std::move(value);  // NOLINT(bugprone-unchecked-optional-access)
  }
  /// Sets `value` if the key is there.
  template <class T>
  void take_into(std::string_view key, T& value) {
    consume(key, [&](const Config& saved) { value = read_config<T>(saved); });
  }
  /// Accepts keys that Cornu lacks, each only at the value that has no effect: `{{"quantization_config", {}}}`.
  ConfigReader& allow(std::initializer_list<Config::Entry> inert);
  /// Accepts keys that never change a result, at any value.
  ConfigReader& ignore(std::initializer_list<std::string_view> keys);

  /// Refuses any key that is left.
  void finish() const;
  /// Reads what is left as options, whose absent fields keep their defaults, and refuses any other key.
  template <class Options>
  Options finish() {
    Options options;
    const auto read = [&](std::string_view name, auto& value, const auto&... /*rule*/) { take_into(name, value); };
    Options::visit_fields(options, read);
    Options::visit_base_fields(options, read);
    finish();
    return options;
  }

 private:
  bool consume(std::string_view key, FunctionRef<void(const Config&)> read);
  [[noreturn]] static void throw_missing(std::string_view key);

  Config rest_;
};

}  // namespace cornu

/// Declares the fields of an aggregate, each as `(type, name, default)` or `(type, name, default, rule)`:
///
///     struct HuberOptions { CORNU_OPTIONS((double, delta, 1.0, rules::kPositive), (std::string, name, "huber")) };
///
/// A type needs ConfigTraits. A type or default with a bare comma needs an alias or parentheses.
#define CORNU_OPTIONS(...) CORNU_OPTIONS_WITH_BASE((), __VA_ARGS__)

/// The same, followed by a parenthesised list of a base class's fields, which that class writes to the config itself.
#define CORNU_OPTIONS_WITH_BASE(base, ...) \
  CORNU_FIELDS_(visit_fields, __VA_ARGS__) \
  CORNU_FIELDS_(visit_base_fields, CORNU_SAME_ base)

#define CORNU_FIELDS_(visitor, ...)                                                  \
  CORNU_EACH_(CORNU_DECLARE_, __VA_ARGS__)                                           \
  template <class Self, class Visit>                                                 \
  static void visitor([[maybe_unused]] Self& self, [[maybe_unused]] Visit&& visit) { \
    CORNU_EACH_(CORNU_VISIT_, __VA_ARGS__)                                           \
  }
#define CORNU_DECLARE_(type, name, initial, ...) type name = initial;
#define CORNU_VISIT_(type, name, initial, ...) visit(#name, self.name __VA_OPT__(, ) __VA_ARGS__);

// Applies a macro to each of up to 40 parenthesised lists. Each rescan unfolds one more.
#define CORNU_EACH_(macro, ...) __VA_OPT__(CORNU_SCAN27_(CORNU_STEP_(macro, __VA_ARGS__)))
#define CORNU_STEP_(macro, first, ...) macro first __VA_OPT__(CORNU_AGAIN_ CORNU_PARENS_(macro, __VA_ARGS__))
#define CORNU_AGAIN_() CORNU_STEP_
#define CORNU_PARENS_ ()
#define CORNU_SCAN27_(...) CORNU_SCAN9_(CORNU_SCAN9_(CORNU_SCAN9_(__VA_ARGS__)))
#define CORNU_SCAN9_(...) CORNU_SCAN3_(CORNU_SCAN3_(CORNU_SCAN3_(__VA_ARGS__)))
#define CORNU_SCAN3_(...) CORNU_SAME_(CORNU_SAME_(CORNU_SAME_(__VA_ARGS__)))
#define CORNU_SAME_(...) __VA_ARGS__
