#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <cmath>
#include <limits>

namespace cornu::ops {
namespace {

/// Up to this whole exponent a float power is multiplied out, which is faster than std::pow and nearly as exact.
constexpr double kLargestUnrolledPower = 8;

template <ir::Op kOp, ir::Op kOnBools = kOp>
Tensor lower_arithmetic(const Tensor& x1, const Tensor& x2) {
  const DType type = common_type({x1, x2});
  return ir::apply(type == DType::Bool ? kOnBools : kOp, {convert(x1, type), convert(x2, type)});
}

template <ir::Op kOp>
Tensor lower_on_floats(const Tensor& x) {
  return ir::apply(kOp, {to_float(x)});
}

Tensor lower_divide(const Tensor& x1, const Tensor& x2) {
  const DType type = float_type({x1, x2});
  return prim::div(convert(x1, type), convert(x2, type));
}

Tensor lower_divide_no_nan(const Tensor& x1, const Tensor& x2) {
  const DType type = float_type({x1, x2});
  const Tensor divisor = convert(x2, type);
  const Tensor is_zero = apply_with(ir::Op::Equal, divisor, 0);
  // Dividing by 1 there keeps NaN out of the gradient.
  const Tensor quotient = prim::div(convert(x1, type), prim::select(is_zero, prim::scalar(1, divisor), divisor));
  return prim::select(is_zero, prim::scalar(0, quotient), quotient);
}

/// A division with a whole quotient. Floats are divided in float64, where the float32 quotient 1 / 0.1 stays below 10.
struct WholeDivision {
  WholeDivision(const Tensor& x1, const Tensor& x2) : type(promote(common_type({x1, x2}), DType::UInt8)) {
    const DType wide = is_floating(type) ? DType::Float64 : type;
    dividend = prim::cast(convert(x1, type), wide);
    divisor = prim::cast(convert(x2, type), wide);
    quotient = prim::div(dividend, divisor);
    if (is_floating(type)) quotient = ir::apply(ir::Op::Floor, {quotient});
  }

  DType type;
  Tensor dividend;
  Tensor divisor;
  Tensor quotient;
};

Tensor lower_floor_divide(const Tensor& x1, const Tensor& x2) {
  const WholeDivision division(x1, x2);
  return prim::cast(division.quotient, division.type);
}

Tensor lower_mod(const Tensor& x1, const Tensor& x2) {
  const auto [type, dividend, divisor, quotient] = WholeDivision(x1, x2);
  const Tensor remainder = prim::sub(dividend, prim::mul(quotient, divisor));
  // As in NumPy, a float modulo infinity is itself, and an integer modulo 0 is 0.
  const Tensor result = is_floating(type) ? prim::select(truth(quotient), remainder, dividend)
                                          : prim::select(truth(divisor), remainder, divisor);
  return prim::cast(result, type);
}

Tensor multiplied_out(const Tensor& base, int64_t exponent) {
  if (exponent == 0) return prim::full(base.spec(), 1);
  if (exponent == 1) return base;
  const Tensor half = multiplied_out(base, exponent / 2);
  const Tensor even = prim::mul(half, half);
  return exponent % 2 == 0 ? even : prim::mul(even, base);
}

Tensor integer_power(Tensor base, Tensor exponent) {
  const Tensor two = prim::scalar(2, exponent);
  const auto low_bit = [&](const Tensor& x) { return prim::sub(x, prim::mul(prim::div(x, two), two)); };
  prim::check(ir::apply(ir::Op::LessEqual, {prim::scalar(0, exponent), exponent}), exponent,
              "power: an integer can't be raised to the negative power {}");
  // Beyond six bits every base overflows but -1, 0 and 1, for which only the parity counts.
  exponent = ir::apply(ir::Op::Min, {exponent, apply_with(ir::Op::Add, low_bit(exponent), 62)});
  Tensor result = prim::scalar(1, base);
  for (int bit = 0; bit < 6; ++bit) {
    result = prim::select(truth(low_bit(exponent)), prim::mul(result, base), result);
    base = prim::mul(base, base);
    exponent = prim::div(exponent, two);
  }
  return result;
}

Tensor lower_power(const Tensor& x1, const Tensor& x2) {
  const DType type = promote(common_type({x1, x2}), DType::UInt8);
  const Tensor base = convert(x1, type);
  if (x2.is_literal() && !is_floating(type)) {
    const auto exponent = x2.item<int64_t>();
    if (exponent < 0) fail("an integer can't be raised to the negative power {}", exponent);
    return multiplied_out(base, exponent);
  }
  if (x2.is_literal()) {
    const double exponent = literal_as(x2, DType::Float64).item();
    if (exponent == std::floor(exponent) && std::abs(exponent) <= kLargestUnrolledPower) {
      const auto count = static_cast<int64_t>(std::abs(exponent));
      return multiplied_out(exponent < 0 ? prim::div(prim::scalar(1, base), base) : base, count);
    }
  }
  const Tensor exponent = convert(x2, type);
  return is_floating(type) ? ir::apply(ir::Op::Pow, {base, exponent}) : integer_power(base, exponent);
}

Tensor lower_clip(const Tensor& x, const Config& x_min, const Config& x_max) {
  const Tensor low = literal_from_config(x_min);
  const Tensor high = literal_from_config(x_max);
  Tensor result = convert(x, common_type({x, low, high}));
  if (low.defined()) result = lower_arithmetic<ir::Op::Max>(result, low);
  return high.defined() ? lower_arithmetic<ir::Op::Min>(result, high) : result;
}

Tensor lower_negative(const Tensor& x) { return ir::apply(ir::Op::Neg, {x}); }

Tensor lower_absolute(const Tensor& x) { return x.dtype() == DType::Bool ? x : ir::apply(ir::Op::Abs, {x}); }

Tensor lower_sign(const Tensor& x) {
  const Tensor zero = prim::scalar(0, x);
  Tensor direction = prim::sub(prim::cast(ir::apply(ir::Op::Less, {zero, x}), x.dtype()),
                               prim::cast(ir::apply(ir::Op::Less, {x, zero}), x.dtype()));
  if (!is_floating(x.dtype())) return direction;
  return prim::select(ir::apply(ir::Op::Equal, {x, x}), direction, prim::scalar(std::nan(""), x));
}

Tensor lower_square(const Tensor& x) {
  const Tensor number = convert(x, x.dtype() == DType::Bool ? DType::Int32 : x.dtype());
  return prim::mul(number, number);
}

Tensor lower_round(const Tensor& x, int64_t decimals) {
  if (!is_floating(x.dtype()) && decimals >= 0) return x;
  if (decimals == 0) return lower_on_floats<ir::Op::Round>(x);
  const Tensor real = convert(x, is_floating(x.dtype()) ? x.dtype() : DType::Float64);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Tensor scaled = apply_with(decimals > 0 ? ir::Op::Mul : ir::Op::Div, real, scale);
  const Tensor rounded =
      apply_with(decimals > 0 ? ir::Op::Div : ir::Op::Mul, ir::apply(ir::Op::Round, {scaled}), scale);
  // A number that overflows when scaled has no such decimals.
  return prim::cast(prim::select(is_finite(scaled), rounded, real), x.dtype());
}

Tensor lower_rsqrt(const Tensor& x) { return inverse_root(to_float(x)); }

Tensor lower_reciprocal(const Tensor& x) { return lower_divide(1, x); }

Tensor lower_ceil(const Tensor& x) { return lower_negative(ir::apply(ir::Op::Floor, {lower_negative(to_float(x))})); }

template <Tensor (*kPick)(const Tensor&, const Tensor&)>
Tensor lower_ignoring_nan(const Tensor& x1, const Tensor& x2) {
  return kPick(where(isnan(x1), x2, x1), where(isnan(x2), x1, x2));
}

Tensor lower_trunc(const Tensor& x) { return is_floating(x.dtype()) ? where(x < 0, ceil(x), floor(x)) : x; }

Tensor lower_nan_to_num(const Tensor& x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
  if (!is_floating(x.dtype())) return x;
  const double largest =
      x.dtype() == DType::Float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max();
  return where(isnan(x), nan,
               where(isposinf(x), posinf.value_or(largest), where(isneginf(x), neginf.value_or(-largest), x)));
}

Tensor lower_fmod(const Tensor& x1, const Tensor& x2) {
  const DType type = promote(common_type({x1, x2}), DType::UInt8);
  const Tensor a = convert(x1, type);
  // The negative size, since the lowest integer has no positive one.
  const auto mirrored = [](const Tensor& x, const Tensor& flip) { return where(flip, -x, x); };
  const Tensor b = convert(x2, type);
  return type == DType::UInt8 ? lower_mod(a, b) : mirrored(lower_mod(mirrored(a, a > 0), mirrored(b, b > 0)), a > 0);
}

Tensor lower_fabs(const Tensor& x) { return lower_absolute(to_float(x)); }

Tensor lower_heaviside(const Tensor& x1, const Tensor& x2) {
  const DType type = float_type({x1, x2});
  const Tensor x = convert(x1, type);
  return where(equal(x, 0), convert(x2, type), where(isnan(x), stop_gradient(x), prim::cast(x > 0, type)));
}

const BinaryOp kAdd = broadcasting_op({"numpy", "Add", "add"}, lower_arithmetic<ir::Op::Add, ir::Op::Max>);
const BinaryOp kSubtract = broadcasting_op({"numpy", "Subtract", "subtract"}, lower_arithmetic<ir::Op::Sub>);
const BinaryOp kMultiply =
    broadcasting_op({"numpy", "Multiply", "multiply"}, lower_arithmetic<ir::Op::Mul, ir::Op::Min>);
const BinaryOp kDivide = broadcasting_op({"numpy", "Divide", "divide"}, lower_divide);
const BinaryOp kTrueDivide = broadcasting_op({"numpy", "TrueDivide", "true_divide"}, lower_divide);
const BinaryOp kDivideNoNan = broadcasting_op({"numpy", "DivideNoNan", "divide_no_nan"}, lower_divide_no_nan);
const BinaryOp kFloorDivide = broadcasting_op({"numpy", "FloorDivide", "floor_divide"}, lower_floor_divide);
const BinaryOp kMod = broadcasting_op({"numpy", "Mod", "mod"}, lower_mod);
const BinaryOp kPower = broadcasting_op({"numpy", "Power", "power"}, lower_power);
const BinaryOp kMaximum = broadcasting_op({"numpy", "Maximum", "maximum"}, lower_arithmetic<ir::Op::Max>);
const BinaryOp kMinimum = broadcasting_op({"numpy", "Minimum", "minimum"}, lower_arithmetic<ir::Op::Min>);
const Op kClip{{"numpy", "Clip", "clip"}, {"x", "x_min", "x_max"}, lower_clip};
const Op kRound{{"numpy", "Round", "round"}, {"x", "decimals"}, lower_round};
const UnaryOp kNegative = unary_op({"numpy", "Negative", "negative"}, lower_negative);
const UnaryOp kAbsolute = unary_op({"numpy", "Absolute", "absolute"}, lower_absolute);
const UnaryOp kSign = unary_op({"numpy", "Sign", "sign"}, lower_sign);
const UnaryOp kSquare = unary_op({"numpy", "Square", "square"}, lower_square);
const UnaryOp kSqrt = unary_op({"numpy", "Sqrt", "sqrt"}, lower_on_floats<ir::Op::Sqrt>);
const UnaryOp kRsqrt = unary_op({"math", "Rsqrt", "rsqrt"}, lower_rsqrt);
const UnaryOp kReciprocal = unary_op({"numpy", "Reciprocal", "reciprocal"}, lower_reciprocal);
const UnaryOp kExp = unary_op({"numpy", "Exp", "exp"}, lower_on_floats<ir::Op::Exp>);
const UnaryOp kExpm1 = unary_op({"numpy", "Expm1", "expm1"}, lower_on_floats<ir::Op::Expm1>);
const UnaryOp kLog = unary_op({"numpy", "Log", "log"}, lower_on_floats<ir::Op::Log>);
const UnaryOp kLog1p = unary_op({"numpy", "Log1p", "log1p"}, lower_on_floats<ir::Op::Log1p>);
const UnaryOp kSin = unary_op({"numpy", "Sin", "sin"}, lower_on_floats<ir::Op::Sin>);
const UnaryOp kCos = unary_op({"numpy", "Cos", "cos"}, lower_on_floats<ir::Op::Cos>);
const UnaryOp kTanh = unary_op({"numpy", "Tanh", "tanh"}, lower_on_floats<ir::Op::Tanh>);
const UnaryOp kErf = unary_op({"math", "Erf", "erf"}, lower_on_floats<ir::Op::Erf>);
const UnaryOp kFloor = unary_op({"numpy", "Floor", "floor"}, lower_on_floats<ir::Op::Floor>);
const UnaryOp kCeil = unary_op({"numpy", "Ceil", "ceil"}, lower_ceil);
const UnaryOp kTrunc = unary_op({"numpy", "Trunc", "trunc"}, lower_trunc);
const BinaryOp kFmax = broadcasting_op({"numpy", "Fmax", "fmax"}, lower_ignoring_nan<maximum>);
const BinaryOp kFmin = broadcasting_op({"numpy", "Fmin", "fmin"}, lower_ignoring_nan<minimum>);
const Op kNanToNum{{"numpy", "NanToNum", "nan_to_num"}, {"x", "nan", "posinf", "neginf"}, lower_nan_to_num};
const BinaryOp kFmod = broadcasting_op({"numpy", "Fmod", "fmod"}, lower_fmod);
const UnaryOp kFabs = unary_op({"numpy", "Fabs", "fabs"}, lower_fabs);
const BinaryOp kHeaviside = broadcasting_op({"numpy", "Heaviside", "heaviside"}, lower_heaviside);

}  // namespace

Tensor clip(const Tensor& x, const Tensor& x_min, const Tensor& x_max) {
  const auto is_number = [](const Tensor& bound) { return !bound.defined() || bound.is_literal(); };
  if (is_number(x_min) && is_number(x_max)) return kClip(x, literal_to_config(x_min), literal_to_config(x_max));
  // Keras keeps the bounds in the op's config, where tensors have no place.
  return named("clip", [&] {
    const Tensor raised = x_min.defined() ? maximum(x, x_min) : x;
    return x_max.defined() ? minimum(raised, x_max) : raised;
  });
}

Tensor add(const Tensor& x1, const Tensor& x2) { return kAdd(x1, x2); }
Tensor subtract(const Tensor& x1, const Tensor& x2) { return kSubtract(x1, x2); }
Tensor multiply(const Tensor& x1, const Tensor& x2) { return kMultiply(x1, x2); }
Tensor divide(const Tensor& x1, const Tensor& x2) { return kDivide(x1, x2); }
Tensor true_divide(const Tensor& x1, const Tensor& x2) { return kTrueDivide(x1, x2); }
Tensor divide_no_nan(const Tensor& x1, const Tensor& x2) { return kDivideNoNan(x1, x2); }
Tensor floor_divide(const Tensor& x1, const Tensor& x2) { return kFloorDivide(x1, x2); }
Tensor mod(const Tensor& x1, const Tensor& x2) { return kMod(x1, x2); }
Tensor power(const Tensor& x1, const Tensor& x2) { return kPower(x1, x2); }
Tensor maximum(const Tensor& x1, const Tensor& x2) { return kMaximum(x1, x2); }
Tensor minimum(const Tensor& x1, const Tensor& x2) { return kMinimum(x1, x2); }
Tensor negative(const Tensor& x) { return kNegative(x); }
Tensor absolute(const Tensor& x) { return kAbsolute(x); }
Tensor sign(const Tensor& x) { return kSign(x); }
Tensor square(const Tensor& x) { return kSquare(x); }
Tensor sqrt(const Tensor& x) { return kSqrt(x); }
Tensor rsqrt(const Tensor& x) { return kRsqrt(x); }
Tensor reciprocal(const Tensor& x) { return kReciprocal(x); }
Tensor exp(const Tensor& x) { return kExp(x); }
Tensor expm1(const Tensor& x) { return kExpm1(x); }
Tensor log(const Tensor& x) { return kLog(x); }
Tensor log1p(const Tensor& x) { return kLog1p(x); }
Tensor sin(const Tensor& x) { return kSin(x); }
Tensor cos(const Tensor& x) { return kCos(x); }
Tensor tanh(const Tensor& x) { return kTanh(x); }
Tensor erf(const Tensor& x) { return kErf(x); }
Tensor floor(const Tensor& x) { return kFloor(x); }
Tensor ceil(const Tensor& x) { return kCeil(x); }
Tensor abs(const Tensor& x) { return kAbsolute(x); }
Tensor round(const Tensor& x, int64_t decimals) { return kRound(x, decimals); }
Tensor trunc(const Tensor& x) { return kTrunc(x); }
Tensor fmax(const Tensor& x1, const Tensor& x2) { return kFmax(x1, x2); }
Tensor fmin(const Tensor& x1, const Tensor& x2) { return kFmin(x1, x2); }
Tensor nan_to_num(const Tensor& x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
  return kNanToNum(x, nan, posinf, neginf);
}
Tensor fmod(const Tensor& x1, const Tensor& x2) { return kFmod(x1, x2); }
Tensor fabs(const Tensor& x) { return kFabs(x); }
Tensor heaviside(const Tensor& x1, const Tensor& x2) { return kHeaviside(x1, x2); }

}  // namespace cornu::ops
