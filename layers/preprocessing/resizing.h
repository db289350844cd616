#pragma once
// Layers that bring images to a given height and width.

#include <cornu/layers/preprocessing/image_layer.h>

namespace cornu::layers {

/// What those layers share.
class FixedSizeImages : public ImageLayer {
 protected:
  FixedSizeImages(std::string_view owner, int64_t height, int64_t width, const std::string& data_format,
                  const LayerOptions& options);
  int64_t height() const { return height_; }
  int64_t width() const { return width_; }
  /// The config but for the options.
  Config size_config() const;
  /// Whether a batch, channels last, is at least that large.
  bool fits_in(const Shape& batch) const { return batch[1] >= height_ && batch[2] >= width_; }
  /// Takes the largest centred part with the right aspect ratio, and resizes that.
  Change cropped_and_resized() const;

 private:
  int64_t height_;
  int64_t width_;
};

/// The arguments of `ops::image::resize`.
struct ResizingOptions {
  CORNU_LAYER_OPTIONS((std::string, interpolation, "bilinear", rules::kInterpolation),       //
                      (bool, crop_to_aspect_ratio, false),                                   //
                      (bool, pad_to_aspect_ratio, false),                                    //
                      (std::string, fill_mode, "constant", rules::one_of(R"("constant")")),  //
                      (double, fill_value, 0.0),                                             //
                      (bool, antialias, false),                                              //
                      (std::string, data_format, "channels_last", rules::kDataFormat))
};

/// Resizes images. Integers keep their type.
class Resizing : public FixedSizeImages {
 public:
  using Options = ResizingOptions;
  Resizing(int64_t height, int64_t width, const Options& options = {});
  static Resizing from_config(const Config& config);
  Config get_config() const override;

 protected:
  Change choose_change(const Shape& batch, bool training) const override;
  DType image_dtype(DType given) const override { return given; }

 private:
  ResizingOptions options_;
};

/// Cuts out the middle of each image. One that is too small is cropped to the aspect ratio, and resized.
class CenterCrop : public FixedSizeImages {
 public:
  using Options = DataFormatOptions;
  CenterCrop(int64_t height, int64_t width, const Options& options = {});
  static CenterCrop from_config(const Config& config);
  Config get_config() const override;

 protected:
  Change choose_change(const Shape& batch, bool training) const override;

 private:
  DataFormatOptions options_;
};

struct RandomCropOptions {
  CORNU_LAYER_OPTIONS((std::optional<int64_t>, seed, {}),
                      (std::string, data_format, "channels_last", rules::kDataFormat))
};

/// In training, cuts the same random part out of all images of a batch; those that are too small fare as in CenterCrop.
/// Otherwise, as in Keras, images keep their size.
class RandomCrop : public FixedSizeImages {
 public:
  using Options = RandomCropOptions;
  RandomCrop(int64_t height, int64_t width, const Options& options = {});
  static RandomCrop from_config(const Config& config);
  Config get_config() const override;

 protected:
  Change choose_change(const Shape& batch, bool training) const override;

 private:
  RandomCropOptions options_;
  random::SeedGenerator generator_;
};

}  // namespace cornu::layers
