#pragma once
// Layers that drop parts of their input in training, and otherwise leave it as it is.

#include <cornu/layers/regularization/noise.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// Elements share their fate along the axes where `noise_shape` is 1; kUnknown there stands for the input's size.
struct DropoutOptions {
  CORNU_LAYER_OPTIONS((std::optional<Shape>, noise_shape, {}, rules::kPositive), (std::optional<int64_t>, seed, {}))
};

/// Zeroes each element with probability `rate`, and divides the others by 1 - rate.
class Dropout : public Noise {
 public:
  using Options = DropoutOptions;
  explicit Dropout(double rate, const Options& options = {});
  static Dropout from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor disturb(const Tensor& x, double rate, const random::Seed& seed) const override;

 private:
  DropoutOptions options_;
};

/// Dropout for `selu`: a dropped element takes that function's lowest value, and all are then scaled and shifted so
/// that a mean of 0 and a variance of 1 are kept.
class AlphaDropout : public Noise {
 public:
  using Options = DropoutOptions;
  explicit AlphaDropout(double rate, const Options& options = {});
  static AlphaDropout from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor disturb(const Tensor& x, double rate, const random::Seed& seed) const override;

 private:
  DropoutOptions options_;
};

struct SpatialDropoutOptions {
  CORNU_LAYER_OPTIONS((std::string, data_format, "channels_last", rules::kDataFormat),
                      (std::optional<int64_t>, seed, {}))
};

/// Dropout of whole channels of a sample.
template <int kRank, class OptionsType = SpatialDropoutOptions>
class SpatialDropout : public Noise {
 public:
  using Options = OptionsType;

  explicit SpatialDropout(double rate, const Options& options = {});
  static SpatialDropout from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor disturb(const Tensor& x, double rate, const random::Seed& seed) const override;

 private:
  Options options_;
};

extern template class SpatialDropout<1, SeedOptions>;
extern template class SpatialDropout<2>;
extern template class SpatialDropout<3>;
using SpatialDropout1D = SpatialDropout<1, SeedOptions>;
using SpatialDropout2D = SpatialDropout<2>;
using SpatialDropout3D = SpatialDropout<3>;

}  // namespace cornu::layers
