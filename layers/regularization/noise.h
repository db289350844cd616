#pragma once
// Layers that disturb their input in training, and otherwise leave it as it is.

#include <cornu/layers/layer.h>

namespace cornu::layers {

/// What those layers share: one positional argument, the strength, of which 0 turns the noise off.
class Noise : public Layer {
 protected:
  /// `key` is the strength's name.
  Noise(std::string_view key, double strength, std::optional<int64_t> seed, const LayerOptions& options);
  /// The config but for the options.
  Config strength_config() const;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) final;
  virtual Tensor disturb(const Tensor& x, double strength, const random::Seed& seed) const = 0;

 private:
  std::string key_;
  double strength_;
  random::Seed seed_;
};

struct SeedOptions {
  CORNU_LAYER_OPTIONS((std::optional<int64_t>, seed, {}))
};

/// Adds normal noise of mean 0.
class GaussianNoise : public Noise {
 public:
  using Options = SeedOptions;
  explicit GaussianNoise(double stddev, const Options& options = {});
  static GaussianNoise from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor disturb(const Tensor& x, double stddev, const random::Seed& seed) const override;

 private:
  SeedOptions options_;
};

/// Multiplies by normal noise of mean 1 and variance rate / (1 - rate).
class GaussianDropout : public Noise {
 public:
  using Options = SeedOptions;
  explicit GaussianDropout(double rate, const Options& options = {});
  static GaussianDropout from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor disturb(const Tensor& x, double rate, const random::Seed& seed) const override;

 private:
  SeedOptions options_;
};

}  // namespace cornu::layers
