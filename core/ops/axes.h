#pragma once

#include <cornu/core/config.h>

namespace cornu {

/// One axis, a list of axes, or nothing, which stands for all of them: `-1`, `{0, 2}`, `{}`.
/// For a list of no axes pass `Ints{}`.
class Axes {
 public:
  Axes() = default;
  Axes(std::nullopt_t) {}
  template <std::integral T>
    requires(!std::is_same_v<T, bool>)
  Axes(T axis) : form_(Form::Single), values_{static_cast<int64_t>(axis)} {}
  Axes(std::initializer_list<int64_t> axes) : form_(Form::List), values_(axes) {}
  Axes(Ints axes) : form_(Form::List), values_(std::move(axes)) {}

  bool is_none() const { return form_ == Form::None; }
  /// Whether this was made from one number, and not from a list.
  bool is_single() const { return form_ == Form::Single; }
  /// The numbers as they were given.
  const Ints& values() const { return values_; }

  /// The axes in [0, rank), in the order given. One out of range, or repeated, is an error.
  Ints resolve(int64_t rank) const;
  /// The same in ascending order.
  Ints sorted(int64_t rank) const;

  bool operator==(const Axes&) const = default;

 private:
  enum class Form : uint8_t { None, Single, List };

  Form form_ = Form::None;
  Ints values_;
};

/// The same choice where the numbers are sizes or steps: one for every axis, or a list with one for each.
using Sizes = Axes;

/// An integer, a list or null.
template <>
struct ConfigTraits<Axes> {
  static Config write(const Axes& value);
  static Axes read(const Config& config);
};

}  // namespace cornu
