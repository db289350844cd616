#pragma once
// What the built-in cells and their layers are made of.

#include <cornu/core/random/seed.h>

#include <string_view>

namespace cornu::detail {

/// A cell's product with one of its kernels, under dropout masks that are drawn once and hold for a whole sequence.
class DroppedProduct {
 public:
  /// `input` is the shape of the left operand. The kernel's columns fall into `groups` equal runs, such as the gates,
  /// each with a mask of its own. With a `rate` of 0 nothing is drawn.
  DroppedProduct(const Tensor& kernel, const Shape& input, double rate, int64_t groups, const random::Seed& seed);

  Tensor operator()(const Tensor& x) const;

 private:
  Tensors kernels_;
  Tensors masks_;
};

/// Options of another type, with the fields that have the same name in both copied. The base fields are not.
template <class To, class From>
To shared_fields(const From& from) {
  To to;
  To::visit_fields(to, [&]<class Field>(std::string_view name, Field& field, const auto&... /*rule*/) {
    From::visit_fields(from, [&]<class Other>(std::string_view other, const Other& value, const auto&... /*rule*/) {
      if constexpr (std::is_same_v<Field, Other>) {
        if (name == other) field = value;
      }
    });
  });
  return to;
}

}  // namespace cornu::detail
