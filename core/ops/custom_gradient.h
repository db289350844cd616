#pragma once

#include <cornu/core/tensor.h>

#include <functional>

namespace cornu::ops {

/// A function of tensors with a gradient of your own. `custom_gradient` makes one.
class CustomGradient {
 public:
  using Function = std::function<Tensor(const Tensors& inputs)>;
  /// Returns a gradient for each input, of its shape and type; an undefined one is zero.
  using Gradient = std::function<Tensors(const Tensor& upstream, const Tensor& output, const Tensors& inputs)>;

  CustomGradient(Function function, Gradient gradient);

  template <std::convertible_to<Tensor>... Inputs>
  Tensor operator()(const Inputs&... inputs) const {
    return (*this)(Tensors{Tensor(inputs)...});
  }
  Tensor operator()(const Tensors& inputs) const;

 private:
  Function function_;
  std::shared_ptr<const Gradient> gradient_;
};

/// `function`, with `gradient` as its derivative with respect to its inputs. Higher derivatives are those of
/// `gradient`. Both see values in eager mode, and are traced otherwise. What `function` captures, such as a layer's
/// weights, keeps its usual gradient, for which the inputs count as constants. `gradient` runs later, so it should
/// capture by value.
inline CustomGradient custom_gradient(CustomGradient::Function function, CustomGradient::Gradient gradient) {
  return {std::move(function), std::move(gradient)};
}

/// The same for one input.
CustomGradient custom_gradient(
    std::function<Tensor(const Tensor& x)> function,
    std::function<Tensor(const Tensor& upstream, const Tensor& output, const Tensor& x)> gradient);

}  // namespace cornu::ops
