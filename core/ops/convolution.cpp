#include <cornu/core/ops/convolution.h>
#include <cornu/core/ops/spatial.h>

#include <algorithm>

namespace cornu::ops {
namespace {

/// The spatial sizes of a kernel that suits the inputs' rank.
Ints kernel_sizes(const Tensor& inputs, const Tensor& kernel) {
  if (kernel.rank() != inputs.rank() || kernel.shape().with(-1, 1).numel() == 0) {
    fail("for inputs of shape {}, expected a kernel of rank {} that is not empty, got shape {}", inputs.shape(),
         inputs.rank(), kernel.shape());
  }
  return {kernel.shape().begin(), kernel.shape().end() - 2};
}

void require_channels(const Images& images, const Tensor& kernel, int64_t axis) {
  if (kernel.dim(axis) != images.tensor().dim(-1)) {
    fail("the inputs have {} channels, but a kernel of shape {} takes {}", images.tensor().dim(-1), kernel.shape(),
         kernel.dim(axis));
  }
}

Tensor lower_conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides, const std::string& padding,
                  const std::string& data_format, const Sizes& dilation_rate) {
  const DType type = float_type({inputs, kernel});
  const Images images(inputs, type, data_format);
  const Ints size = kernel_sizes(inputs, kernel);
  const int64_t channels = images.tensor().dim(-1);
  const int64_t groups = channels / kernel.dim(-2);
  if (groups == 0 || channels % kernel.dim(-2) != 0 || kernel.dim(-1) % groups != 0) {
    fail("a kernel of shape {} does not divide the {} channels of shape {}, and its own filters, into equal groups",
         kernel.shape(), channels, inputs.shape());
  }
  ir::attr::Window window = images.window(size, images.per_axis("strides", strides),
                                          images.per_axis("dilation_rate", dilation_rate), padding);
  window.groups = groups;
  return images.restore(ir::apply(ir::Op::Conv, {images.tensor(), convert(kernel, type)}, window));
}

Tensor lower_depthwise_conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides,
                            const std::string& padding, const std::string& data_format, const Sizes& dilation_rate) {
  const Images images(inputs, inputs.dtype(), data_format);
  Ints grouped = kernel_sizes(inputs, kernel);
  require_channels(images, kernel, -2);
  grouped.insert(grouped.end(), {1, kernel.dim(-2) * kernel.dim(-1)});
  return images.restore(
      lower_conv(images.tensor(), prim::reshape(kernel, grouped), strides, padding, "channels_last", dilation_rate));
}

Tensor lower_separable_conv(const Tensor& inputs, const Tensor& depthwise_kernel, const Tensor& pointwise_kernel,
                            const Sizes& strides, const std::string& padding, const std::string& data_format,
                            const Sizes& dilation_rate) {
  const Images images(inputs, inputs.dtype(), data_format);
  const Tensor filtered =
      lower_depthwise_conv(images.tensor(), depthwise_kernel, strides, padding, "channels_last", dilation_rate);
  return images.restore(lower_conv(filtered, pointwise_kernel, 1, "valid", "channels_last", 1));
}

/// How many positions a transposed convolution drops, on one axis, from all that its taps reach. If the second is
/// negative, it adds so many at the end.
std::pair<int64_t, int64_t> transposed_trim(int64_t span, int64_t stride, bool same, std::optional<int64_t> extra) {
  if (!same) return {0, -extra.value_or(std::max<int64_t>(stride - span, 0))};
  const int64_t total = extra ? span - (span % 2) - *extra : span - stride;
  const int64_t before = std::max<int64_t>(total, 0) / 2;
  return {before, total - before};
}

Tensor lower_conv_transpose(const Tensor& inputs, const Tensor& kernel, const Sizes& strides,
                            const std::string& padding, const Sizes& output_padding, const std::string& data_format,
                            const Sizes& dilation_rate) {
  const DType type = float_type({inputs, kernel});
  const Images images(inputs, type, data_format);
  // The window is that of the convolution which leads from the result back to the inputs.
  ir::attr::Window window{.size = kernel_sizes(inputs, kernel),
                          .stride = images.per_axis("strides", strides),
                          .dilation = images.per_axis("dilation_rate", dilation_rate)};
  require_channels(images, kernel, -1);
  const Ints extras = output_padding.is_none() ? Ints() : images.per_axis("output_padding", output_padding, 0);
  for (int64_t axis = 0; axis < images.rank(); ++axis) {
    const int64_t stride = window.stride[axis];
    const auto extra = extras.empty() ? std::nullopt : std::optional(extras[axis]);
    if (extra.value_or(0) >= stride) fail("output_padding must be less than the stride, got {} and {}", *extra, stride);
    const int64_t span = window_span(window.size[axis], window.dilation[axis]);
    const auto [before, after] = transposed_trim(span, stride, pads_to_same(padding), extra);
    const int64_t length = images.tensor().dim(axis + 1);
    const int64_t size = length == 0 ? 0 : add_sizes(multiply_sizes(length - 1, stride), span - before - after);
    if (size == 0) fail("spatial axis {} of shape {} would give an empty result", axis, inputs.shape());
    window.input.push_back(size);
    window.pad_low.push_back(before);
    window.pad_high.push_back(std::max<int64_t>(after, 0));
  }
  return images.restore(ir::apply(ir::Op::ConvInputGrad, {images.tensor(), convert(kernel, type)}, window));
}

/// The first kernel has the inputs' channels on `kAxis`.
template <int64_t kAxis>
void fill_channels(std::span<Shape> operands, const Config& values) {
  if (operands.size() < 2) return;
  for (const Shape& kernel : operands.subspan(1)) {
    if (!kernel.is_known()) fail("the kernel's shape must be known, got {}", kernel);
  }
  unify(operands[0], values["data_format"] == Config("channels_first") ? 1 : -1, operands[1], kAxis);
}

const Op kConv{{"nn", "Conv", "conv"},
               {"inputs", "kernel", "strides", "padding", "data_format", "dilation_rate"},
               lower_conv,
               {.fill = fill_channels<-2>}};
const Op kDepthwiseConv{{"nn", "DepthwiseConv", "depthwise_conv"},
                        {"inputs", "kernel", "strides", "padding", "data_format", "dilation_rate"},
                        lower_depthwise_conv,
                        {.fill = fill_channels<-2>}};
const Op kSeparableConv{
    {"nn", "SeparableConv", "separable_conv"},
    {"inputs", "depthwise_kernel", "pointwise_kernel", "strides", "padding", "data_format", "dilation_rate"},
    lower_separable_conv,
    {.fill = fill_channels<-2>}};
const Op kConvTranspose{{"nn", "ConvTranspose", "conv_transpose"},
                        {"inputs", "kernel", "strides", "padding", "output_padding", "data_format", "dilation_rate"},
                        lower_conv_transpose,
                        {.fill = fill_channels<-1>}};

}  // namespace

Tensor conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides, const std::string& padding,
            const std::string& data_format, const Sizes& dilation_rate) {
  return kConv(inputs, kernel, strides, padding, data_format, dilation_rate);
}
Tensor depthwise_conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides, const std::string& padding,
                      const std::string& data_format, const Sizes& dilation_rate) {
  return kDepthwiseConv(inputs, kernel, strides, padding, data_format, dilation_rate);
}
Tensor separable_conv(const Tensor& inputs, const Tensor& depthwise_kernel, const Tensor& pointwise_kernel,
                      const Sizes& strides, const std::string& padding, const std::string& data_format,
                      const Sizes& dilation_rate) {
  return kSeparableConv(inputs, depthwise_kernel, pointwise_kernel, strides, padding, data_format, dilation_rate);
}
Tensor conv_transpose(const Tensor& inputs, const Tensor& kernel, const Sizes& strides, const std::string& padding,
                      const Sizes& output_padding, const std::string& data_format, const Sizes& dilation_rate) {
  return kConvTranspose(inputs, kernel, strides, padding, output_padding, data_format, dilation_rate);
}

}  // namespace cornu::ops
