#pragma once

#include <cornu/layers/layer.h>
#include <cornu/layers/window.h>

#include <functional>

namespace cornu::layers {

/// A layer that changes images. It takes a batch of them, a single one, or a dict of "images" with, if wanted,
/// "segmentation_masks", which are moved as the images are, and other entries such as "labels", which pass through.
/// As in Keras, it is in training unless the call, or one around it, says otherwise.
class ImageLayer : public Layer {
 protected:
  /// What a tensor holds. The pixels of masks are classes, so they are never mixed, shaded or cast.
  enum class Content : uint8_t { Images, Masks };
  /// A change to a batch whose channels are last. An empty one changes nothing.
  using Change = std::function<Tensor(const Tensor& batch, Content content)>;

  ImageLayer(const std::string& data_format, const LayerOptions& options);
  /// The change for one call on a batch of that shape, channels last. Any random draws are made here.
  virtual Change choose_change(const Shape& batch, bool training) const = 0;
  /// The type in which images of that type are changed. By default the layer's.
  virtual DType image_dtype(DType given) const;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) final;

  /// For a `from_config`: bounding boxes are not supported.
  static ConfigReader image_reader(const Config& config);

 private:
  Tensor as_batch(const Tensor& images) const;

  bool channels_first_;
};

}  // namespace cornu::layers
