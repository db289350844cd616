#pragma once
// Augmentations that change the pixels' values, and leave them in `value_range`.

#include <cornu/layers/preprocessing/augmentation.h>

namespace cornu::layers {

struct RandomColorOptions {
  CORNU_LAYER_OPTIONS((Numbers, value_range, (Numbers{0.0, 255.0})),  //
                      (std::optional<int64_t>, seed, {}),
                      (std::string, data_format, "channels_last", rules::kDataFormat))
};

/// What those augmentations share.
class RandomColor : public Augmentation {
 public:
  Config get_config() const override;

 protected:
  RandomColor(std::string_view owner, Interval factor, const RandomColorOptions& options);
  Interval factor() const { return factor_; }
  Interval value_range() const { return value_range_; }
  /// `shade` on images, with the result clipped. Masks stay as they are.
  Change clipped(std::function<Tensor(const Tensor&)> shade) const;

 private:
  Interval factor_;
  Interval value_range_;
  RandomColorOptions options_;
};

/// Adds a share of the width of `value_range` to each image, drawn from `factor`: {low, high}, or f for {-f, f}.
class RandomBrightness : public RandomColor {
 public:
  using Options = RandomColorOptions;
  explicit RandomBrightness(const Numbers& factor, const Options& options = {});
  static RandomBrightness from_config(const Config& config);

 protected:
  Change draw_change(const Shape& batch) const override;
};

/// Multiplies the distances from each channel's mean by a number from [1 - a, 1 + b], where `factor` is {a, b}. As in
/// Keras, the pair is sorted first, and a number f stands for {0, f}, which only raises the contrast.
class RandomContrast : public RandomColor {
 public:
  using Options = RandomColorOptions;
  explicit RandomContrast(const Numbers& factor, const Options& options = {});
  static RandomContrast from_config(const Config& config);

 protected:
  Change draw_change(const Shape& batch) const override;

 private:
  static Interval contrast_factor(const Numbers& factor);
};

}  // namespace cornu::layers
