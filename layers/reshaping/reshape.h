#pragma once
// Layers that rearrange each sample. Their arguments leave out the batch axis.

#include <cornu/layers/layer.h>

namespace cornu::layers {

/// Gives each sample a new shape, of which one size may be -1 to have it worked out.
class Reshape : public Layer {
 public:
  explicit Reshape(Ints target_shape, const LayerOptions& options = {});
  /// `Reshape({3, -1})`.
  explicit Reshape(std::initializer_list<int64_t> target_shape, const LayerOptions& options = {})
      : Reshape(Ints(target_shape), options) {}
  static Reshape from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  SpecTree compute_output_spec(const SpecTree& inputs) const override;

 private:
  Shape output_shape(const Shape& input) const;

  Ints target_shape_;
};

/// Puts the axes in a new order. They count from 1: `Permute({2, 1})` transposes each sample.
class Permute : public Layer {
 public:
  explicit Permute(Ints dims, const LayerOptions& options = {});
  explicit Permute(std::initializer_list<int64_t> dims, const LayerOptions& options = {})
      : Permute(Ints(dims), options) {}
  static Permute from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Ints dims_;
};

/// Turns (batch, features) into (batch, n, features).
class RepeatVector : public Layer {
 public:
  explicit RepeatVector(int64_t n, const LayerOptions& options = {});
  static RepeatVector from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  int64_t n_;
};

}  // namespace cornu::layers
