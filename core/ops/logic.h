#pragma once
// Comparisons and truth values, element by element. A number counts as true unless it is 0.

#include <cornu/core/tensor.h>

#include <string>

namespace cornu::ops {

/// x1 == x2.
Tensor equal(const Tensor& x1, const Tensor& x2);
/// x1 != x2.
Tensor not_equal(const Tensor& x1, const Tensor& x2);
/// x1 < x2.
Tensor less(const Tensor& x1, const Tensor& x2);
/// x1 <= x2.
Tensor less_equal(const Tensor& x1, const Tensor& x2);
/// x1 > x2.
Tensor greater(const Tensor& x1, const Tensor& x2);
/// x1 >= x2.
Tensor greater_equal(const Tensor& x1, const Tensor& x2);

/// Whether both are true.
Tensor logical_and(const Tensor& x1, const Tensor& x2);
/// Whether either is true.
Tensor logical_or(const Tensor& x1, const Tensor& x2);
/// Whether exactly one is true.
Tensor logical_xor(const Tensor& x1, const Tensor& x2);
/// Whether x is false.
Tensor logical_not(const Tensor& x);

/// Whether x is NaN.
Tensor isnan(const Tensor& x);
/// Whether x is neither infinite nor NaN.
Tensor isfinite(const Tensor& x);
/// Whether x is infinite: of either sign, positive, and negative.
Tensor isinf(const Tensor& x);
Tensor isposinf(const Tensor& x);
Tensor isneginf(const Tensor& x);
/// Whether |x1 - x2| <= atol + rtol * |x2|. An infinity is close only to itself.
Tensor isclose(const Tensor& x1, const Tensor& x2, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false);
/// Whether that holds everywhere, as a scalar.
Tensor allclose(const Tensor& x1, const Tensor& x2, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false);
/// Whether each element of x1 is among those of x2, or with `invert` is not. `assume_unique` changes nothing.
Tensor isin(const Tensor& x1, const Tensor& x2, bool assume_unique = false, bool invert = false);

/// x1 where the condition is true, and x2 elsewhere.
Tensor where(const Tensor& condition, const Tensor& x1, const Tensor& x2);
/// The choice of the first condition that is true, or else `default_value`.
Tensor select(const Tensors& condlist, const Tensors& choicelist, const Tensor& default_value = 0);

/// The same value, through which no gradient flows.
Tensor stop_gradient(const Tensor& variable);

/// Throws an ArgumentError at the first false in `ok`, when the step runs; a compiled step then changes no variable.
/// "{}" in the message becomes the element of `value` at that place. The two broadcast together.
void check(const Tensor& ok, const Tensor& value, std::string message);

}  // namespace cornu::ops
