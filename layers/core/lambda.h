#pragma once

#include <cornu/layers/layer.h>

#include <functional>

namespace cornu {

/// What a Lambda layer computes: a function of its inputs, as a Tensor or a TensorTree. With a second parameter it also
/// gets the call's options, which hold `training`, `mask` and, as `settings`, the layer's `arguments`.
class LambdaFunction {
 public:
  template <class F>
    requires std::is_invocable_r_v<TensorTree, F&, const TensorTree&, const CallOptions&> &&
             (!std::is_same_v<F, LambdaFunction>)
  LambdaFunction(F function) : function_(std::move(function)) {}
  template <class F>
    requires std::is_invocable_r_v<TensorTree, F&, const TensorTree&> &&
             (!std::is_invocable_v<F&, const TensorTree&, const CallOptions&>)
  LambdaFunction(F function)
      : function_([function = std::move(function)](const TensorTree& inputs, const CallOptions&) mutable -> TensorTree {
          return function(inputs);
        }) {}

  TensorTree operator()(const TensorTree& inputs, const CallOptions& options) const {
    return function_(inputs, options);
  }

 private:
  std::function<TensorTree(const TensorTree&, const CallOptions&)> function_;
};

/// Gives the masks of a Lambda layer's outputs from its inputs and their masks.
using MaskFunction = std::function<TensorTree(const TensorTree& inputs, const TensorTree& mask)>;

/// Lets a saved Lambda layer of this name be loaded. The Python code in a file is never run.
void register_lambda(std::string layer_name, LambdaFunction function, MaskFunction mask = nullptr);

namespace layers {

struct LambdaOptions {
  /// Without one, the outputs have no masks.
  MaskFunction mask = nullptr;
  CORNU_LAYER_OPTIONS((Config, arguments, Config::dict()))
};

/// A function as a layer: `Lambda([](const Tensor& x) { return x * 2; }, {.name = "twice"})`. Its output shapes are
/// found by tracing it. A file holds only the layer's name in place of the function: see `register_lambda`.
class Lambda : public Layer {
 public:
  using Options = LambdaOptions;
  explicit Lambda(LambdaFunction function, const Options& options = {});
  static Lambda from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  LambdaFunction function_;
  LambdaOptions options_;
};

}  // namespace layers
}  // namespace cornu
