#pragma once
// Flags that check their values. A bad one is a CLI::ParseError.

#include <cornu/core/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <charconv>
#include <cmath>
#include <optional>

namespace cornu::cli {

/// A finite decimal number with nothing after it, whatever the locale.
template <class T>
std::optional<T> to_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

inline std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, ',');) parts.push_back(part);
  return parts;
}

inline bool is_mode(std::string_view text) { return text == "eager" || text == "graph" || text == "jit"; }

/// Declares flags under one heading of a subcommand's help.
class Flags {
 public:
  Flags(CLI::App& command, std::string heading) : command_(&command), heading_(std::move(heading)) {}

  /// `take` stores the value, and returns false if it is not `expected`.
  CLI::Option* value(const std::string& name, const std::string& kind, const std::string& help,
                     const std::string& expected, std::function<bool(const std::string&)> take) const {
    const auto checked = [name, expected, take = std::move(take)](const std::string& text) {
      require(take(text), name, expected, text);
    };
    return command_->add_option_function<std::string>(name, checked, help)->option_text(kind)->group(heading_);
  }
  /// Like `value`, but it may be given several times.
  CLI::Option* repeated(const std::string& name, const std::string& kind, const std::string& help,
                        const std::string& expected, std::function<bool(const std::string&)> take) const {
    const auto each = [name, expected, take = std::move(take)](const std::vector<std::string>& texts) {
      for (const std::string& text : texts) require(take(text), name, expected, text);
    };
    return command_->add_option_function<std::vector<std::string>>(name, each, help)
        ->allow_extra_args(false)
        ->option_text(kind)
        ->group(heading_);
  }
  CLI::Option* text(const std::string& name, const std::string& kind, std::string& into,
                    const std::string& help) const {
    return value(name, kind, help, "a name", [&into](const std::string& text) { return !(into = text).empty(); });
  }
  CLI::Option* names(const std::string& name, const std::string& kind, std::vector<std::string>& into,
                     const std::string& help) const {
    return value(name, kind + ",...", help, "names with commas between", [&into](const std::string& text) {
      into = split_at_commas(text);
      return !into.empty() && std::ranges::count(into, "") == 0;
    });
  }
  /// Like `names`, but an empty value is an empty list.
  CLI::Option* names_or_none(const std::string& name, const std::string& kind,
                             std::optional<std::vector<std::string>>& into, const std::string& help) const {
    return value(name, kind + ",...", help, "names with commas between", [&into](const std::string& text) {
      return std::ranges::count(into.emplace(split_at_commas(text)), "") == 0;
    });
  }
  template <class Into>
  CLI::Option* count(const std::string& name, Into& into, int64_t least, const std::string& help,
                     int64_t most = std::numeric_limits<int64_t>::max()) const {
    const bool bounded = most < std::numeric_limits<int64_t>::max();
    const std::string expected =
        strformat("a whole number from {} {}", least, bounded ? strformat("to {}", most) : "up");
    return value(name, "N", help, expected, [&into, least, most](const std::string& text) {
      const std::optional<int64_t> number = to_number<int64_t>(text);
      if (!number) return false;
      const int64_t given = *number;
      into = given;
      return given >= least && given <= most;
    });
  }
  CLI::Option* toggle(const std::string& name, bool& into, const std::string& help) const {
    return command_->add_flag(name, into, help)->option_text(" ")->group(heading_);
  }
  /// `--NAME` and `--no-NAME`.
  void either(const std::string& name, std::optional<bool>& into, const std::string& help) const {
    CLI::Option* yes = command_->add_flag_callback("--" + name, [&into] { into = true; }, help);
    CLI::Option* no = command_->add_flag_callback("--no-" + name, [&into] { into = false; }, "The opposite");
    // CLI11 would take `--NAME=false` and call neither.
    for (CLI::Option* option : {yes, no->excludes(yes)})
      option->disable_flag_override()->option_text(" ")->group(heading_);
  }

  template <class Into>
  void threads(Into& into) const {
    constexpr int64_t kMostThreads = 4096;
    count("--threads", into, 1, "By default CORNU_THREADS, else all cores", kMostThreads);
  }

 private:
  static void require(bool met, const std::string& name, const std::string& expected, const std::string& text) {
    if (!met) throw CLI::ValidationError(name, strformat("expected {}, got \"{}\"", expected, text));
  }

  CLI::App* command_;
  std::string heading_;
};

}  // namespace cornu::cli
