#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/reduction.h>

#include <cmath>
#include <limits>

namespace cornu::ops {
namespace {

/// The axes of one reduction, and the shape that it gives.
struct Reduced {
  Reduced(const Tensor& x, const Axes& axis, bool keepdims) : axes(axis.sorted(x.rank())), shape(x.shape()) {
    is_empty = count_along(shape, axes) == 0;
    for (const int64_t at : axes) shape = shape.with(at, 1);
    if (!keepdims) shape = drop_axes(shape, axes);
  }
  Tensor finish(const Tensor& kept) const { return prim::reshape(kept, shape); }
  Tensor apply(ir::Op op, const Tensor& x) const { return finish(prim::reduce(op, x, axes)); }

  Ints axes;
  Shape shape;
  bool is_empty = false;
};

DType counting_type(const Tensor& x) { return promote(x.dtype(), DType::Int32); }

Tensor lower_sum(const Tensor& x, const Axes& axis, bool keepdims) {
  return Reduced(x, axis, keepdims).apply(ir::Op::ReduceSum, convert(x, counting_type(x)));
}

Tensor lower_prod(const Tensor& x, const Axes& axis, bool keepdims, std::optional<DType> dtype) {
  return Reduced(x, axis, keepdims).apply(ir::Op::ReduceProd, convert(x, dtype.value_or(counting_type(x))));
}

Tensor lower_mean(const Tensor& x, const Axes& axis, bool keepdims) {
  const Reduced reduced(x, axis, keepdims);
  return reduced.finish(kept_mean(to_float(x), reduced.axes));
}

// Two passes, since mean(x^2) - mean(x)^2 cancels when the mean is large.
Tensors lower_moments(const Tensor& x, const Axes& axes, bool keepdims) {
  const Reduced reduced(x, axes, keepdims);
  const Tensor real = to_float(x);
  const Tensor centre = kept_mean(real, reduced.axes);
  const Tensor deviation = prim::sub(real, centre);
  return {reduced.finish(centre), reduced.finish(kept_mean(prim::mul(deviation, deviation), reduced.axes))};
}

Tensor lower_var(const Tensor& x, const Axes& axis, bool keepdims) { return lower_moments(x, axis, keepdims)[1]; }

Tensor lower_std(const Tensor& x, const Axes& axis, bool keepdims) {
  return ir::apply(ir::Op::Sqrt, {lower_var(x, axis, keepdims)});
}

template <ir::Op kReduce, ir::Op kCombine>
Tensor lower_extreme(const Tensor& x, const Axes& axis, bool keepdims, std::optional<double> initial) {
  const Reduced reduced(x, axis, keepdims);
  if (!initial) {
    if (reduced.is_empty) fail("an empty axis of shape {} has no extreme, unless `initial` is given", x.shape());
    return reduced.apply(kReduce, x);
  }
  const Tensor start = convert(*initial, x.dtype());
  return reduced.is_empty ? prim::broadcast(start, reduced.shape)
                          : ir::apply(kCombine, {reduced.apply(kReduce, x), start});
}

template <ir::Op kReduce>
Tensor lower_quantifier(const Tensor& x, const Axes& axis, bool keepdims) {
  const Reduced reduced(x, axis, keepdims);
  if (reduced.is_empty) return prim::full({reduced.shape, DType::Bool}, kReduce == ir::Op::ReduceMin ? 1 : 0);
  return reduced.apply(kReduce, truth(x));
}

Tensor lower_logsumexp(const Tensor& x, const Axes& axis, bool keepdims) {
  const Reduced reduced(x, axis, keepdims);
  const Tensor real = to_float(x);
  if (reduced.is_empty) return prim::full({reduced.shape, real.dtype()}, -std::numeric_limits<double>::infinity());
  const Tensor top = prim::reduce(ir::Op::ReduceMax, ir::apply(ir::Op::StopGradient, {real}), reduced.axes);
  const Tensor shift = prim::select(is_finite(top), top, prim::scalar(0, top));
  const Tensor total = prim::reduce(ir::Op::ReduceSum, ir::apply(ir::Op::Exp, {prim::sub(real, shift)}), reduced.axes);
  return reduced.finish(prim::add(ir::apply(ir::Op::Log, {total}), shift));
}

using ReductionOp = Op<Tensor, const Tensor&, const Axes&, bool>;

ReductionOp reduction_op(OpName name, ReductionOp::Lowering lowering) {
  return {name, {"x", "axis", "keepdims"}, lowering};
}

const ReductionOp kSum = reduction_op({"numpy", "Sum", "sum"}, lower_sum);
const ReductionOp kMean = reduction_op({"numpy", "Mean", "mean"}, lower_mean);
const ReductionOp kVar = reduction_op({"numpy", "Var", "var"}, lower_var);
const ReductionOp kStd = reduction_op({"numpy", "Std", "std"}, lower_std);
const ReductionOp kAny = reduction_op({"numpy", "Any", "any"}, lower_quantifier<ir::Op::ReduceMax>);
const ReductionOp kAll = reduction_op({"numpy", "All", "all"}, lower_quantifier<ir::Op::ReduceMin>);
const ReductionOp kLogsumexp = reduction_op({"math", "Logsumexp", "logsumexp"}, lower_logsumexp);
const Op kProd{{"numpy", "Prod", "prod"}, {"x", "axis", "keepdims", "dtype"}, lower_prod};
const Op kMax{
    {"numpy", "Max", "max"}, {"x", "axis", "keepdims", "initial"}, lower_extreme<ir::Op::ReduceMax, ir::Op::Max>};
const Op kMin{
    {"numpy", "Min", "min"}, {"x", "axis", "keepdims", "initial"}, lower_extreme<ir::Op::ReduceMin, ir::Op::Min>};
const Op kMoments{{"nn", "Moments", "moments"},
                  {"x", "axes", "keepdims"},
                  lower_moments,
                  {.fixed = {{.name = "synchronized", .value = false, .harmless = true}}}};

}  // namespace

Tensor sum(const Tensor& x, const Axes& axis, bool keepdims) { return kSum(x, axis, keepdims); }
Tensor mean(const Tensor& x, const Axes& axis, bool keepdims) { return kMean(x, axis, keepdims); }
Tensor var(const Tensor& x, const Axes& axis, bool keepdims) { return kVar(x, axis, keepdims); }
Tensor std(const Tensor& x, const Axes& axis, bool keepdims) { return kStd(x, axis, keepdims); }
Tensor any(const Tensor& x, const Axes& axis, bool keepdims) { return kAny(x, axis, keepdims); }
Tensor all(const Tensor& x, const Axes& axis, bool keepdims) { return kAll(x, axis, keepdims); }
Tensor logsumexp(const Tensor& x, const Axes& axis, bool keepdims) { return kLogsumexp(x, axis, keepdims); }
Tensor prod(const Tensor& x, const Axes& axis, bool keepdims, std::optional<DType> dtype) {
  return kProd(x, axis, keepdims, dtype);
}
Tensor max(const Tensor& x, const Axes& axis, bool keepdims, std::optional<double> initial) {
  return kMax(x, axis, keepdims, initial);
}
Tensor min(const Tensor& x, const Axes& axis, bool keepdims, std::optional<double> initial) {
  return kMin(x, axis, keepdims, initial);
}
Moments moments(const Tensor& x, const Axes& axes, bool keepdims) {
  const Tensors results = kMoments(x, axes, keepdims);
  return {results[0], results[1]};
}

}  // namespace cornu::ops
