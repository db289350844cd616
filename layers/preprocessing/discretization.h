#pragma once

#include <cornu/layers/preprocessing/adaptable.h>

namespace cornu::layers {

/// Give either `bin_boundaries`, in ascending order, or `num_bins`, for `adapt`. `epsilon` is the error that it may
/// make in a boundary's rank, as a share of the data.
struct DiscretizationOptions {
  CORNU_LAYER_OPTIONS((std::optional<std::vector<double>>, bin_boundaries, std::nullopt),
                      (std::optional<int64_t>, num_bins, std::nullopt, rules::kPositive),
                      (double, epsilon, 0.01, rules::kPositive),
                      (std::string, output_mode, "int", rules::one_of(R"("int", "one_hot", "multi_hot" or "count")")))
};

/// The number of each value's bin, as int32 or encoded as by CategoryEncoding. A boundary belongs to the bin above it,
/// and NaN to the last. `adapt` puts the boundaries at the data's quantiles.
class Discretization : public Adaptable {
 public:
  using Options = DiscretizationOptions;
  explicit Discretization(const Options& options);
  static Discretization from_config(const Config& config);
  Config get_config() const override;

  /// None until they are given or adapted.
  const std::optional<std::vector<double>>& bin_boundaries() const { return options_.bin_boundaries; }

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  SpecTree compute_output_spec(const SpecTree& inputs) const override;
  void learn_from(NextBatch next) override;

 private:
  void set_boundaries(std::vector<double> boundaries);
  Tensor encoded(const Tensor& bins) const;

  Options options_;
  /// Keras saves the boundaries in the config, so this is no weight. As a variable it is never stale in a program.
  Variable boundaries_;
};

}  // namespace cornu::layers
