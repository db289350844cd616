#pragma once

#include <cornu/core/ops/axes.h>
#include <cornu/layers/numbers.h>
#include <cornu/layers/preprocessing/adaptable.h>

namespace cornu::layers {

/// Each position along `axis` has its own statistics; with `std::nullopt`, all share one pair. `mean` and `variance`
/// are given together, and broadcast to the sizes of those axes.
struct NormalizationOptions {
  CORNU_LAYER_OPTIONS((Axes, axis, -1),                                                       //
                      (std::optional<Numbers>, mean, std::nullopt),                           //
                      (std::optional<Numbers>, variance, std::nullopt, rules::kNonNegative),  //
                      (bool, invert, false))
};

/// `(x - mean) / sqrt(variance)`, or its inverse, with statistics that are given or that `adapt` finds. Until then they
/// are 0 and 1.
class Normalization : public Adaptable {
 public:
  using Options = NormalizationOptions;
  explicit Normalization(const Options& options = {});
  Config get_config() const override;

  /// The statistics, in the shape of the axes. An error before the build.
  Tensor mean() const;
  Tensor variance() const;

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  void learn_from(NextBatch next) override;

 private:
  Tensor statistic(const std::optional<Numbers>& given, const Variable& adapted) const;

  Options options_;
  /// The sizes of the axes, in their order in the input.
  Shape sizes_;
  Variable mean_;
  Variable variance_;
};

}  // namespace cornu::layers
