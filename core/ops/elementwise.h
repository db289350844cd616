#pragma once
// Arithmetic, element by element. Operands broadcast as in NumPy and are promoted to one type.

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// x1 + x2.
Tensor add(const Tensor& x1, const Tensor& x2);
/// x1 - x2.
Tensor subtract(const Tensor& x1, const Tensor& x2);
/// x1 * x2.
Tensor multiply(const Tensor& x1, const Tensor& x2);
/// x1 / x2, in floating point even for integers.
Tensor divide(const Tensor& x1, const Tensor& x2);
/// The same as `divide`.
Tensor true_divide(const Tensor& x1, const Tensor& x2);
/// x1 / x2, but 0 where x2 is 0, and so is the gradient.
Tensor divide_no_nan(const Tensor& x1, const Tensor& x2);
/// The quotient rounded towards minus infinity.
Tensor floor_divide(const Tensor& x1, const Tensor& x2);
/// The remainder of `floor_divide`, which has x2's sign.
Tensor mod(const Tensor& x1, const Tensor& x2);
/// The remainder of a quotient rounded towards zero, which has x1's sign.
Tensor fmod(const Tensor& x1, const Tensor& x2);
/// x1 to the power x2. Integers can't be raised to a negative power.
Tensor power(const Tensor& x1, const Tensor& x2);
/// The larger of each pair, or NaN if either is.
Tensor maximum(const Tensor& x1, const Tensor& x2);
/// The smaller of each pair, or NaN if either is.
Tensor minimum(const Tensor& x1, const Tensor& x2);
/// The larger and the smaller of each pair, in which NaN gives way to a number.
Tensor fmax(const Tensor& x1, const Tensor& x2);
Tensor fmin(const Tensor& x1, const Tensor& x2);
/// x limited to [x_min, x_max]. An undefined bound is no bound.
Tensor clip(const Tensor& x, const Tensor& x_min, const Tensor& x_max);

/// -x.
Tensor negative(const Tensor& x);
/// |x|.
Tensor absolute(const Tensor& x);
/// The same as `absolute`.
Tensor abs(const Tensor& x);
/// -1, 0 or 1; NaN stays.
Tensor sign(const Tensor& x);
/// x * x.
Tensor square(const Tensor& x);
/// The nearest value with so many decimals; halves go to the even neighbour.
Tensor round(const Tensor& x, int64_t decimals = 0);
/// x rounded towards zero.
Tensor trunc(const Tensor& x);
/// x with numbers in place of NaN and the infinities. Those by default become the extremes of the type.
Tensor nan_to_num(const Tensor& x, double nan = 0.0, std::optional<double> posinf = std::nullopt,
                  std::optional<double> neginf = std::nullopt);

// The rest compute in floating point, and take integers as float32.

/// The square root.
Tensor sqrt(const Tensor& x);
/// 1 / sqrt(x).
Tensor rsqrt(const Tensor& x);
/// 1 / x.
Tensor reciprocal(const Tensor& x);
/// e to the power x.
Tensor exp(const Tensor& x);
/// exp(x) - 1, accurate near 0.
Tensor expm1(const Tensor& x);
/// The natural logarithm.
Tensor log(const Tensor& x);
/// log(1 + x), accurate near 0.
Tensor log1p(const Tensor& x);
/// The sine of radians.
Tensor sin(const Tensor& x);
/// The cosine of radians.
Tensor cos(const Tensor& x);
/// The hyperbolic tangent.
Tensor tanh(const Tensor& x);
/// The error function.
Tensor erf(const Tensor& x);
/// The largest whole number that is not above x.
Tensor floor(const Tensor& x);
/// The smallest whole number that is not below x.
Tensor ceil(const Tensor& x);
/// |x|.
Tensor fabs(const Tensor& x);
/// 0 where x1 is negative, 1 where it is positive, and x2 where it is 0.
Tensor heaviside(const Tensor& x1, const Tensor& x2);

}  // namespace cornu::ops
