#pragma once
// Rectifiers that let something through below zero.

#include <cornu/core/ops/axes.h>
#include <cornu/layers/layer.h>

namespace cornu::layers {

struct LeakyReLUOptions {
  CORNU_LAYER_OPTIONS((double, negative_slope, 0.3, rules::kNonNegative))
};

/// x, or `negative_slope * x` below zero.
class LeakyReLU : public Layer {
 public:
  using Options = LeakyReLUOptions;
  explicit LeakyReLU(const Options& options = {});
  static LeakyReLU from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
};

struct PReLUOptions {
  CORNU_LAYER_OPTIONS((Ref<Initializer>, alpha_initializer, "zeros"), (Ref<Regularizer>, alpha_regularizer, {}),
                      (Ref<Constraint>, alpha_constraint, {}), (Axes, shared_axes, {}, rules::kPositive))
};

/// The same with a trained slope for each element of a sample. Along `shared_axes` there is one for all.
class PReLU : public Layer {
 public:
  using Options = PReLUOptions;
  explicit PReLU(const Options& options = {});
  Config get_config() const override;

  /// Undefined before the build.
  const Variable& alpha() const { return alpha_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
  Variable alpha_;
};

struct ELUOptions {
  CORNU_LAYER_OPTIONS((double, alpha, 1.0, rules::kFinite))
};

/// x, or `alpha * (exp(x) - 1)` below zero.
class ELU : public Layer {
 public:
  using Options = ELUOptions;
  explicit ELU(const Options& options = {});
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
};

}  // namespace cornu::layers
