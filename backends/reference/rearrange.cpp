// The primitives that move elements. Each works out a list of positions, and copies or adds along it.

#include <cornu/backends/reference/kernels.h>

#include <algorithm>

namespace cornu::reference {
namespace {

/// Where each element of the small array stands in the large one.
Ints strided_positions(const Shape& small, const Shape& large, const Ints& start, const Ints& step) {
  Ints strides = dense_strides(large);
  int64_t first = 0;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    first += start[axis] * strides[axis];
    strides[axis] *= step[axis];
  }
  return positions(small, strides, first);
}

void place(const Array& small, const Ints& start, const Ints& step, const Array& large) {
  const size_t bytes = size_of(small.spec.dtype);
  const std::byte* source = small.buffer.data();
  for (const int64_t position : strided_positions(small.spec.shape, large.spec.shape, start, step)) {
    std::copy_n(source, bytes, large.at(position));
    source += bytes;
  }
}

/// For indices[B, K] into `rows` rows of each batch, the rows counted over all batches.
Ints indexed_rows(const Array& indices, int64_t rows) {
  Ints result = widen<int64_t>(indices);
  const int64_t per_batch = indices.dim(1);
  for (int64_t i = 0; i < std::ssize(result); ++i) {
    result[i] = result[i] >= 0 && result[i] < rows ? (i / per_batch * rows) + result[i] : kNowhere;
  }
  return result;
}

}  // namespace

Array broadcast(const Array& x, const Shape& shape) {
  if (x.spec.shape == shape) return x;
  return take(x, broadcast_positions(x.spec.shape, shape), 1, {shape, x.spec.dtype});
}

Array transpose(const Array& x, const Ints& axes, const TensorSpec& result) {
  const Ints dense = dense_strides(x.spec.shape);
  Ints strides;
  for (const int64_t axis : axes) strides.push_back(dense[axis]);
  return take(x, positions(result.shape, strides), 1, result);
}

Array reverse(const Array& x, const Ints& axes) {
  Ints start(x.spec.shape.rank(), 0);
  Ints step(x.spec.shape.rank(), 1);
  for (const int64_t axis : axes) {
    start[axis] = x.dim(axis) - 1;
    step[axis] = -1;
  }
  return take(x, strided_positions(x.spec.shape, x.spec.shape, start, step), 1, x.spec);
}

Array slice(const Array& x, const ir::attr::Strided& where, const TensorSpec& result) {
  return take(x, strided_positions(result.shape, x.spec.shape, where.start, where.step), 1, result);
}

Array pad(const Array& x, const ir::attr::Strided& where, const TensorSpec& result) {
  Array padded = zeros(result);
  place(x, where.start, where.step, padded);
  return padded;
}

Array concat(const Arrays& pieces, int64_t axis, const TensorSpec& result) {
  Array whole = zeros(result);
  Ints start(result.shape.rank(), 0);
  const Ints step(result.shape.rank(), 1);
  for (const Array& piece : pieces) {
    place(piece, start, step, whole);
    start[axis] += piece.dim(axis);
  }
  return whole;
}

Array gather(const Array& x, const Array& indices, const TensorSpec& result) {
  return take(x, indexed_rows(indices, x.dim(1)), x.dim(2), result);
}

Array scatter_add(const Array& updates, const Array& indices, const TensorSpec& result) {
  return add_at(updates, indexed_rows(indices, result.shape[1]), updates.dim(2), result);
}

}  // namespace cornu::reference
