#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

namespace cornu::ops {
namespace {

/// The common type, widened if a literal does not fit it: a byte can be compared with -1.
DType comparison_type(const Tensor& x1, const Tensor& x2) {
  const DType type = common_type({x1, x2});
  const auto fits = [&](const Tensor& x) {
    if (!x.is_literal() || !is_integer(type)) return true;
    return type == DType::UInt8 ? std::in_range<uint8_t>(x.item<int64_t>()) : x.dtype() <= type;
  };
  return fits(x1) && fits(x2) ? type : DType::Int64;
}

template <ir::Op kOp>
Tensor lower_comparison(const Tensor& x1, const Tensor& x2) {
  const DType type = comparison_type(x1, x2);
  return ir::apply(kOp, {convert(x1, type), convert(x2, type)});
}

template <ir::Op kOp>
Tensor lower_mirrored(const Tensor& x1, const Tensor& x2) {
  return lower_comparison<kOp>(x2, x1);  // NOLINT(readability-suspicious-call-argument)
}

template <ir::Op kOp>
Tensor lower_connective(const Tensor& x1, const Tensor& x2) {
  return ir::apply(kOp, {truth(x1), truth(x2)});
}

Tensor lower_not(const Tensor& x) { return ir::apply(ir::Op::Not, {truth(x)}); }

Tensor lower_not_equal(const Tensor& x1, const Tensor& x2) {
  return lower_not(lower_comparison<ir::Op::Equal>(x1, x2));
}

Tensor lower_xor(const Tensor& x1, const Tensor& x2) { return lower_not_equal(truth(x1), truth(x2)); }

Tensor lower_isnan(const Tensor& x) { return lower_not_equal(x, x); }

Tensor lower_where(const Tensor& condition, const Tensor& x1, const Tensor& x2) {
  if (!x1.defined() || !x2.defined()) fail("needs both x1 and x2");
  const DType type = common_type({x1, x2});
  return prim::select(truth(condition), convert(x1, type), convert(x2, type));
}

Tensor lower_stop_gradient(const Tensor& x) { return ir::apply(ir::Op::StopGradient, {x}); }

Tensor lower_isinf(const Tensor& x) { return ~(is_finite(x) | lower_isnan(x)); }
Tensor lower_isposinf(const Tensor& x) { return lower_isinf(x) & (x > 0); }
Tensor lower_isneginf(const Tensor& x) { return lower_isinf(x) & (x < 0); }

Tensor lower_isclose(const Tensor& x1, const Tensor& x2, double rtol, double atol, bool equal_nan) {
  const DType type = float_type({x1, x2});
  const Tensor a = convert(x1, type);
  const Tensor b = convert(x2, type);
  const Tensor close = equal(a, b) | (is_finite(b) & (abs(a - b) <= atol + rtol * abs(b)));
  return equal_nan ? close | (lower_isnan(a) & lower_isnan(b)) : close;
}

Tensor lower_select(const Tensors& condlist, const Tensors& choicelist, const Tensor& default_value) {
  if (condlist.empty() || condlist.size() != choicelist.size()) {
    fail("expected one choice for each of one or more conditions, got {} for {}", choicelist.size(), condlist.size());
  }
  Tensors all = choicelist;
  all.push_back(default_value);
  Tensor chosen = convert(default_value, common_type(all));
  for (size_t i = condlist.size(); i-- > 0;) chosen = lower_where(condlist[i], choicelist[i], chosen);
  return chosen;
}

Tensor lower_allclose(const Tensor& x1, const Tensor& x2, double rtol, double atol, bool equal_nan) {
  return all(lower_isclose(x1, x2, rtol, atol, equal_nan));
}

Tensor lower_isin(const Tensor& x1, const Tensor& x2, bool /*assume_unique*/, bool invert) {
  const Tensor found = any(equal(expand_dims(x1, -1), ravel(x2)), -1);
  return invert ? ~found : found;
}

const BinaryOp kEqual = broadcasting_op({"numpy", "Equal", "equal"}, lower_comparison<ir::Op::Equal>);
const BinaryOp kNotEqual = broadcasting_op({"numpy", "NotEqual", "not_equal"}, lower_not_equal);
const BinaryOp kLess = broadcasting_op({"numpy", "Less", "less"}, lower_comparison<ir::Op::Less>);
const BinaryOp kLessEqual = broadcasting_op({"numpy", "LessEqual", "less_equal"}, lower_comparison<ir::Op::LessEqual>);
const BinaryOp kGreater = broadcasting_op({"numpy", "Greater", "greater"}, lower_mirrored<ir::Op::Less>);
const BinaryOp kGreaterEqual =
    broadcasting_op({"numpy", "GreaterEqual", "greater_equal"}, lower_mirrored<ir::Op::LessEqual>);
const BinaryOp kLogicalAnd = broadcasting_op({"numpy", "LogicalAnd", "logical_and"}, lower_connective<ir::Op::Min>);
const BinaryOp kLogicalOr = broadcasting_op({"numpy", "LogicalOr", "logical_or"}, lower_connective<ir::Op::Max>);
const BinaryOp kLogicalXor = broadcasting_op({"numpy", "LogicalXor", "logical_xor"}, lower_xor);
const UnaryOp kLogicalNot = unary_op({"numpy", "LogicalNot", "logical_not"}, lower_not);
const UnaryOp kIsnan = unary_op({"numpy", "Isnan", "isnan"}, lower_isnan);
const UnaryOp kIsfinite = unary_op({"numpy", "Isfinite", "isfinite"}, is_finite);
const Op kWhere{{"numpy", "Where", "where"}, {"condition", "x1", "x2"}, lower_where, {.fill = fill_broadcast}};
const Op kStopGradient{{"core", "StopGradient", "stop_gradient"}, {"variable"}, lower_stop_gradient};
const UnaryOp kIsinf = unary_op({"numpy", "Isinf", "isinf"}, lower_isinf);
const UnaryOp kIsposinf = unary_op({"numpy", "Isposinf", "isposinf"}, lower_isposinf);
const UnaryOp kIsneginf = unary_op({"numpy", "Isneginf", "isneginf"}, lower_isneginf);
const Op kIsclose{{"numpy", "Isclose", "isclose"},
                  {"x1", "x2", positional("rtol"), positional("atol"), "equal_nan"},
                  lower_isclose,
                  {.fill = fill_broadcast}};
const Op kSelect{
    {"numpy", "Select", "select"}, {"condlist", "choicelist", "default"}, lower_select, {.fill = fill_broadcast}};
const Op kAllclose{{"numpy", "AllClose", "allclose"},
                   {"x1", "x2", "rtol", "atol", "equal_nan"},
                   lower_allclose,
                   {.fill = fill_broadcast}};
const Op kIsin{{"numpy", "IsIn", "isin"}, {"x1", "x2", "assume_unique", "invert"}, lower_isin};

}  // namespace

Tensor equal(const Tensor& x1, const Tensor& x2) { return kEqual(x1, x2); }
Tensor not_equal(const Tensor& x1, const Tensor& x2) { return kNotEqual(x1, x2); }
Tensor less(const Tensor& x1, const Tensor& x2) { return kLess(x1, x2); }
Tensor less_equal(const Tensor& x1, const Tensor& x2) { return kLessEqual(x1, x2); }
Tensor greater(const Tensor& x1, const Tensor& x2) { return kGreater(x1, x2); }
Tensor greater_equal(const Tensor& x1, const Tensor& x2) { return kGreaterEqual(x1, x2); }
Tensor logical_and(const Tensor& x1, const Tensor& x2) { return kLogicalAnd(x1, x2); }
Tensor logical_or(const Tensor& x1, const Tensor& x2) { return kLogicalOr(x1, x2); }
Tensor logical_xor(const Tensor& x1, const Tensor& x2) { return kLogicalXor(x1, x2); }
Tensor logical_not(const Tensor& x) { return kLogicalNot(x); }
Tensor isnan(const Tensor& x) { return kIsnan(x); }
Tensor isfinite(const Tensor& x) { return kIsfinite(x); }
Tensor where(const Tensor& condition, const Tensor& x1, const Tensor& x2) { return kWhere(condition, x1, x2); }
Tensor stop_gradient(const Tensor& variable) { return kStopGradient(variable); }

void check(const Tensor& ok, const Tensor& value, std::string message) {
  const Shape shape = named("check", [&] {
    if (ok.is_symbolic() || value.is_symbolic()) fail("a Functional graph can hold a check only inside a layer");
    return broadcast_shapes(ok.shape(), value.shape());
  });
  prim::check(prim::broadcast(truth(ok), shape), prim::broadcast(value, shape), std::move(message));
}

Tensor isinf(const Tensor& x) { return kIsinf(x); }
Tensor isposinf(const Tensor& x) { return kIsposinf(x); }
Tensor isneginf(const Tensor& x) { return kIsneginf(x); }
Tensor isclose(const Tensor& x1, const Tensor& x2, double rtol, double atol, bool equal_nan) {
  return kIsclose(x1, x2, rtol, atol, equal_nan);
}
Tensor select(const Tensors& condlist, const Tensors& choicelist, const Tensor& default_value) {
  return kSelect(condlist, choicelist, default_value);
}
Tensor allclose(const Tensor& x1, const Tensor& x2, double rtol, double atol, bool equal_nan) {
  return kAllclose(x1, x2, rtol, atol, equal_nan);
}
Tensor isin(const Tensor& x1, const Tensor& x2, bool assume_unique, bool invert) {
  return kIsin(x1, x2, assume_unique, invert);
}

}  // namespace cornu::ops
