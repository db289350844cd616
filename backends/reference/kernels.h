#pragma once
// The primitives, computed as core/ir/primitive.h specifies them. `result` is the spec of the node's first result.

#include <cornu/backends/reference/array.h>
#include <cornu/core/ir/primitive.h>

namespace cornu::reference {

/// Any primitive of the elementwise class.
Array elementwise(ir::Op op, const Arrays& operands, const TensorSpec& result);

Array broadcast(const Array& x, const Shape& shape);
Array transpose(const Array& x, const Ints& axes, const TensorSpec& result);
Array reverse(const Array& x, const Ints& axes);
Array slice(const Array& x, const ir::attr::Strided& where, const TensorSpec& result);
Array pad(const Array& x, const ir::attr::Strided& where, const TensorSpec& result);
Array concat(const Arrays& pieces, int64_t axis, const TensorSpec& result);
Array gather(const Array& x, const Array& indices, const TensorSpec& result);
Array scatter_add(const Array& updates, const Array& indices, const TensorSpec& result);

/// One of the four reductions, over the axes along which the result would be broadcast to `x`.
Array reduce(ir::Op op, const Array& x, const TensorSpec& result);
/// ArgMax or ArgMin.
Array arg_extreme(ir::Op op, const Array& x, const TensorSpec& result);
Array arg_sort(const Array& x, const TensorSpec& result);

Array matmul(const Array& a, const Array& b, ir::attr::MatMul swaps, const TensorSpec& result);

Array conv(const Array& x, const Array& kernel, const ir::attr::Window& window, const TensorSpec& result);
Array conv_input_grad(const Array& dy, const Array& kernel, const ir::attr::Window& window, const TensorSpec& result);
Array conv_kernel_grad(const Array& x, const Array& dy, const ir::attr::Window& window, const TensorSpec& result);
Array patches(const Array& x, const ir::attr::Window& window, const TensorSpec& result);
Array fold(const Array& patches, const ir::attr::Window& window, const TensorSpec& result);
Arrays max_pool(const Array& x, const ir::attr::Window& window, const TensorSpec& result);
Array unpool(const Array& dy, const Array& taps, const ir::attr::Window& window, const TensorSpec& result);
Array pool_select(const Array& x, const Array& taps, const ir::attr::Window& window, const TensorSpec& result);

}  // namespace cornu::reference
