#pragma once
// What the lowerings of convolutions, pooling and image ops share; for Cornu's own sources.

#include <cornu/core/ops/axes.h>
#include <cornu/core/ops/lowering.h>

namespace cornu::ops {

/// For some ops Keras saves null where the caller gave no data format.
using SavedFormat = std::optional<std::string>;

/// A batch of images in the primitives' layout, channels last.
class Images {
 public:
  Images(const Tensor& inputs, DType type, const std::string& data_format);
  /// The same from a batch with `rank` spatial axes, or from one image without a batch axis.
  Images(const Tensor& inputs, DType type, const std::string& data_format, int64_t rank);

  const Tensor& tensor() const { return tensor_; }
  /// The number of spatial axes.
  int64_t rank() const { return tensor_.rank() - 2; }
  /// A result in the caller's layout.
  Tensor restore(const Tensor& result) const;

  /// A number for each spatial axis, which is `least` or more.
  Ints per_axis(std::string_view name, const Sizes& sizes, int64_t least = 1) const;
  ir::attr::Window window(const Ints& size, const Ints& stride, const Ints& dilation, const std::string& padding) const;

 private:
  Shape shape_;
  bool channels_first_;
  Tensor tensor_;
};

/// A format that is neither "channels_first" nor "channels_last" is an error.
bool is_channels_first(const std::string& data_format);
/// Whether the padding is "same". One that is neither that nor "valid" is an error.
bool pads_to_same(const std::string& padding);
/// The distance from the first tap of a window to just past its last.
int64_t window_span(int64_t size, int64_t dilation);

}  // namespace cornu::ops
