#include <cornu/core/ops/spatial.h>

#include <algorithm>

namespace cornu::ops {

bool is_channels_first(const std::string& data_format) {
  if (data_format != "channels_first" && data_format != "channels_last") {
    fail(R"(data_format must be "channels_last" or "channels_first", got "{}")", data_format);
  }
  return data_format == "channels_first";
}

Images::Images(const Tensor& inputs, DType type, const std::string& data_format)
    : Images(inputs, type, data_format, inputs.rank() - 2) {}

Images::Images(const Tensor& inputs, DType type, const std::string& data_format, int64_t rank)
    : shape_(inputs.shape()), channels_first_(is_channels_first(data_format)) {
  if (rank < 1 || rank > 3) fail("expected a batch, one to three spatial axes and channels, got shape {}", shape_);
  if (shape_.rank() != rank + 1 && shape_.rank() != rank + 2) {
    fail("expected an image of {} axes, or a batch of those, got shape {}", rank + 1, shape_);
  }
  tensor_ = convert(inputs, type);
  if (shape_.rank() == rank + 1) tensor_ = prim::reshape(tensor_, insert_axis(shape_, 0, 1));
  if (channels_first_) tensor_ = move_axis(tensor_, 1, rank + 1);
}

Tensor Images::restore(const Tensor& result) const {
  const Tensor batch = channels_first_ ? move_axis(result, rank() + 1, 1) : result;
  return shape_.rank() == batch.rank() ? batch : prim::reshape(batch, drop_axes(batch.shape(), {0}));
}

Ints Images::per_axis(std::string_view name, const Sizes& sizes, int64_t least) const {
  Ints values = sizes.is_single() ? Ints(rank(), sizes.values().front()) : sizes.values();
  if (std::ssize(values) != rank() || std::ranges::min(values) < least) {
    fail("{} must be a {} integer or a list of {}, got {}", name, least == 0 ? "non-negative" : "positive", rank(),
         write_config(sizes));
  }
  return values;
}

ir::attr::Window Images::window(const Ints& size, const Ints& stride, const Ints& dilation,
                                const std::string& padding) const {
  const bool same = pads_to_same(padding);
  ir::attr::Window window{.size = size, .stride = stride, .dilation = dilation};
  for (int64_t axis = 0; axis < rank(); ++axis) {
    const int64_t length = tensor_.dim(axis + 1);
    const int64_t span = window_span(size[axis], dilation[axis]);
    // "same" pads until the last window that starts within the input fits; an odd element goes at the end.
    const int64_t left = length == 0 ? span : ((length - 1) % stride[axis]) + 1;
    const int64_t pad = same ? std::max<int64_t>(span - left, 0) : 0;
    if (add_sizes(length, pad) < span) {
      fail("a window that spans {} does not fit spatial axis {} of shape {}", span, axis, shape_);
    }
    window.input.push_back(length);
    window.pad_low.push_back(pad / 2);
    window.pad_high.push_back(pad - (pad / 2));
  }
  return window;
}

bool pads_to_same(const std::string& padding) {
  if (padding != "valid" && padding != "same") fail(R"(padding must be "valid" or "same", got "{}")", padding);
  return padding == "same";
}

int64_t window_span(int64_t size, int64_t dilation) { return add_sizes(multiply_sizes(size - 1, dilation), 1); }

}  // namespace cornu::ops
