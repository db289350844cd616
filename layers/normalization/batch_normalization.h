#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

/// The limits of batch renormalization's corrections: r in [rmin, rmax], and d in [-dmax, dmax].
struct RenormClipping {
  CORNU_OPTIONS((std::optional<double>, rmax, std::nullopt), (std::optional<double>, rmin, std::nullopt),
                (std::optional<double>, dmax, std::nullopt, rules::kNonNegative))
};

}  // namespace cornu::layers

/// A dict of the limits that are given.
template <>
struct cornu::ConfigTraits<cornu::layers::RenormClipping> {
  static Config write(const layers::RenormClipping& limits);
  static layers::RenormClipping read(const Config& config);
};

namespace cornu::layers {

struct BatchNormalizationOptions {
  CORNU_LAYER_OPTIONS((int64_t, axis, -1),                                      //
                      (double, momentum, 0.99, rules::kUnitInterval),           //
                      (double, epsilon, 1e-3, rules::kNonNegative),             //
                      (bool, center, true),                                     //
                      (bool, scale, true),                                      //
                      (Ref<Initializer>, beta_initializer, "zeros"),            //
                      (Ref<Initializer>, gamma_initializer, "ones"),            //
                      (Ref<Initializer>, moving_mean_initializer, "zeros"),     //
                      (Ref<Initializer>, moving_variance_initializer, "ones"),  //
                      (Ref<Regularizer>, beta_regularizer, {}),                 //
                      (Ref<Regularizer>, gamma_regularizer, {}),                //
                      (Ref<Constraint>, beta_constraint, {}),                   //
                      (Ref<Constraint>, gamma_constraint, {}),                  //
                      (bool, renorm, false),                                    //
                      (std::optional<RenormClipping>, renorm_clipping, std::nullopt),
                      (double, renorm_momentum, 0.99, rules::kUnitInterval),  //
                      (bool, synchronized, false))
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta` for each feature along `axis`. In training the statistics are
/// those of the batch's unmasked steps, and the moving ones follow them. Otherwise, or if the layer is frozen, the
/// moving ones are used. Under a DataParallel, each rank uses its own share's, unless `synchronized`, a mask or
/// `renorm` is given.
class BatchNormalization : public Layer {
 public:
  using Options = BatchNormalizationOptions;
  explicit BatchNormalization(const Options& options = {});
  Config get_config() const override;

  /// Each is undefined before the build; `gamma` also without `scale`, and `beta` without `center`.
  const Variable& gamma() const { return gamma_; }
  const Variable& beta() const { return beta_; }
  const Variable& moving_mean() const { return moving_mean_; }
  const Variable& moving_variance() const { return moving_variance_; }

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Tensor renormalized(const Tensor& x, const Tensor& mean, const Tensor& variance) const;

  Options options_;
  Variable gamma_;
  Variable beta_;
  Variable moving_mean_;
  Variable moving_variance_;
  Variable moving_stddev_;
  Variable renorm_mean_;
  Variable renorm_stddev_;
};

}  // namespace cornu::layers
