#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/rnn/cell_parts.h>

namespace cornu::detail {

DroppedProduct::DroppedProduct(const Tensor& kernel, const Shape& input, double rate, int64_t groups,
                               const random::Seed& seed, Product product)
    : kernels_(rate > 0 && groups > 1 ? ops::split(kernel, groups, -1) : Tensors{kernel}),
      product_(product ? std::move(product) : ops::matmul) {
  for (size_t i = 0; rate > 0 && i < kernels_.size(); ++i) {
    masks_.push_back(random::dropout(ops::ones(input, kernel.dtype()), rate, std::nullopt, seed));
  }
}

Tensor DroppedProduct::operator()(const Tensor& x) const {
  Tensors parts;
  for (size_t i = 0; i < kernels_.size(); ++i)
    parts.push_back(product_(masks_.empty() ? x : x * masks_[i], kernels_[i]));
  return parts.size() == 1 ? parts.front() : ops::concatenate(parts, -1);
}

Tensor with_bias(const Tensor& x, const Tensor& bias) { return bias.defined() ? x + bias : x; }

Tensors lstm_states(const Tensor& sum, const Tensor& c, const ActivationFunction& activation,
                    const ActivationFunction& gate) {
  const Tensors z = ops::split(sum, 4, -1);
  const Tensor next = gate(z[1]) * c + gate(z[0]) * activation(z[2]);
  return {gate(z[3]) * activation(next), next};
}

}  // namespace cornu::detail
