// Sources, and the primitives that only rearrange elements.

#include <cornu/core/primitives/rules.h>

#include <algorithm>

namespace cornu::ir {
namespace {

Specs infer_constant(Operands x, const Attributes& attributes) {
  expect_count(x, 0);
  return {settings<attr::Constant>(attributes).value.spec()};
}

Specs infer_iota(Operands x, const Attributes& attributes) {
  expect_count(x, 0);
  const TensorSpec& spec = settings<attr::Result>(attributes).spec;
  expect_rank(spec, 1);
  if (spec.shape[0] < 0 || (spec.dtype != DType::Int32 && spec.dtype != DType::Int64)) fail("can't count in {}", spec);
  return {spec};
}

Specs infer_reshape(Operands x, const Attributes& attributes) {
  expect_count(x, 1);
  const Shape& shape = settings<attr::Result>(attributes).spec.shape;
  if (shape.numel() != x[0].shape.numel()) fail("can't turn shape {} into {}", x[0].shape, shape);
  return {{shape, x[0].dtype}};
}

Specs infer_broadcast(Operands x, const Attributes& attributes) {
  expect_count(x, 1);
  const Shape& shape = settings<attr::Result>(attributes).spec.shape;
  if (shape.numel() == kUnknown || broadcast_shapes(x[0].shape, shape) != shape) {
    fail("can't broadcast shape {} to {}", x[0].shape, shape);
  }
  return {{shape, x[0].dtype}};
}

Specs infer_transpose(Operands x, const Attributes& attributes) {
  expect_count(x, 1);
  const Ints& axes = settings<attr::Axes>(attributes).axes;
  const int64_t rank = x[0].shape.rank();
  Ints dims;
  for (const int64_t axis : axes) {
    if (axis >= 0 && axis < rank && std::ranges::count(axes, axis) == 1) dims.push_back(x[0].shape[axis]);
  }
  if (std::ssize(dims) != rank || std::ssize(axes) != rank) {
    fail("[{}] is no permutation of the axes of shape {}", join(axes), x[0].shape);
  }
  return {{dims, x[0].dtype}};
}

Specs infer_reverse(Operands x, const Attributes& attributes) {
  expect_count(x, 1);
  Ints axes = settings<attr::Axes>(attributes).axes;
  std::ranges::sort(axes);
  expect_sorted_axes(axes, x[0].shape.rank());
  return {x[0]};
}

template <bool IsPad>
Specs infer_strided(Operands x, const Attributes& attributes) {
  expect_count(x, 1);
  const auto& where = settings<attr::Strided>(attributes);
  const Shape& small = IsPad ? x[0].shape : where.shape;
  const Shape& large = IsPad ? where.shape : x[0].shape;
  bool fits = small.rank() == large.rank() && std::ssize(where.start) == small.rank() &&
              where.step.size() == where.start.size() && where.shape.numel() != kUnknown;
  for (int64_t i = 0; fits && i < small.rank(); ++i) {
    fits = where.step[i] > 0 &&
           (small[i] == 0 || (where.start[i] >= 0 && where.start[i] + ((small[i] - 1) * where.step[i]) < large[i]));
  }
  if (!fits) fail("shape {} does not fit in {} with {}", small, large, to_string(attributes));
  return {{where.shape, x[0].dtype}};
}

Specs infer_concat(Operands x, const Attributes& attributes) {
  const auto& [axis, sizes] = settings<attr::Pieces>(attributes);
  if (x.empty()) fail("expected at least one operand");
  expect_count(x, sizes.size());
  expect_sorted_axes({axis}, x[0].shape.rank());
  int64_t total = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    expect_same_type(x[0], x[i]);
    if (x[i].shape != x[0].shape.with(axis, sizes[i])) {
      fail("shapes {} and {} must agree on all but axis {}", x[0].shape, x[i].shape, axis);
    }
    total += sizes[i];
  }
  return {{x[0].shape.with(axis, total), x[0].dtype}};
}

Specs infer_split(Operands x, const Attributes& attributes) {
  expect_count(x, 1);
  const auto& [axis, sizes] = settings<attr::Pieces>(attributes);
  expect_sorted_axes({axis}, x[0].shape.rank());
  Specs pieces;
  int64_t total = 0;
  for (const int64_t size : sizes) {
    pieces.push_back({x[0].shape.with(axis, size), x[0].dtype});
    total += size;
  }
  if (total != x[0].shape[axis] || std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) {
    fail("can't cut axis {} of shape {} into [{}]", axis, x[0].shape, join(sizes));
  }
  return pieces;
}

template <size_t Arity>
Specs infer_same(Operands x, const Attributes& /*none*/) {
  expect_count(x, Arity);
  if (x.front() != x.back()) fail("expected equal operands, got {} and {}", x.front(), x.back());
  return {x[0]};
}

Tensors d_reshape(const Backward& b) { return {prim::reshape(b.gradients[0], b.inputs[0].shape())}; }

Tensors d_broadcast(const Backward& b) { return {prim::sum_to(b.gradients[0], b.inputs[0].shape())}; }

Tensors d_transpose(const Backward& b) {
  const Ints& axes = settings<attr::Axes>(b.attributes).axes;
  Ints inverse(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) inverse[axes[i]] = static_cast<int64_t>(i);
  return {prim::transpose(b.gradients[0], inverse)};
}

Tensors d_reverse(const Backward& b) { return {apply(Op::Reverse, {b.gradients[0]}, b.attributes)}; }

template <Op Inverse>
Tensors d_strided(const Backward& b) {
  attr::Strided where = settings<attr::Strided>(b.attributes);
  where.shape = b.inputs[0].shape();
  return {apply(Inverse, {b.gradients[0]}, where)};
}

Tensors d_concat(const Backward& b) { return ir::apply(primitive(Op::Split), b.gradients, b.attributes); }

Tensors d_split(const Backward& b) {
  Tensors pieces;
  for (size_t i = 0; i < b.outputs.size(); ++i) {
    pieces.push_back(b.gradients[i].defined() ? b.gradients[i] : prim::full(b.outputs[i].spec(), 0));
  }
  return {prim::concat(pieces, settings<attr::Pieces>(b.attributes).axis)};
}

Tensors d_tie(const Backward& b) { return {Tensor(), b.gradients[0]}; }

Tensors split_into_slices(std::span<const Tensor> x, const Attributes& attributes) {
  const auto& [axis, sizes] = settings<attr::Pieces>(attributes);
  Tensors pieces;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    pieces.push_back(prim::slice(x[0], axis, start, size));
    start += size;
  }
  return pieces;
}

}  // namespace

std::vector<Primitive> layout_primitives() {
  return {
      {Op::Constant, "constant", Fusion::Source, infer_constant},
      {Op::Iota, "iota", Fusion::Source, infer_iota},
      {Op::Reshape, "reshape", Fusion::View, infer_reshape, d_reshape},
      {Op::Broadcast, "broadcast", Fusion::View, infer_broadcast, d_broadcast},
      {Op::Transpose, "transpose", Fusion::View, infer_transpose, d_transpose},
      {Op::Reverse, "reverse", Fusion::View, infer_reverse, d_reverse},
      {Op::Slice, "slice", Fusion::View, infer_strided<false>, d_strided<Op::Pad>},
      {Op::Pad, "pad", Fusion::Placement, infer_strided<true>, d_strided<Op::Slice>},
      {Op::Concat, "concat", Fusion::Placement, infer_concat, d_concat},
      // A primitive for its gradient's sake: one concatenation, where slices would give a sum of pads.
      {Op::Split, "split", Fusion::View, infer_split, d_split, split_into_slices},
      {Op::StopGradient, "stop_gradient", Fusion::View, infer_same<1>},
      {Op::Tie, "tie", Fusion::View, infer_same<2>, d_tie},
  };
}

}  // namespace cornu::ir
