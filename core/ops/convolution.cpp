#include <cornu/core/ops/convolution.h>
#include <cornu/core/ops/lowering.h>

#include <algorithm>

namespace cornu::ops {
namespace {

/// A batch of images in the primitives' layout, channels last.
class Images {
 public:
  Images(const Tensor& inputs, DType type, const std::string& data_format)
      : shape_(inputs.shape()), channels_first_(data_format == "channels_first") {
    if (!channels_first_ && data_format != "channels_last") {
      fail(R"(data_format must be "channels_last" or "channels_first", got "{}")", data_format);
    }
    if (rank() < 1 || rank() > 3)
      fail("expected a batch, one to three spatial axes and channels, got shape {}", shape_);
    tensor_ = convert(inputs, type);
    if (channels_first_) tensor_ = move_axis(tensor_, 1, rank() + 1);
  }

  const Tensor& tensor() const { return tensor_; }
  /// The number of spatial axes.
  int64_t rank() const { return shape_.rank() - 2; }
  /// A result in the caller's layout.
  Tensor restore(const Tensor& result) const { return channels_first_ ? move_axis(result, rank() + 1, 1) : result; }

  /// A positive number for each spatial axis.
  Ints per_axis(std::string_view name, const Sizes& sizes) const {
    Ints values = sizes.is_single() ? Ints(rank(), sizes.values().front()) : sizes.values();
    if (std::ssize(values) != rank() || std::ranges::any_of(values, [](int64_t value) { return value < 1; })) {
      fail("{} must be a positive integer or a list of {}, got {}", name, rank(), write_config(sizes));
    }
    return values;
  }

  ir::attr::Window window(const Ints& size, const Ints& stride, const Ints& dilation,
                          const std::string& padding) const {
    if (padding != "valid" && padding != "same") fail(R"(padding must be "valid" or "same", got "{}")", padding);
    ir::attr::Window window{.size = size, .stride = stride, .dilation = dilation};
    for (int64_t axis = 0; axis < rank(); ++axis) {
      const int64_t length = tensor_.dim(axis + 1);
      const int64_t span = add_sizes(multiply_sizes(size[axis] - 1, dilation[axis]), 1);
      // "same" pads until the last window that starts within the input fits; an odd element goes at the end.
      const int64_t left = length == 0 ? span : ((length - 1) % stride[axis]) + 1;
      const int64_t pad = padding == "same" ? std::max<int64_t>(span - left, 0) : 0;
      if (add_sizes(length, pad) < span) {
        fail("a window that spans {} does not fit spatial axis {} of shape {}", span, axis, shape_);
      }
      window.input.push_back(length);
      window.pad_low.push_back(pad / 2);
      window.pad_high.push_back(pad - (pad / 2));
    }
    return window;
  }

  ir::attr::Window pool(const Sizes& pool_size, const Sizes& strides, const std::string& padding) const {
    const Ints size = per_axis("pool_size", pool_size);
    return window(size, strides.is_none() ? size : per_axis("strides", strides), Ints(rank(), 1), padding);
  }

 private:
  Shape shape_;
  bool channels_first_;
  Tensor tensor_;
};

Tensor lower_conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides, const std::string& padding,
                  const std::string& data_format, const Sizes& dilation_rate) {
  const DType type = float_type({inputs, kernel});
  const Images images(inputs, type, data_format);
  if (kernel.rank() != inputs.rank() || kernel.shape().with(-1, 1).numel() == 0) {
    fail("for inputs of shape {}, expected a kernel of rank {} that is not empty, got shape {}", inputs.shape(),
         inputs.rank(), kernel.shape());
  }
  const int64_t channels = images.tensor().dim(-1);
  const int64_t groups = channels / kernel.dim(-2);
  if (groups == 0 || channels % kernel.dim(-2) != 0 || kernel.dim(-1) % groups != 0) {
    fail("a kernel of shape {} does not divide the {} channels of shape {}, and its own filters, into equal groups",
         kernel.shape(), channels, inputs.shape());
  }
  ir::attr::Window window =
      images.window(Ints(kernel.shape().begin(), kernel.shape().end() - 2), images.per_axis("strides", strides),
                    images.per_axis("dilation_rate", dilation_rate), padding);
  window.groups = groups;
  return images.restore(ir::apply(ir::Op::Conv, {images.tensor(), convert(kernel, type)}, window));
}

void fill_conv(std::span<Shape> operands, const Config& values) {
  const int64_t channels = values["data_format"] == Config("channels_first") ? 1 : -1;
  if (operands.size() != 2) return;
  if (!operands[1].is_known()) fail("the kernel's shape must be known, got {}", operands[1]);
  unify(operands[0], channels, operands[1], -2);
}

Tensor lower_max_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides, const std::string& padding,
                      const std::string& data_format) {
  // Integers keep their type; a double holds them up to 2^53.
  const Images images(inputs, is_floating(inputs.dtype()) ? inputs.dtype() : DType::Float64, data_format);
  const Tensors pooled =
      ir::apply(ir::primitive(ir::Op::MaxPool), {&images.tensor(), 1}, images.pool(pool_size, strides, padding));
  return prim::cast(images.restore(pooled[0]), inputs.dtype());
}

/// How many taps of each window lie within the input, to broadcast over the pooled images.
Tensor taps_inside(const ir::attr::Window& window, const Tensor& pooled) {
  Tensor count = prim::scalar(1, pooled);
  for (size_t axis = 0; axis < window.size.size(); ++axis) {
    const auto at = static_cast<int64_t>(axis) + 1;
    Tensor inside = whole(window.size[axis], pooled);
    if (window.pad_high[axis] != 0) {
      const Tensor place = prim::cast(positions(pooled.dim(at), at, pooled.rank()), DType::Int64);
      const auto number = [&](int64_t value) { return whole(value, place); };
      const Tensor start = prim::sub(prim::mul(place, number(window.stride[axis])), number(window.pad_low[axis]));
      const Tensor stop =
          ir::apply(ir::Op::Min, {prim::add(start, number(window.size[axis])), number(window.input[axis])});
      inside = prim::cast(prim::sub(stop, ir::apply(ir::Op::Max, {start, number(0)})), pooled.dtype());
    }
    count = prim::mul(count, inside);
  }
  return count;
}

Tensor lower_average_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides,
                          const std::string& padding, const std::string& data_format) {
  const Images images(inputs, float_type({inputs}), data_format);
  const ir::attr::Window window = images.pool(pool_size, strides, padding);
  const Tensor patches = ir::apply(ir::Op::Patches, {images.tensor()}, window);
  const Ints taps{images.rank() + 1};
  const Tensor total = prim::reshape(prim::reduce(ir::Op::ReduceSum, patches, taps), drop_axes(patches.shape(), taps));
  return images.restore(prim::div(total, taps_inside(window, total)));
}

const Op kConv{{"nn", "Conv", "conv"},
               {"inputs", "kernel", "strides", "padding", "data_format", "dilation_rate"},
               lower_conv,
               {.fill = fill_conv}};
const Op kMaxPool{
    {"nn", "MaxPool", "max_pool"}, {"inputs", "pool_size", "strides", "padding", "data_format"}, lower_max_pool};
const Op kAveragePool{{"nn", "AveragePool", "average_pool"},
                      {"inputs", "pool_size", "strides", "padding", "data_format"},
                      lower_average_pool};

}  // namespace

Tensor conv(const Tensor& inputs, const Tensor& kernel, const Sizes& strides, const std::string& padding,
            const std::string& data_format, const Sizes& dilation_rate) {
  return kConv(inputs, kernel, strides, padding, data_format, dilation_rate);
}
Tensor max_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides, const std::string& padding,
                const std::string& data_format) {
  return kMaxPool(inputs, pool_size, strides, padding, data_format);
}
Tensor average_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides, const std::string& padding,
                    const std::string& data_format) {
  return kAveragePool(inputs, pool_size, strides, padding, data_format);
}

}  // namespace cornu::ops
