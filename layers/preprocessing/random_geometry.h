#pragma once
// Augmentations that move the pixels. A factor is {low, high}, or a number f, which stands for {-f, f}.

#include <cornu/layers/preprocessing/augmentation.h>

namespace cornu::layers {

struct RandomFlipOptions {
  CORNU_LAYER_OPTIONS((std::optional<int64_t>, seed, {}),
                      (std::string, data_format, "channels_last", rules::kDataFormat))
};

/// Mirrors half of the images. `mode` is "horizontal" (left and right), "vertical" or "horizontal_and_vertical", in
/// which, as in Keras, an image is mirrored both ways or not at all.
class RandomFlip : public Augmentation {
 public:
  using Options = RandomFlipOptions;
  explicit RandomFlip(std::string mode = "horizontal_and_vertical", const Options& options = {});
  static RandomFlip from_config(const Config& config);
  Config get_config() const override;

 protected:
  Change draw_change(const Shape& batch) const override;

 private:
  std::string mode_;
  RandomFlipOptions options_;
};

/// The arguments of `ops::image::affine_transform`.
#define CORNU_WARP_FIELDS_                                                                             \
  (std::string, fill_mode, "reflect", rules::one_of(R"("reflect", "wrap", "constant" or "nearest")")), \
      (std::string, interpolation, "bilinear", rules::one_of(R"("nearest" or "bilinear")")),           \
      (std::optional<int64_t>, seed, {}), (double, fill_value, 0.0),                                   \
      (std::string, data_format, "channels_last", rules::kDataFormat)

struct WarpOptions {
  CORNU_LAYER_OPTIONS(CORNU_WARP_FIELDS_)
};

/// An augmentation that reads each pixel at an affine function of its offset from the image's centre.
class RandomWarp : public Augmentation {
 protected:
  /// The offset (x, y) is read at (xx * x + xy * y + dx, yx * x + yy * y + dy). Each is a number, or has one an image.
  struct Affine {
    Tensor xx = 1.0;
    Tensor xy = 0.0;
    Tensor dx = 0.0;
    Tensor yx = 0.0;
    Tensor yy = 1.0;
    Tensor dy = 0.0;
  };

  RandomWarp(std::string_view owner, const WarpOptions& options);
  /// The config, with these factors.
  Config warp_config(std::initializer_list<Config::Entry> factors) const;
  virtual Affine draw_affine(const Shape& batch) const = 0;
  Change draw_change(const Shape& batch) const final;

 private:
  WarpOptions options_;
};

/// Shifts each image down and to the right by shares of its height and width.
class RandomTranslation : public RandomWarp {
 public:
  using Options = WarpOptions;
  RandomTranslation(const Numbers& height_factor, const Numbers& width_factor, const Options& options = {});
  static RandomTranslation from_config(const Config& config);
  Config get_config() const override;

 protected:
  Affine draw_affine(const Shape& batch) const override;

 private:
  Numbers height_factor_;
  Numbers width_factor_;
  Interval down_;
  Interval right_;
};

/// Turns each image counter-clockwise by a share of a full turn.
class RandomRotation : public RandomWarp {
 public:
  using Options = WarpOptions;
  explicit RandomRotation(const Numbers& factor, const Options& options = {});
  static RandomRotation from_config(const Config& config);
  Config get_config() const override;

 protected:
  Affine draw_affine(const Shape& batch) const override;

 private:
  Interval turns_;
};

/// Without a `width_factor`, the aspect ratio is kept.
struct RandomZoomOptions {
  CORNU_LAYER_OPTIONS((std::optional<Numbers>, width_factor, std::nullopt), CORNU_WARP_FIELDS_)
};

/// Shows a part of each image that is 1 + factor times its size, so a negative factor zooms in.
class RandomZoom : public RandomWarp {
 public:
  using Options = RandomZoomOptions;
  explicit RandomZoom(const Numbers& height_factor, const Options& options = {});
  static RandomZoom from_config(const Config& config);
  Config get_config() const override;

 protected:
  Affine draw_affine(const Shape& batch) const override;

 private:
  Numbers height_factor_;
  std::optional<Numbers> width_factor_;
  Interval height_;
  std::optional<Interval> width_;
};

}  // namespace cornu::layers
