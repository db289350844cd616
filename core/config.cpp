#include <cornu/core/config.h>
#include <cornu/core/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace cornu {
namespace {

[[noreturn]] void throw_wrong_kind(std::string_view expected, const Config& got) {
  // The value may be a whole model's config.
  constexpr size_t kLongest = 120;
  std::string text = to_string(got);
  if (text.size() > kLongest) text.replace(kLongest, std::string::npos, "...");
  fail("expected {}, got {}", expected, text);
}

std::string real_to_string(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::string text = strformat("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

}  // namespace

Config::Config() = default;
Config::Config(std::string text) : kind_(Kind::String), text_(std::move(text)) {}
Config::Config(std::string_view text) : Config(std::string(text)) {}
Config::Config(const char* text) : Config(text == nullptr ? Config() : Config(std::string(text))) {}
Config::Config(const Config&) = default;
Config::Config(Config&&) noexcept = default;
Config::~Config() = default;

// Both go through a temporary, since `other` may be a part of this value.
Config& Config::operator=(const Config& other) {
  if (this != &other) *this = Config(other);
  return *this;
}

Config& Config::operator=(Config&& other) noexcept {
  Config taken(std::move(other));
  kind_ = taken.kind_;
  integer_ = taken.integer_;
  real_ = taken.real_;
  text_.swap(taken.text_);
  items_.swap(taken.items_);
  keys_.swap(taken.keys_);
  return *this;
}

Config Config::list(std::vector<Config> items) {
  Config config;
  config.kind_ = Kind::List;
  config.items_ = std::move(items);
  return config;
}

Config Config::dict(std::vector<Entry> entries) {
  Config config;
  config.kind_ = Kind::Dict;
  // `set` searches the keys, which would make a large dict take quadratic time.
  constexpr size_t kFew = 32;
  std::unordered_set<std::string_view> seen;
  for (Entry& entry : entries) {
    if (entries.size() <= kFew || !seen.insert(entry.first).second) {
      config.set(entry.first, std::move(entry.second));
    } else {
      config.keys_.push_back(entry.first);
      config.items_.push_back(std::move(entry.second));
    }
  }
  return config;
}

bool Config::as_bool() const {
  if (kind_ != Kind::Bool) throw_wrong_kind("true or false", *this);
  return integer_ != 0;
}

int64_t Config::as_int() const {
  if (kind_ == Kind::Int) return integer_;
  if (kind_ != Kind::Real || real_ != std::trunc(real_) || std::abs(real_) >= 0x1p63) {
    throw_wrong_kind("an integer", *this);
  }
  return static_cast<int64_t>(real_);
}

double Config::as_real() const {
  if (!is_number()) throw_wrong_kind("a number", *this);
  return kind_ == Kind::Int ? static_cast<double>(integer_) : real_;
}

const std::string& Config::as_string() const {
  if (!is_string()) throw_wrong_kind("a string", *this);
  return text_;
}

const std::vector<Config>& Config::items() const {
  if (!is_list() && !is_dict()) throw_wrong_kind("a list", *this);
  return items_;
}

const std::vector<std::string>& Config::keys() const {
  if (!is_dict()) throw_wrong_kind("a dict", *this);
  return keys_;
}

const Config* Config::find(std::string_view key) const {
  const auto found = std::find(keys().begin(), keys_.end(), key);
  return found == keys_.end() ? nullptr : &*(items_.begin() + (found - keys_.begin()));
}

const Config& Config::operator[](std::string_view key) const {
  const Config* value = find(key);
  if (value == nullptr) fail(R"(the key "{}" is missing; the keys are: {})", key, join(keys_));
  return *value;
}

void Config::push_back(Config item) {
  if (!is_list()) throw_wrong_kind("a list", *this);
  items_.push_back(std::move(item));
}

void Config::set(std::string_view key, Config value) {
  if (const Config* old = find(key)) {
    items_[static_cast<size_t>(old - items_.data())] = std::move(value);
  } else {
    keys_.emplace_back(key);
    items_.push_back(std::move(value));
  }
}

std::optional<Config> Config::take(std::string_view key) {
  const Config* found = find(key);
  if (found == nullptr) return std::nullopt;
  const auto at = found - items_.data();
  Config value = std::move(*(items_.begin() + at));
  items_.erase(items_.begin() + at);
  keys_.erase(keys_.begin() + at);
  return value;
}

bool Config::operator==(const Config& other) const {
  // As in Python, 1 equals 1.0. NaN equals NaN, so that a config equals its copy.
  if (is_number() && other.is_number() && (kind_ == Kind::Real || other.kind_ == Kind::Real)) {
    return as_real() == other.as_real() || (std::isnan(as_real()) && std::isnan(other.as_real()));
  }
  if (kind_ != other.kind_ || items_.size() != other.items_.size()) return false;
  if (!is_dict()) return integer_ == other.integer_ && text_ == other.text_ && items_ == other.items_;
  for (size_t i = 0; i < keys_.size(); ++i) {
    const Config* theirs = other.find(keys_[i]);
    if (theirs == nullptr || *theirs != items_[i]) return false;
  }
  return true;
}

std::string to_string(const Config& config) {
  switch (config.kind()) {
    case Config::Kind::Null: return "null";
    case Config::Kind::Bool: return config.as_bool() ? "true" : "false";
    case Config::Kind::Int: return std::to_string(config.as_int());
    case Config::Kind::Real: return real_to_string(config.as_real());
    case Config::Kind::String: return '"' + config.as_string() + '"';
    case Config::Kind::List: return '[' + join(config.items()) + ']';
    case Config::Kind::Dict: break;
  }
  std::vector<std::string> entries;
  entries.reserve(config.keys().size());
  for (size_t i = 0; i < config.keys().size(); ++i) {
    entries.push_back(strformat(R"("{}": {})", config.keys()[i], config.items()[i]));
  }
  return '{' + join(entries) + '}';
}

void detail::throw_out_of_range(const Config& config) { fail("the number {} is out of range", config); }

Config ConfigTraits<Shape>::write(const Shape& value) {
  Config list = Config::list();
  for (const int64_t size : value) list.push_back(size == kUnknown ? Config() : Config(size));
  return list;
}

Shape ConfigTraits<Shape>::read(const Config& config) {
  if (!config.is_list()) throw_wrong_kind("a shape", config);
  Ints dims;
  for (const Config& size : config.items()) {
    dims.push_back(size.is_null() ? kUnknown : size.as_int());
    if (dims.back() < kUnknown) throw_wrong_kind("a shape", config);
  }
  return dims;
}

}  // namespace cornu
