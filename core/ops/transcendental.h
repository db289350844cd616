#pragma once
// Further functions of real numbers, element by element. They compute in floating point, and take integers as float32.

#include <cornu/core/tensor.h>

namespace cornu::ops {

/// The tangent of radians.
Tensor tan(const Tensor& x);
/// The inverses of sin, cos and tan, in radians.
Tensor arcsin(const Tensor& x);
Tensor arccos(const Tensor& x);
Tensor arctan(const Tensor& x);
/// The angle of the point (x2, x1), from -pi to pi.
Tensor arctan2(const Tensor& x1, const Tensor& x2);
/// Degrees as radians, and the inverse.
Tensor deg2rad(const Tensor& x);
Tensor rad2deg(const Tensor& x);

/// The hyperbolic sine and cosine.
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
/// The inverses of sinh, cosh and tanh.
Tensor arcsinh(const Tensor& x);
Tensor arccosh(const Tensor& x);
Tensor arctanh(const Tensor& x);

/// 2 to the power x.
Tensor exp2(const Tensor& x);
/// The logarithms to the bases 2 and 10.
Tensor log2(const Tensor& x);
Tensor log10(const Tensor& x);
/// log(exp(x1) + exp(x2)), without overflow.
Tensor logaddexp(const Tensor& x1, const Tensor& x2);
/// sqrt(x1^2 + x2^2), without overflow.
Tensor hypot(const Tensor& x1, const Tensor& x2);
/// The cube root.
Tensor cbrt(const Tensor& x);
/// log2(2^x1 + 2^x2), without overflow.
Tensor logaddexp2(const Tensor& x1, const Tensor& x2);
/// sin(pi x) / (pi x), and 1 at 0.
Tensor sinc(const Tensor& x);
/// 1 - erf(x), accurate where that is tiny.
Tensor erfc(const Tensor& x);
/// The inverse of erf.
Tensor erfinv(const Tensor& x);

}  // namespace cornu::ops
