#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <algorithm>

namespace cornu::ops {
namespace {

void require_block_rank(const Tensor& inputs, const Tensors& starts, int64_t block_rank) {
  if (std::ssize(starts) == inputs.rank() && block_rank == inputs.rank()) return;
  fail("expected a start and a size for each axis of shape {}, got {} and {}", inputs.shape(), starts.size(),
       block_rank);
}

/// The start as int64, behind a check that `size` places from it lie within `length`.
Tensor checked_start(std::string_view op, const Tensor& start, int64_t size, int64_t length) {
  if (start.rank() != 0 || !is_integer(start.dtype())) fail("a start must be an integer scalar, got {}", start.spec());
  if (size < 0 || size > length) fail("a block of size {} does not fit an axis of size {}", size, length);
  const std::string message = strformat("a block of size {} at {{}} does not fit an axis of size {}", size, length);
  Tensor first = convert(start, DType::Int64);
  if (!start.is_literal()) {
    check((first >= 0) & (first <= length - size), first, strformat("{}: {}", op, message));
  } else if (const auto number = start.item<int64_t>(); number < 0 || number > length - size) {
    fail(message, number);
  }
  return first;
}

Tensor lower_slice(const Tensor& inputs, const Tensors& starts, const Ints& shape) {
  require_block_rank(inputs, starts, std::ssize(shape));
  Tensor block = inputs;
  for (int64_t axis = 0; axis < inputs.rank(); ++axis) {
    const Tensor& start = starts[axis];
    const int64_t length = inputs.dim(axis);
    const bool to_end = shape[axis] == -1 && start.is_literal();
    const int64_t size = to_end ? length - std::clamp<int64_t>(start.item<int64_t>(), 0, length) : shape[axis];
    const Tensor first = checked_start("slice", start, size, length);
    block = start.is_literal() ? prim::slice(block, axis, start.item<int64_t>(), size)
                               : gather_axis(block, first + positions(size, 0, 1), axis);
  }
  return block;
}

Tensor lower_slice_update(const Tensor& inputs, const Tensors& starts, const Tensor& updates) {
  require_block_rank(inputs, starts, updates.rank());
  Tensor placed = convert(updates, inputs.dtype());
  Tensor inside = true;
  for (int64_t axis = 0; axis < inputs.rank(); ++axis) {
    const int64_t length = inputs.dim(axis);
    const Tensor first = checked_start("slice_update", starts[axis], updates.dim(axis), length);
    if (updates.dim(axis) == length) continue;
    const Tensor place = positions(length, axis, inputs.rank()) - first;
    placed = gather_axis(placed, ravel(place), axis);
    inside = inside & (place >= 0) & (place < updates.dim(axis));
  }
  return prim::select(inside, placed, inputs);
}

/// The result has the inputs' shape whatever the size of the updates, so an empty block can stand for an unknown one.
void fill_slice_update(std::span<Shape> operands, const Config& /*values*/) {
  if (operands.size() < 2) return;
  Shape& updates = operands.back();
  for (int64_t axis = 0; axis < updates.rank(); ++axis) {
    if (updates[axis] == kUnknown) updates = updates.with(axis, 0);
  }
}

const Op kSlice{{"core", "Slice", "slice"}, {"inputs", "start_indices", "shape"}, lower_slice};
const Op kSliceUpdate{{"core", "SliceUpdate", "slice_update"},
                      {"inputs", "start_indices", "updates"},
                      lower_slice_update,
                      {.fill = fill_slice_update}};

}  // namespace

Tensor slice(const Tensor& inputs, const Tensors& start_indices, const Ints& shape) {
  return kSlice(inputs, start_indices, shape);
}
Tensor slice_update(const Tensor& inputs, const Tensors& start_indices, const Tensor& updates) {
  return kSliceUpdate(inputs, start_indices, updates);
}

}  // namespace cornu::ops
