#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/rnn/cell_parts.h>

namespace cornu::detail {

DroppedProduct::DroppedProduct(const Tensor& kernel, const Shape& input, double rate, int64_t groups,
                               const random::Seed& seed)
    : kernels_(rate > 0 && groups > 1 ? ops::split(kernel, groups, -1) : Tensors{kernel}) {
  for (size_t i = 0; rate > 0 && i < kernels_.size(); ++i) {
    masks_.push_back(random::dropout(ops::ones(input, kernel.dtype()), rate, std::nullopt, seed));
  }
}

Tensor DroppedProduct::operator()(const Tensor& x) const {
  Tensors parts;
  for (size_t i = 0; i < kernels_.size(); ++i)
    parts.push_back(ops::matmul(masks_.empty() ? x : x * masks_[i], kernels_[i]));
  return parts.size() == 1 ? parts.front() : ops::concatenate(parts, -1);
}

}  // namespace cornu::detail
