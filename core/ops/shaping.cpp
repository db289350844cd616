#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <algorithm>

namespace cornu::ops {
namespace {

/// `newshape` with its -1 worked out, or left unknown if `shape` is.
Shape reshaped(const Shape& shape, const Sizes& newshape) {
  Ints dims = newshape.values();
  const auto open = std::ranges::find(dims, -1);
  int64_t given = 1;
  for (auto size = dims.begin(); size != dims.end(); ++size) {
    if (size == open) continue;
    if (*size < 0) fail("only one size can be -1, and none below that; got ({})", join(dims));
    given = multiply_sizes(given, *size);
  }
  int64_t known = 1;
  for (const int64_t size : shape) known = multiply_sizes(known, size == kUnknown ? 1 : size);

  bool fits = false;
  if (open == dims.end()) {
    fits = shape.is_known() || known == 0 ? given == known : given % known == 0;
  } else {
    fits = given != 0 && (!shape.is_known() || known % given == 0);
  }
  if (!fits) fail("can't give shape {} the shape ({})", shape, join(dims));
  if (open != dims.end() && shape.is_known()) *open = known / given;
  return dims;
}

Tensor lower_reshape(const Tensor& x, const Sizes& newshape) { return prim::reshape(x, reshaped(x.shape(), newshape)); }

std::vector<TensorSpec> infer_reshape(const TensorSpec& x, const Config& values) {
  return {{reshaped(x.shape, read_config<Sizes>(values["newshape"])), x.dtype}};
}

Tensor lower_transpose(const Tensor& x, const Axes& axes) {
  Ints order = axes.resolve(x.rank());
  if (axes.is_none()) std::ranges::reverse(order);
  if (std::ssize(order) != x.rank())
    fail("expected an order of all axes of shape {}, got ({})", x.shape(), join(order));
  return prim::transpose(x, order);
}

Tensor lower_swapaxes(const Tensor& x, int64_t axis1, int64_t axis2) {
  Ints order = Axes().resolve(x.rank());
  std::swap(order[normalize_axis(axis1, x.rank())], order[normalize_axis(axis2, x.rank())]);
  return prim::transpose(x, order);
}

Tensor lower_moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const Ints from = source.resolve(x.rank());
  const Ints to = destination.resolve(x.rank());
  if (from.size() != to.size()) fail("source has {} axes, but destination has {}", from.size(), to.size());
  const Shape others = drop_axes(Axes().resolve(x.rank()), source.sorted(x.rank()));
  auto next = others.begin();
  Ints order;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto moved = std::ranges::find(to, axis);
    order.push_back(moved != to.end() ? from[moved - to.begin()] : *next++);
  }
  return prim::transpose(x, order);
}

Tensor lower_expand_dims(const Tensor& x, const Axes& axis) {
  if (axis.is_none()) fail("needs an axis");
  Shape shape = x.shape();
  for (const int64_t at : axis.sorted(x.rank() + std::ssize(axis.values()))) shape = insert_axis(shape, at, 1);
  return prim::reshape(x, shape);
}

Tensor lower_squeeze(const Tensor& x, const Axes& axis) {
  Ints axes = axis.sorted(x.rank());
  if (axis.is_none()) std::erase_if(axes, [&](int64_t at) { return x.dim(at) != 1; });
  for (const int64_t at : axes) {
    if (x.dim(at) != 1) fail("axis {} of shape {} does not have size 1", at, x.shape());
  }
  return prim::reshape(x, drop_axes(x.shape(), axes));
}

void fill_squeeze(std::span<Shape> operands, const Config& values) {
  const auto axes = read_config<Axes>(values["axis"]);
  Shape one{1};
  for (const int64_t axis : axes.values()) unify(operands[0], axis, one, 0);
}

Tensor lower_broadcast_to(const Tensor& x, const Shape& shape) {
  if (!shape.is_known()) fail("expected a shape without unknown sizes, got {}", shape);
  require_broadcast("x", x.shape(), shape);
  return prim::broadcast(x, shape);
}

Tensor lower_flip(const Tensor& x, const Axes& axis) {
  const Ints axes = axis.sorted(x.rank());
  return axes.empty() ? x : ir::apply(ir::Op::Reverse, {x}, ir::attr::Axes{axes});
}

Tensor lower_ravel(const Tensor& x) { return prim::reshape(x, {x.numel()}); }

Tensor lower_roll(const Tensor& x, const Sizes& shift, const Axes& axis) {
  if (axis.is_none()) return prim::reshape(lower_roll(lower_ravel(x), shift, 0), x.shape());
  const Ints& shifts = shift.values();
  const Ints& axes = axis.values();
  if (shifts.empty() || axes.empty() || (shifts.size() != axes.size() && shifts.size() != 1 && axes.size() != 1)) {
    fail("expected a shift for each axis, got ({}) for ({})", join(shifts), join(axes));
  }
  Tensor rolled = x;
  for (size_t i = 0; i < std::max(shifts.size(), axes.size()); ++i) {
    const int64_t at = normalize_axis(axes[i % axes.size()], x.rank());
    const int64_t length = x.dim(at);
    if (length == 0) continue;
    const int64_t tail = ((shifts[i % shifts.size()] % length) + length) % length;
    rolled = prim::concat(
        Tensors{prim::slice(rolled, at, length - tail, tail), prim::slice(rolled, at, 0, length - tail)}, at);
  }
  return rolled;
}

Tensor lower_rot90(const Tensor& x, int64_t k, const Axes& axes) {
  if (axes.values().size() != 2) fail("expected two axes, got {}", write_config(axes));
  const Ints plane = axes.resolve(x.rank());
  const int64_t turns = ((k % 4) + 4) % 4;
  if (turns % 2 == 0) return turns == 0 ? x : lower_flip(x, axes);
  return lower_swapaxes(lower_flip(x, plane[turns == 1 ? 1 : 0]), plane[0], plane[1]);
}

Tensor lower_fliplr(const Tensor& x) { return lower_flip(x, 1); }
Tensor lower_flipud(const Tensor& x) { return lower_flip(x, 0); }

const Op kReshape{{"numpy", "Reshape", "reshape"}, {"x", "newshape"}, lower_reshape, {.infer = infer_reshape}};
const Op kTranspose{{"numpy", "Transpose", "transpose"}, {"x", "axes"}, lower_transpose};
const Op kSwapaxes{{"numpy", "Swapaxes", "swapaxes"}, {"x", "axis1", "axis2"}, lower_swapaxes};
const Op kMoveaxis{{"numpy", "Moveaxis", "moveaxis"}, {"x", "source", "destination"}, lower_moveaxis};
const Op kExpandDims{{"numpy", "ExpandDims", "expand_dims"}, {"x", "axis"}, lower_expand_dims};
const Op kSqueeze{{"numpy", "Squeeze", "squeeze"}, {"x", "axis"}, lower_squeeze, {.fill = fill_squeeze}};
const Op kBroadcastTo{
    {"numpy", "BroadcastTo", "broadcast_to"}, {"x", "shape"}, lower_broadcast_to, {.fill = fill_from_shape}};
const Op kFlip{{"numpy", "Flip", "flip"}, {"x", "axis"}, lower_flip};
const UnaryOp kRavel = unary_op({"numpy", "Ravel", "ravel"}, lower_ravel);
const Op kRoll{{"numpy", "Roll", "roll"}, {"x", "shift", "axis"}, lower_roll};
const Op kRot90{{"numpy", "Rot90", "rot90"}, {"array", "k", "axes"}, lower_rot90};
const UnaryOp kFliplr = unary_op({"numpy", "Fliplr", "fliplr"}, lower_fliplr);
const UnaryOp kFlipud = unary_op({"numpy", "Flipud", "flipud"}, lower_flipud);

}  // namespace

Tensor reshape(const Tensor& x, const Shape& newshape) { return kReshape(x, newshape.dims()); }
Tensor transpose(const Tensor& x, const Axes& axes) { return kTranspose(x, axes); }
Tensor swapaxes(const Tensor& x, int64_t axis1, int64_t axis2) { return kSwapaxes(x, axis1, axis2); }
Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  return kMoveaxis(x, source, destination);
}
Tensor expand_dims(const Tensor& x, const Axes& axis) { return kExpandDims(x, axis); }
Tensor squeeze(const Tensor& x, const Axes& axis) { return kSqueeze(x, axis); }
Tensor broadcast_to(const Tensor& x, const Shape& shape) { return kBroadcastTo(x, shape); }
Tensor flip(const Tensor& x, const Axes& axis) { return kFlip(x, axis); }
Tensor ravel(const Tensor& x) { return kRavel(x); }
Tensor roll(const Tensor& x, const Sizes& shift, const Axes& axis) { return kRoll(x, shift, axis); }
Tensor rot90(const Tensor& array, int64_t k, const Axes& axes) { return kRot90(array, k, axes); }
Tensor fliplr(const Tensor& x) { return kFliplr(x); }
Tensor flipud(const Tensor& x) { return kFlipud(x); }

}  // namespace cornu::ops
