#pragma once

#include <cornu/core/shape.h>

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cornu {

/// The settings of a layer, op or optimizer as plain data: a JSON value whose dicts keep their order, and whose
/// numbers may be infinite or NaN. Asking for the wrong kind is an ArgumentError that shows the value.
class Config {
 public:
  enum class Kind : uint8_t { Null, Bool, Int, Real, String, List, Dict };
  using Entry = std::pair<std::string, Config>;

  Config();
  template <class T>
    requires std::is_arithmetic_v<T>
  Config(T number) : Config() {
    if constexpr (std::is_floating_point_v<T>) {
      kind_ = Kind::Real;
      real_ = static_cast<double>(number);
    } else {
      kind_ = std::is_same_v<T, bool> ? Kind::Bool : Kind::Int;
      integer_ = static_cast<int64_t>(number);
    }
  }
  Config(std::string text);
  Config(std::string_view text);
  Config(const char* text);
  static Config list(std::vector<Config> items = {});
  /// `Config::dict({{"units", 3}, {"name", "head"}})`.
  static Config dict(std::vector<Entry> entries = {});

  // Out of line, since every layer's source would otherwise compile them again.
  Config(const Config&);
  Config(Config&&) noexcept;
  Config& operator=(const Config&);
  Config& operator=(Config&&) noexcept;
  ~Config();

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::Null; }
  bool is_number() const { return kind_ == Kind::Int || kind_ == Kind::Real; }
  bool is_string() const { return kind_ == Kind::String; }
  bool is_list() const { return kind_ == Kind::List; }
  bool is_dict() const { return kind_ == Kind::Dict; }

  bool as_bool() const;
  /// An integer, or a real that is whole.
  int64_t as_int() const;
  /// A real or an integer.
  double as_real() const;
  const std::string& as_string() const;

  /// The items of a list, or the values of a dict.
  const std::vector<Config>& items() const;
  /// The keys of a dict, in the order of its items.
  const std::vector<std::string>& keys() const;
  /// The value under `key` in a dict, or null if there is none.
  const Config* find(std::string_view key) const;
  /// The value under `key` in a dict; a missing key is an error.
  const Config& operator[](std::string_view key) const;

  /// Adds to a list.
  void push_back(Config item);
  /// Adds to a dict, or replaces the value there.
  void set(std::string_view key, Config value);
  /// Removes a key from a dict and returns its value, if it was there.
  std::optional<Config> take(std::string_view key);

  /// Dicts are equal whatever their order.
  bool operator==(const Config& other) const;

 private:
  Kind kind_ = Kind::Null;
  int64_t integer_ = 0;
  double real_ = 0;
  std::string text_;
  std::vector<Config> items_;
  std::vector<std::string> keys_;
};

/// Compact JSON-like text, for messages.
std::string to_string(const Config& config);

/// How a type is saved in a Config: specialise it with `static Config write(const T&)` and
/// `static T read(const Config&)`.
template <class T>
struct ConfigTraits;

template <class T>
Config write_config(const T& value) {
  return ConfigTraits<T>::write(value);
}
template <class T>
T read_config(const Config& config) {
  return ConfigTraits<T>::read(config);
}

namespace detail {
[[noreturn]] void throw_out_of_range(const Config& config);
}

template <class T>
  requires std::is_arithmetic_v<T>
struct ConfigTraits<T> {
  static Config write(T value) { return value; }
  static T read(const Config& config) {
    if constexpr (std::is_same_v<T, bool>) {
      return config.as_bool();
    } else if constexpr (std::is_integral_v<T>) {
      if (!std::in_range<T>(config.as_int())) detail::throw_out_of_range(config);
      return static_cast<T>(config.as_int());
    } else {
      return static_cast<T>(config.as_real());
    }
  }
};

template <>
struct ConfigTraits<Config> {
  static Config write(const Config& value) { return value; }
  static Config read(const Config& config) { return config; }
};

template <>
struct ConfigTraits<std::string> {
  static Config write(const std::string& value) { return value; }
  static std::string read(const Config& config) { return config.as_string(); }
};

template <>
struct ConfigTraits<DType> {
  static Config write(DType value) { return to_string(value); }
  static DType read(const Config& config) { return parse_dtype(config.as_string()); }
};

/// A list, with null for an unknown dimension.
template <>
struct ConfigTraits<Shape> {
  static Config write(const Shape& value);
  static Shape read(const Config& config);
};

template <class T>
struct ConfigTraits<std::optional<T>> {
  static Config write(const std::optional<T>& value) { return value ? write_config(*value) : Config(); }
  static std::optional<T> read(const Config& config) {
    return config.is_null() ? std::nullopt : std::optional<T>(read_config<T>(config));
  }
};

template <class T>
struct ConfigTraits<std::vector<T>> {
  static Config write(const std::vector<T>& values) {
    Config list = Config::list();
    for (const T& value : values) list.push_back(write_config(value));
    return list;
  }
  static std::vector<T> read(const Config& config) {
    std::vector<T> values;
    values.reserve(config.items().size());
    for (const Config& item : config.items()) values.push_back(read_config<T>(item));
    return values;
  }
};

}  // namespace cornu
