// Convolution and pooling. Each family is closed under differentiation.

#include <cornu/core/primitives/rules.h>

#include <algorithm>

namespace cornu::ir {
namespace {

/// {first, middle..., last...}
Shape framed(int64_t first, const Ints& middle, std::initializer_list<int64_t> last) {
  Ints dims{first};
  dims.insert(dims.end(), middle.begin(), middle.end());
  dims.insert(dims.end(), last);
  return dims;
}

Shape kernel_shape(const attr::Window& window, int64_t channels, int64_t filters) {
  if (channels % window.groups != 0 || filters % window.groups != 0) {
    fail("{} groups must divide {} channels and {} filters", window.groups, channels, filters);
  }
  Ints dims = window.size;
  dims.insert(dims.end(), {channels / window.groups, filters});
  return dims;
}

const attr::Window& checked_window(Operands x, size_t count, const Attributes& attributes) {
  expect_count(x, count);
  expect_float(x[0]);
  const auto& w = settings<attr::Window>(attributes);
  const auto all_from = [&](const Ints& values, int64_t least) {
    return values.size() == w.input.size() && std::ranges::all_of(values, [&](int64_t v) { return v >= least; });
  };
  if (w.input.empty() || w.input.size() > 3 || !all_from(w.input, 0) || !all_from(w.size, 1) ||
      !all_from(w.stride, 1) || !all_from(w.dilation, 1) || !all_from(w.pad_low, 0) || !all_from(w.pad_high, 0) ||
      w.groups < 1) {
    fail("bad window over {}: {}", Shape(w.input), to_string(attributes));
  }
  return w;
}

/// Throws unless the operand is a batch of images of those sizes.
void expect_images(const TensorSpec& x, const Ints& sizes) {
  expect_rank(x, std::ssize(sizes) + 2);
  expect_shape(x, framed(x.shape[0], sizes, {x.shape[-1]}));
}

TensorSpec images_like(const TensorSpec& x, const Ints& sizes, int64_t channels) {
  return {framed(x.shape[0], sizes, {channels}), x.dtype};
}

Specs infer_conv(Operands x, const Attributes& attributes) {
  const attr::Window& w = checked_window(x, 2, attributes);
  expect_same_type(x[0], x[1]);
  expect_images(x[0], w.input);
  expect_shape(x[1], kernel_shape(w, x[0].shape[-1], x[1].shape[-1]));
  return {images_like(x[0], w.output(), x[1].shape[-1])};
}

Specs infer_conv_input(Operands x, const Attributes& attributes) {
  const attr::Window& w = checked_window(x, 2, attributes);
  expect_same_type(x[0], x[1]);
  expect_images(x[0], w.output());
  const int64_t channels = x[1].shape[-2] * w.groups;
  expect_shape(x[1], kernel_shape(w, channels, x[0].shape[-1]));
  return {images_like(x[0], w.input, channels)};
}

Specs infer_conv_kernel(Operands x, const Attributes& attributes) {
  const attr::Window& w = checked_window(x, 2, attributes);
  expect_same_type(x[0], x[1]);
  expect_images(x[0], w.input);
  expect_shape(x[1], images_like(x[0], w.output(), x[1].shape[-1]).shape);
  return {{kernel_shape(w, x[0].shape[-1], x[1].shape[-1]), x[0].dtype}};
}

Specs infer_patches(Operands x, const Attributes& attributes) {
  const attr::Window& w = checked_window(x, 1, attributes);
  expect_images(x[0], w.input);
  return {{framed(x[0].shape[0], w.output(), {w.taps(), x[0].shape[-1]}), x[0].dtype}};
}

Specs infer_fold(Operands x, const Attributes& attributes) {
  const attr::Window& w = checked_window(x, 1, attributes);
  expect_shape(x[0], framed(x[0].shape[0], w.output(), {w.taps(), x[0].shape[-1]}));
  return {images_like(x[0], w.input, x[0].shape[-1])};
}

Specs infer_max_pool(Operands x, const Attributes& attributes) {
  const attr::Window& w = checked_window(x, 1, attributes);
  expect_images(x[0], w.input);
  const TensorSpec pooled = images_like(x[0], w.output(), x[0].shape[-1]);
  return {pooled, {pooled.shape, DType::Int32}};
}

template <bool IsUnpool>
Specs infer_by_taps(Operands x, const Attributes& attributes) {
  const attr::Window& w = checked_window(x, 2, attributes);
  expect_images(x[0], IsUnpool ? w.output() : w.input);
  expect_shape(x[1], images_like(x[0], w.output(), x[0].shape[-1]).shape);
  if (x[1].dtype != DType::Int32) fail("expected int32 taps, got {}", x[1]);
  return {images_like(x[0], IsUnpool ? w.input : w.output(), x[0].shape[-1])};
}

Tensor if_wanted(const Backward& b, size_t input, Op op, const Tensor& first, const Tensor& second) {
  return b.wanted[input] ? apply(op, {first, second}, b.attributes) : Tensor();
}

// The three convolutions are the three partial derivatives of one trilinear form in x, kernel and dy.
Tensors d_conv(const Backward& b) {
  return {if_wanted(b, 0, Op::ConvInputGrad, b.gradients[0], b.inputs[1]),
          if_wanted(b, 1, Op::ConvKernelGrad, b.inputs[0], b.gradients[0])};
}
Tensors d_conv_input(const Backward& b) {
  return {if_wanted(b, 0, Op::Conv, b.gradients[0], b.inputs[1]),
          if_wanted(b, 1, Op::ConvKernelGrad, b.gradients[0], b.inputs[0])};
}
Tensors d_conv_kernel(const Backward& b) {
  return {if_wanted(b, 0, Op::ConvInputGrad, b.inputs[1], b.gradients[0]),
          if_wanted(b, 1, Op::Conv, b.inputs[0], b.gradients[0])};
}
Tensors d_patches(const Backward& b) { return {apply(Op::Fold, {b.gradients[0]}, b.attributes)}; }
Tensors d_fold(const Backward& b) { return {apply(Op::Patches, {b.gradients[0]}, b.attributes)}; }
Tensors d_max_pool(const Backward& b) { return {if_wanted(b, 0, Op::Unpool, b.gradients[0], b.outputs[1])}; }
Tensors d_unpool(const Backward& b) { return {if_wanted(b, 0, Op::PoolSelect, b.gradients[0], b.inputs[1])}; }
Tensors d_pool_select(const Backward& b) { return {if_wanted(b, 0, Op::Unpool, b.gradients[0], b.inputs[1])}; }

/// A convolution as one matrix product for each group. Patches are [pixels, taps * channels], kernels
/// [taps * channels, filters] and results [pixels, filters]; with several groups each gains a first axis.
class ConvAsProduct {
 public:
  ConvAsProduct(const Attributes& attributes, int64_t batch, int64_t channels, int64_t filters)
      : window_(settings<attr::Window>(attributes)), batch_(batch), channels_(channels), filters_(filters) {}

  Tensor patches(const Tensor& x) const {
    const Tensor taps = is_pointwise() ? x : apply(Op::Patches, {x}, window_);
    return by_group(taps, pixels(), window_.taps(), channels_);
  }
  Tensor from_patches(const Tensor& matrix) const {
    const Tensor taps =
        ungrouped(matrix, window_.taps(), channels_, framed(batch_, window_.output(), {window_.taps(), channels_}));
    return is_pointwise() ? prim::reshape(taps, framed(batch_, window_.input, {channels_}))
                          : apply(Op::Fold, {taps}, window_);
  }
  Tensor kernel(const Tensor& w) const { return by_group(w, window_.taps() * channels_ / window_.groups, 1, filters_); }
  Tensor from_kernel(const Tensor& matrix) const {
    return ungrouped(matrix, 1, filters_, kernel_shape(window_, channels_, filters_));
  }
  Tensor result(const Tensor& y) const { return by_group(y, pixels(), 1, filters_); }
  Tensor from_result(const Tensor& matrix) const {
    return ungrouped(matrix, 1, filters_, framed(batch_, window_.output(), {filters_}));
  }

 private:
  int64_t pixels() const { return batch_ * Shape(window_.output()).numel(); }
  bool is_pointwise() const {
    const auto all = [](const Ints& values, int64_t value) {
      return std::ranges::count(values, value) == std::ssize(values);
    };
    return window_.taps() == 1 && all(window_.stride, 1) && all(window_.pad_low, 0) && all(window_.pad_high, 0);
  }

  Tensor by_group(const Tensor& x, int64_t rows, int64_t taps, int64_t width) const {
    const int64_t groups = window_.groups;
    if (groups == 1) return prim::reshape(x, {rows, taps * width});
    const Tensor split = prim::reshape(x, {rows, taps, groups, width / groups});
    return prim::reshape(prim::transpose(split, {2, 0, 1, 3}), {groups, rows, taps * width / groups});
  }
  Tensor ungrouped(const Tensor& matrix, int64_t taps, int64_t width, const Shape& shape) const {
    const int64_t groups = window_.groups;
    if (groups == 1) return prim::reshape(matrix, shape);
    const Tensor split = prim::reshape(matrix, {groups, matrix.dim(1), taps, width / groups});
    return prim::reshape(prim::transpose(split, {1, 2, 0, 3}), shape);
  }

  const attr::Window& window_;
  int64_t batch_;
  int64_t channels_;
  int64_t filters_;
};

Tensors conv_as_product(std::span<const Tensor> x, const Attributes& attributes) {
  const ConvAsProduct conv(attributes, x[0].dim(0), x[0].dim(-1), x[1].dim(-1));
  const Tensor patches = conv.patches(x[0]);
  return {conv.from_result(prim::matmul(patches, conv.kernel(x[1])))};
}

Tensors conv_input_as_product(std::span<const Tensor> x, const Attributes& attributes) {
  const int64_t channels = x[1].dim(-2) * settings<attr::Window>(attributes).groups;
  const ConvAsProduct conv(attributes, x[0].dim(0), channels, x[0].dim(-1));
  const Tensor dy = conv.result(x[0]);
  return {conv.from_patches(prim::matmul(dy, conv.kernel(x[1]), false, true))};
}

Tensors conv_kernel_as_product(std::span<const Tensor> x, const Attributes& attributes) {
  const ConvAsProduct conv(attributes, x[0].dim(0), x[0].dim(-1), x[1].dim(-1));
  const Tensor patches = conv.patches(x[0]);
  return {conv.from_kernel(prim::matmul(patches, conv.result(x[1]), true, false))};
}

}  // namespace

std::vector<Primitive> window_primitives() {
  constexpr Fusion kCall = Fusion::Routine;
  return {
      {Op::Conv, "conv", kCall, infer_conv, d_conv, conv_as_product},
      {Op::ConvInputGrad, "conv_input_grad", kCall, infer_conv_input, d_conv_input, conv_input_as_product},
      {Op::ConvKernelGrad, "conv_kernel_grad", kCall, infer_conv_kernel, d_conv_kernel, conv_kernel_as_product},
      {Op::Patches, "patches", kCall, infer_patches, d_patches},
      {Op::Fold, "fold", kCall, infer_fold, d_fold},
      {Op::MaxPool, "max_pool", kCall, infer_max_pool, d_max_pool},
      {Op::Unpool, "unpool", kCall, infer_by_taps<true>, d_unpool},
      {Op::PoolSelect, "pool_select", kCall, infer_by_taps<false>, d_pool_select},
  };
}

}  // namespace cornu::ir
