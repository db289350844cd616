#include <cornu/core/format.h>
#include <cornu/trainer/saving/json.h>
#include <cornu/trainer/saving/limits.h>

#include <nlohmann/json.hpp>

#include <array>
#include <clocale>
#include <deque>
#include <limits>
#include <unordered_set>

namespace cornu::saving {
namespace {

using Json = nlohmann::json;

void require_json_size(size_t bytes) {
  if (bytes > limits::kJsonBytes) fail("it is larger than the limit of {} MiB", limits::kJsonBytes >> 20);
}

void require_json_room(size_t depth, size_t values) {
  if (depth > limits::kJsonDepth) fail("it is nested deeper than the limit of {} levels", limits::kJsonDepth);
  if (values > limits::kJsonValues) fail("it has more values than the limit of {}", limits::kJsonValues);
}

/// Gives this thread the "C" locale, since the parser reads numbers with strtod.
class PlainLocale {
 public:
  PlainLocale() : before_(uselocale(plain())) {}
  ~PlainLocale() { uselocale(before_); }
  PlainLocale(const PlainLocale&) = delete;
  PlainLocale& operator=(const PlainLocale&) = delete;

 private:
  static locale_t plain() {
    static const locale_t locale = newlocale(LC_ALL_MASK, "C", nullptr);
    return locale;
  }

  locale_t before_;
};

/// Strict JSON, in which each number that is not finite has become a null, and what each null in turn stands for.
struct StrictJson {
  std::string text;
  std::deque<std::optional<double>> nulls;
};

StrictJson make_strict(std::string_view text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  using Word = std::pair<std::string_view, std::optional<double>>;
  constexpr std::array kWords{Word{"null", std::nullopt}, Word{"Infinity", kInfinity}, Word{"-Infinity", -kInfinity},
                              Word{"NaN", std::numeric_limits<double>::quiet_NaN()}};
  StrictJson strict;
  strict.text.reserve(text.size());
  bool in_string = false;
  while (!text.empty()) {
    const auto* word = in_string
                           ? kWords.end()
                           : std::ranges::find_if(kWords, [&](const Word& w) { return text.starts_with(w.first); });
    if (word != kWords.end()) {
      strict.text += "null";
      strict.nulls.push_back(word->second);
      require_json_room(0, strict.nulls.size());
      text.remove_prefix(word->first.size());
      continue;
    }
    const std::string_view token = text.substr(0, in_string && text.front() == '\\' ? 2 : 1);
    if (token == "\"") in_string = !in_string;
    // The parser would take it for the end of the text.
    if (token.front() == '\0') fail("not valid JSON: it holds a zero byte");
    strict.text += token;
    text.remove_prefix(token.size());
  }
  return strict;
}

/// Takes the parser's events, and so builds a Config without recursion.
class ConfigBuilder final : public nlohmann::json_sax<Json> {
 public:
  explicit ConfigBuilder(std::deque<std::optional<double>> nulls) : nulls_(std::move(nulls)) {}

  Config take_result() { return std::move(result_); }

  bool null() override {
    const std::optional<double> number = nulls_.at(0);
    nulls_.pop_front();
    return add(number ? Config(*number) : Config());
  }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(int64_t value) override { return add(value); }
  bool number_unsigned(uint64_t value) override {
    return add(std::in_range<int64_t>(value) ? Config(value) : Config(static_cast<double>(value)));
  }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }

  bool start_array(size_t /*size*/) override { return open(); }
  bool start_object(size_t /*size*/) override { return open(); }
  bool key(std::string& key) override {
    open_.back().entries.emplace_back(std::move(key), Config());
    return true;
  }
  bool end_array() override { return close(Config::list(std::move(open_.back().items))); }
  bool end_object() override {
    std::unordered_set<std::string_view> keys;
    for (const Config::Entry& entry : open_.back().entries) {
      if (!keys.insert(entry.first).second) fail(R"(the key "{}" occurs twice in one object)", entry.first);
    }
    return close(Config::dict(std::move(open_.back().entries)));
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    // Without the library's own tag, and without the token that it quotes, which can be of any length.
    const std::string_view message = error.what();
    const std::string_view cause = message.substr(message.find("] ") + 2);
    constexpr size_t kLongest = 200;
    fail("not valid JSON: {}", cause.substr(0, std::min(cause.find("; last read"), kLongest)));
  }

 private:
  /// A list or a dict that has not ended yet.
  struct Container {
    std::vector<Config> items;
    std::vector<Config::Entry> entries;
  };

  bool open() {
    open_.emplace_back();
    require_json_room(open_.size(), values_);
    return true;
  }

  bool close(Config container) {
    open_.pop_back();
    return add(std::move(container));
  }

  bool add(Config value) {
    require_json_room(open_.size(), ++values_);
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (open_.back().entries.empty()) {
      open_.back().items.push_back(std::move(value));
    } else {
      open_.back().entries.back().second = std::move(value);
    }
    return true;
  }

  std::deque<std::optional<double>> nulls_;
  std::vector<Container> open_;
  size_t values_ = 0;
  Config result_;
};

struct JsonWriter {
  void write_string(const std::string& value) {
    try {
      text += Json(value).dump(-1, ' ', true);
    } catch (const Json::type_error&) {
      fail("the text {} is not UTF-8", Json(value).dump(-1, ' ', true, Json::error_handler_t::replace));
    }
  }

  void write_container(const Config& config, size_t depth) {
    require_json_room(depth, values);
    text += config.is_dict() ? '{' : '[';
    for (size_t i = 0; i < config.items().size(); ++i) {
      if (i > 0) text += ", ";
      if (config.is_dict()) {
        write_string(config.keys()[i]);
        text += ": ";
      }
      write(config.items()[i], depth);
    }
    text += config.is_dict() ? '}' : ']';
  }

  void write(const Config& config, size_t depth) {
    require_json_room(depth, ++values);
    if (config.is_list() || config.is_dict()) {
      write_container(config, depth + 1);
    } else if (config.is_string()) {
      write_string(config.as_string());
    } else {
      text += to_string(config);
    }
  }

  std::string text;
  size_t values = 0;
};

}  // namespace

Config parse_json(std::string_view text) {
  require_json_size(text.size());
  StrictJson strict = make_strict(text);
  ConfigBuilder builder(std::move(strict.nulls));
  const PlainLocale locale;
  Json::sax_parse(strict.text, &builder);
  return builder.take_result();
}

std::string to_json(const Config& config) {
  JsonWriter writer;
  writer.write(config, 0);
  require_json_size(writer.text.size());
  return std::move(writer.text);
}

}  // namespace cornu::saving
