#include <cornu/core/primitives/rules.h>

#include <limits>

namespace cornu::ir {
namespace {

template <bool IsExtreme>
Specs infer_reduce(Operands x, const Attributes& attributes) {
  expect_count(x, 1);
  const Ints& axes = settings<attr::Axes>(attributes).axes;
  expect_sorted_axes(axes, x[0].shape.rank());
  if (!IsExtreme && x[0].dtype == DType::Bool) fail("expected numbers, got {}", x[0]);
  Ints dims = x[0].shape.dims();
  for (const int64_t axis : axes) {
    if (IsExtreme && dims[axis] == 0) fail("axis {} of shape {} is empty, and so has no extreme", axis, x[0].shape);
    dims[axis] = 1;
  }
  return {{dims, x[0].dtype}};
}

template <bool KeepsAxis>
Specs infer_positions(Operands x, const Attributes& /*none*/) {
  expect_count(x, 1);
  Ints dims = x[0].shape.dims();
  if (dims.empty()) fail("expected at least one axis, got a scalar");
  if (dims.back() > std::numeric_limits<int32_t>::max()) fail("the last axis of {} is too long for int32", x[0].shape);
  if (!KeepsAxis) {
    if (dims.back() == 0) fail("the last axis of shape {} is empty, and so has no extreme", x[0].shape);
    dims.pop_back();
  }
  return {{dims, DType::Int32}};
}

Tensors d_sum(const Backward& b) { return {prim::broadcast(b.gradients[0], b.inputs[0].shape())}; }

/// The product of the other elements, without dividing by a zero. Zeros are counted apart: with `n` other zeros that
/// product is the product of the non-zero others times 1, the other zero, or 0, for n = 0, 1 or more. Keeping the
/// one other zero as a factor keeps second derivatives right too.
Tensors d_prod(const Backward& b) {
  const Tensor& x = b.inputs[0];
  const Ints& axes = settings<attr::Axes>(b.attributes).axes;
  const Tensor zero = prim::scalar(0, x);
  const Tensor one = prim::scalar(1, x);
  const Tensor is_zero = apply(Op::Equal, {x, zero});
  const auto sum_of_others = [&](const Tensor& v) { return prim::sub(prim::reduce(Op::ReduceSum, v, axes), v); };

  const Tensor non_zero = prim::select(is_zero, one, x);
  const Tensor others = prim::div(prim::reduce(Op::ReduceProd, non_zero, axes), non_zero);
  const Tensor count = sum_of_others(prim::cast(is_zero, x.dtype()));
  const Tensor other_zero = sum_of_others(prim::select(is_zero, x, zero));
  const Tensor factor = prim::select(apply(Op::Equal, {count, zero}), one,
                                     prim::select(apply(Op::Equal, {count, one}), other_zero, zero));
  return {prim::mul(b.gradients[0], prim::mul(others, factor))};
}

/// Ties share the gradient equally.
Tensors d_extreme(const Backward& b) {
  const Tensor chosen = prim::cast(apply(Op::Equal, {b.inputs[0], b.outputs[0]}), b.inputs[0].dtype());
  const Tensor count = prim::reduce(Op::ReduceSum, chosen, settings<attr::Axes>(b.attributes).axes);
  return {prim::mul(chosen, prim::div(b.gradients[0], count))};
}

}  // namespace

std::vector<Primitive> reduction_primitives() {
  return {
      {Op::ReduceSum, "reduce_sum", Fusion::Reduction, infer_reduce<false>, d_sum},
      {Op::ReduceProd, "reduce_prod", Fusion::Reduction, infer_reduce<false>, d_prod},
      {Op::ReduceMax, "reduce_max", Fusion::Reduction, infer_reduce<true>, d_extreme},
      {Op::ReduceMin, "reduce_min", Fusion::Reduction, infer_reduce<true>, d_extreme},
      {Op::ArgMax, "argmax", Fusion::Routine, infer_positions<false>},
      {Op::ArgMin, "argmin", Fusion::Routine, infer_positions<false>},
      {Op::ArgSort, "argsort", Fusion::Routine, infer_positions<true>},
  };
}

}  // namespace cornu::ir
