#pragma once
// What the distributions are made from; for Cornu's own sources.

#include <cornu/core/random/seed.h>

namespace cornu::random {

inline constexpr int64_t kWordValues = int64_t{1} << 32;

/// One draw: any number of independent 32-bit words for each element of a shape.
class Draw {
 public:
  Draw(const Shape& shape, const Seed& seed);

  /// The next word, as int32.
  Tensor word();
  /// Floats in [0, 1).
  Tensor unit(DType dtype);
  /// The words for one round of a loop, whose number is an int32 scalar. A round may take 1,024.
  Draw in_round(const Tensor& round) const;

 private:
  Tensor index_;
  Tensor low_;
  Tensor high_;
  int32_t streams_ = 0;
};

Tensor standard_normal(Draw& draw, DType dtype);

/// A distribution's parameter, in the float type of the result.
Tensor parameter(std::string_view name, const Tensor& value, const Shape& shape, DType dtype);
/// Checks that `low <= high`: at once for numbers, and when the step runs for tensors. "{}" in `message` is `shown`.
void require_order(std::string_view op, const Tensor& low, const Tensor& high, const Tensor& shown,
                   std::string_view message);

}  // namespace cornu::random
