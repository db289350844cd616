#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/shaping.h>
#include <cornu/layers/preprocessing/image_layer.h>

namespace cornu::layers {

ImageLayer::ImageLayer(const std::string& data_format, const LayerOptions& options)
    : Layer(options), channels_first_(data_format == "channels_first") {}

ConfigReader ImageLayer::image_reader(const Config& config) {
  return ConfigReader(config).allow({{"bounding_box_format", {}}});
}

DType ImageLayer::image_dtype(DType /*given*/) const { return compute_dtype(); }

Tensor ImageLayer::as_batch(const Tensor& images) const {
  if (images.rank() != 3 && images.rank() != 4) {
    fail("expected an image of 3 axes, or a batch of those, got shape {}", images.shape());
  }
  const Tensor batch = images.rank() == 3 ? ops::expand_dims(images, 0) : images;
  return channels_first_ ? ops::moveaxis(batch, 1, -1) : batch;
}

TensorTree ImageLayer::call(const TensorTree& inputs, const CallOptions& options) {
  if (inputs.find("bounding_boxes") != nullptr) fail("bounding_boxes are not supported");
  const Tensor given = inputs.is_dict() ? inputs["images"] : inputs;
  const Tensor images = ops::cast(given, image_dtype(given.dtype()));
  const Shape shape = as_batch(images).shape();
  const Change change = choose_change(shape, options.training || !options.training.given());

  const auto changed = [&](const Tensor& x, Content content) {
    if (!change) return x;
    const Tensor batch = as_batch(x);
    if (batch.shape().with(-1, shape[-1]) != shape) {
      fail("segmentation_masks of shape {} don't fit images of shape {}", x.shape(), images.shape());
    }
    Tensor y = change(batch, content);
    if (channels_first_) y = ops::moveaxis(y, -1, 1);
    return x.rank() == 3 ? ops::squeeze(y, 0) : y;
  };
  if (!inputs.is_dict()) return changed(images, Content::Images);

  std::vector<TensorTree::Entry> entries;
  for (const std::string& key : inputs.keys()) {
    TensorTree value = inputs[key];
    if (key == "images") value = changed(images, Content::Images);
    if (key == "segmentation_masks") value = changed(value, Content::Masks);
    entries.emplace_back(key, std::move(value));
  }
  return TensorTree::dict(std::move(entries));
}

}  // namespace cornu::layers
