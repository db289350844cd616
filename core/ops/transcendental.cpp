#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <cmath>
#include <limits>
#include <numbers>

namespace cornu::ops {
namespace {

/// 1 or -1, as the sign bit says.
Tensor direction_of(const Tensor& x) { return where((x < 0) | (1 / x < 0), prim::scalar(-1, x), 1); }

/// The arctangent for |x| <= 1. Halving the angle twice leaves |t| < 0.2, where the series is short.
Tensor small_arctan(const Tensor& x) {
  Tensor t = x;
  for (int halving = 0; halving < 2; ++halving) t = t / (1 + sqrt(1 + t * t));
  const Tensor t2 = t * t;
  Tensor series = 0;
  for (int n = x.dtype() == DType::Float64 ? 23 : 11; n > 0; n -= 2) series = prim::scalar(1.0 / n, t) - t2 * series;
  return 4 * t * series;
}

Tensor lower_arctan2(const Tensor& x1, const Tensor& x2) {
  constexpr double kPi = std::numbers::pi;
  const DType type = float_type({x1, x2});
  const Tensor y = convert(x1, type);
  const Tensor x = convert(x2, type);
  const Tensor up = direction_of(y);
  const Tensor right = direction_of(x);
  // The smaller over the larger. Two infinities lie on a diagonal, and two zeros on the x axis.
  const Tensor steep = abs(y) > abs(x);
  const Tensor diagonal = isinf(y) & isinf(x);
  const Tensor smaller = where(diagonal, up, where(steep, x, y));
  const Tensor larger = where(diagonal, right, where(steep, y, x));
  const Tensor angle = small_arctan(smaller / where(equal(larger, 0), 1, larger));
  return where(steep, up * (kPi / 2) - angle, where(right < 0, angle + up * kPi, angle));
}

/// sqrt(1 - x^2), accurate near 1.
Tensor other_leg(const Tensor& x) { return sqrt((1 - x) * (1 + x)); }

Tensor lower_tan(const Tensor& x) { return sin(x) / cos(x); }
Tensor lower_arcsin(const Tensor& x) { return lower_arctan2(x, other_leg(to_float(x))); }
Tensor lower_arccos(const Tensor& x) { return lower_arctan2(other_leg(to_float(x)), x); }
Tensor lower_arctan(const Tensor& x) { return lower_arctan2(x, 1); }
Tensor lower_deg2rad(const Tensor& x) { return x * (std::numbers::pi / 180); }
Tensor lower_rad2deg(const Tensor& x) { return x * (180 / std::numbers::pi); }
Tensor lower_sinh(const Tensor& x) { return (expm1(x) - expm1(-to_float(x))) * 0.5; }
Tensor lower_cosh(const Tensor& x) { return (exp(x) + exp(-to_float(x))) * 0.5; }

Tensor lower_arcsinh(const Tensor& input) {
  const Tensor x = to_float(input);
  const Tensor side = direction_of(x);
  const Tensor size = x * side;
  // From here on sqrt(1 + x^2) rounds to |x|, and further out the square would overflow.
  const Tensor far = size > 0x1p28;
  const Tensor a = where(far, 0, size);
  return side * where(far, log(where(far, size, 1)) + std::numbers::ln2, log1p(a + a * a / (1 + sqrt(1 + a * a))));
}

Tensor lower_arccosh(const Tensor& input) {
  const Tensor x = to_float(input);
  return log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1));
}

Tensor lower_arctanh(const Tensor& x) { return (log1p(x) - log1p(-to_float(x))) * 0.5; }
Tensor lower_exp2(const Tensor& x) { return power(2.0, to_float(x)); }
Tensor lower_log2(const Tensor& x) { return log(x) / std::numbers::ln2; }
Tensor lower_log10(const Tensor& x) { return log(x) / std::numbers::ln10; }
Tensor lower_cbrt(const Tensor& x) { return sign(to_float(x)) * power(abs(to_float(x)), 1.0 / 3); }

Tensor lower_logaddexp(const Tensor& x1, const Tensor& x2) {
  const DType type = float_type({x1, x2});
  const Tensor a = convert(x1, type);
  const Tensor b = convert(x2, type);
  const Tensor high = where(a > b, a, b);
  const Tensor low = where(a > b, b, a);
  return high + log1p(exp(low - where(isinf(high) & equal(a, b), 0, high)));
}

Tensor lower_hypot(const Tensor& x1, const Tensor& x2) {
  const DType type = float_type({x1, x2});
  const Tensor a = convert(x1, type);
  const Tensor b = convert(x2, type);
  const Tensor larger = stop_gradient(maximum(abs(a), abs(b)));
  const Tensor unit = where(isfinite(larger) & (larger > 0), larger, 1);
  return unit * sqrt(square(a / unit) + square(b / unit));
}

Tensor lower_logaddexp2(const Tensor& x1, const Tensor& x2) {
  const DType type = float_type({x1, x2});
  return lower_logaddexp(convert(x1, type) * std::numbers::ln2, convert(x2, type) * std::numbers::ln2) /
         std::numbers::ln2;
}

Tensor lower_sinc(const Tensor& x) {
  const Tensor angle = to_float(x) * std::numbers::pi;
  // Near 0 the quotient's derivatives cancel badly, and the series is short.
  const Tensor near = abs(angle) < 0.05;
  const Tensor t = square(where(near, angle, 0));
  const Tensor far = where(near, 1, angle);
  return where(near, 1 - t / 6 * (1 - t / 20 * (1 - t / 42 * (1 - t / 72))), sin(far) / far);
}

/// The midpoint rule with step h on erfc(x) = 2x/pi exp(-x^2) * integral from 0 of exp(-t^2) / (t^2 + x^2), plus the
/// residue of the integrand's pole while x < pi / h (Hunter and Regan, 1972). Its error is exp(-pi^2 / h^2), and for
/// x > 0 no term is negative.
Tensor lower_erfc(const Tensor& input) {
  constexpr double kPi = std::numbers::pi;
  const Tensor x = clip(to_float(input), -30, 30);
  const bool wide = x.dtype() == DType::Float64;
  const double h = wide ? 0.5 : 0.7;
  Tensor total = 0;
  for (int n = wide ? 12 : 6; n >= 0; --n) {
    const double t = (n + 0.5) * h;
    total = total + std::exp(-t * t) / (t * t + x * x);
  }
  return (2 * h / kPi) * x * total * exp(-(x * x)) + where(x < kPi / h, 2 * sigmoid(x * (-2 * kPi / h)), 0);
}

/// Halley's method from Winitzki's estimate, which has three digits right. The steps also give the derivatives.
Tensor lower_erfinv(const Tensor& input) {
  constexpr double kShape = 0.147;
  const Tensor y = to_float(input);
  const Tensor side = direction_of(y);
  const Tensor inside = abs(y) < 1;
  const Tensor size = where(inside, y * side, 0);
  const Tensor depth = -log1p(-square(stop_gradient(size)));
  const Tensor t = 2 / (std::numbers::pi * kShape) - depth / 2;
  Tensor x = sqrt(depth / kShape / (sqrt(t * t + depth / kShape) + t));
  for (int step = y.dtype() == DType::Float64 ? 3 : 2; step > 0; --step) {
    const Tensor excess = where(size < 0.5, erf(x) - size, (1 - size) - lower_erfc(x));
    const Tensor newton = excess * exp(x * x) / (2 * std::numbers::inv_sqrtpi);
    x = x - newton / (1 + x * newton);
  }
  const Tensor edge = where(equal(abs(y), 1), prim::scalar(std::numeric_limits<double>::infinity(), y), std::nan(""));
  return side * where(inside, x, edge);
}

const UnaryOp kTan = unary_op({"numpy", "Tan", "tan"}, lower_tan);
const UnaryOp kArcsin = unary_op({"numpy", "Arcsin", "arcsin"}, lower_arcsin);
const UnaryOp kArccos = unary_op({"numpy", "Arccos", "arccos"}, lower_arccos);
const UnaryOp kArctan = unary_op({"numpy", "Arctan", "arctan"}, lower_arctan);
const UnaryOp kDeg2rad = unary_op({"numpy", "Deg2rad", "deg2rad"}, lower_deg2rad);
const UnaryOp kRad2deg = unary_op({"numpy", "Rad2deg", "rad2deg"}, lower_rad2deg);
const UnaryOp kSinh = unary_op({"numpy", "Sinh", "sinh"}, lower_sinh);
const UnaryOp kCosh = unary_op({"numpy", "Cosh", "cosh"}, lower_cosh);
const UnaryOp kArcsinh = unary_op({"numpy", "Arcsinh", "arcsinh"}, lower_arcsinh);
const UnaryOp kArccosh = unary_op({"numpy", "Arccosh", "arccosh"}, lower_arccosh);
const UnaryOp kArctanh = unary_op({"numpy", "Arctanh", "arctanh"}, lower_arctanh);
const UnaryOp kExp2 = unary_op({"numpy", "Exp2", "exp2"}, lower_exp2);
const UnaryOp kLog2 = unary_op({"numpy", "Log2", "log2"}, lower_log2);
const UnaryOp kLog10 = unary_op({"numpy", "Log10", "log10"}, lower_log10);
const UnaryOp kCbrt = unary_op({"numpy", "Cbrt", "cbrt"}, lower_cbrt);
const BinaryOp kArctan2 = broadcasting_op({"numpy", "Arctan2", "arctan2"}, lower_arctan2);
const BinaryOp kLogaddexp = broadcasting_op({"numpy", "Logaddexp", "logaddexp"}, lower_logaddexp);
const BinaryOp kHypot = broadcasting_op({"numpy", "Hypot", "hypot"}, lower_hypot);
const BinaryOp kLogaddexp2 = broadcasting_op({"numpy", "Logaddexp2", "logaddexp2"}, lower_logaddexp2);
const UnaryOp kSinc = unary_op({"numpy", "Sinc", "sinc"}, lower_sinc);
const UnaryOp kErfc = unary_op({"math", "Erfc", "erfc"}, lower_erfc);
const UnaryOp kErfinv = unary_op({"math", "Erfinv", "erfinv"}, lower_erfinv);

}  // namespace

Tensor tan(const Tensor& x) { return kTan(x); }
Tensor arcsin(const Tensor& x) { return kArcsin(x); }
Tensor arccos(const Tensor& x) { return kArccos(x); }
Tensor arctan(const Tensor& x) { return kArctan(x); }
Tensor deg2rad(const Tensor& x) { return kDeg2rad(x); }
Tensor rad2deg(const Tensor& x) { return kRad2deg(x); }
Tensor sinh(const Tensor& x) { return kSinh(x); }
Tensor cosh(const Tensor& x) { return kCosh(x); }
Tensor arcsinh(const Tensor& x) { return kArcsinh(x); }
Tensor arccosh(const Tensor& x) { return kArccosh(x); }
Tensor arctanh(const Tensor& x) { return kArctanh(x); }
Tensor exp2(const Tensor& x) { return kExp2(x); }
Tensor log2(const Tensor& x) { return kLog2(x); }
Tensor log10(const Tensor& x) { return kLog10(x); }
Tensor cbrt(const Tensor& x) { return kCbrt(x); }
Tensor arctan2(const Tensor& x1, const Tensor& x2) { return kArctan2(x1, x2); }
Tensor logaddexp(const Tensor& x1, const Tensor& x2) { return kLogaddexp(x1, x2); }
Tensor hypot(const Tensor& x1, const Tensor& x2) { return kHypot(x1, x2); }
Tensor logaddexp2(const Tensor& x1, const Tensor& x2) { return kLogaddexp2(x1, x2); }
Tensor sinc(const Tensor& x) { return kSinc(x); }
Tensor erfc(const Tensor& x) { return kErfc(x); }
Tensor erfinv(const Tensor& x) { return kErfinv(x); }

}  // namespace cornu::ops
