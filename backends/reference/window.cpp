// Convolution and pooling. A pixel is a position in the batch and the spatial axes; its channels lie side by side.

#include <cornu/backends/reference/arithmetic.h>
#include <cornu/backends/reference/kernels.h>

#include <limits>

namespace cornu::reference {
namespace {

using ir::attr::Window;

/// The input pixel that each tap of each output pixel reads, or kNowhere for padding: [N, output..., taps].
Ints tapped_pixels(const Window& window, int64_t images) {
  const Ints output = window.output();
  const int64_t output_pixels = Shape(output).numel();
  const int64_t input_pixels = Shape(window.input).numel();
  const int64_t taps = window.taps();
  const Ints output_strides = dense_strides(output);
  const Ints tap_strides = dense_strides(window.size);
  const Ints input_strides = dense_strides(window.input);

  const auto source = [&](int64_t pixel, int64_t tap) {
    int64_t position = pixel / output_pixels * input_pixels;
    for (size_t axis = 0; axis < output.size(); ++axis) {
      const int64_t o = pixel / output_strides[axis] % output[axis];
      const int64_t k = tap / tap_strides[axis] % window.size[axis];
      const int64_t i = (o * window.stride[axis]) + (k * window.dilation[axis]) - window.pad_low[axis];
      if (i < 0 || i >= window.input[axis]) return kNowhere;
      position += i * input_strides[axis];
    }
    return position;
  };
  Ints pixels;
  for (int64_t pixel = 0; pixel < images * output_pixels; ++pixel) {
    for (int64_t tap = 0; tap < taps; ++tap) pixels.push_back(source(pixel, tap));
  }
  return pixels;
}

/// Calls `visit(x, k, y)` with the flat positions of each term of `output[y] += input[x] * kernel[k]`.
template <class Visit>
void for_each_term(const Window& window, int64_t images, const Shape& kernel, Visit visit) {
  const Ints pixels = tapped_pixels(window, images);
  const int64_t taps = window.taps();
  const int64_t group_channels = kernel[-2];
  const int64_t channels = group_channels * window.groups;
  const int64_t filters = kernel[-1];
  const int64_t group_filters = filters / window.groups;
  for (int64_t i = 0; i < std::ssize(pixels); ++i) {
    if (pixels[i] == kNowhere) continue;
    const int64_t x = pixels[i] * channels;
    const int64_t k = i % taps * group_channels * filters;
    const int64_t y = i / taps * filters;
    for (int64_t group = 0; group < window.groups; ++group) {
      for (int64_t c = 0; c < group_channels; ++c) {
        for (int64_t f = group * group_filters; f < (group + 1) * group_filters; ++f) {
          visit(x + (group * group_channels) + c, k + (c * filters) + f, y + f);
        }
      }
    }
  }
}

/// For each element of a pooled array, the input element at its tap.
Ints chosen_elements(const Array& chosen_taps, const Window& window) {
  const Ints pixels = tapped_pixels(window, chosen_taps.dim(0));
  const int64_t channels = chosen_taps.dim(-1);
  const int64_t taps = window.taps();
  Ints elements = widen<int64_t>(chosen_taps);
  for (int64_t i = 0; i < std::ssize(elements); ++i) {
    const int64_t tap = elements[i];
    const int64_t pixel = tap >= 0 && tap < taps ? pixels[(i / channels * taps) + tap] : kNowhere;
    elements[i] = pixel == kNowhere ? kNowhere : (pixel * channels) + (i % channels);
  }
  return elements;
}

}  // namespace

Array conv(const Array& x, const Array& kernel, const Window& window, const TensorSpec& result) {
  const Reals input = widen<double>(x);
  const Reals weights = widen<double>(kernel);
  Reals output(result.shape.numel());
  for_each_term(window, x.dim(0), kernel.spec.shape,
                [&](int64_t i, int64_t k, int64_t o) { output[o] += input[i] * weights[k]; });
  return narrow(output, result);
}

Array conv_input_grad(const Array& dy, const Array& kernel, const Window& window, const TensorSpec& result) {
  Reals input(result.shape.numel());
  const Reals weights = widen<double>(kernel);
  const Reals output = widen<double>(dy);
  for_each_term(window, dy.dim(0), kernel.spec.shape,
                [&](int64_t i, int64_t k, int64_t o) { input[i] += output[o] * weights[k]; });
  return narrow(input, result);
}

Array conv_kernel_grad(const Array& x, const Array& dy, const Window& window, const TensorSpec& result) {
  const Reals input = widen<double>(x);
  Reals weights(result.shape.numel());
  const Reals output = widen<double>(dy);
  for_each_term(window, x.dim(0), result.shape,
                [&](int64_t i, int64_t k, int64_t o) { weights[k] += input[i] * output[o]; });
  return narrow(weights, result);
}

Array patches(const Array& x, const Window& window, const TensorSpec& result) {
  return take(x, tapped_pixels(window, x.dim(0)), x.dim(-1), result);
}

Array fold(const Array& patches, const Window& window, const TensorSpec& result) {
  return add_at(patches, tapped_pixels(window, patches.dim(0)), patches.dim(-1), result);
}

Arrays max_pool(const Array& x, const Window& window, const TensorSpec& result) {
  const Ints pixels = tapped_pixels(window, x.dim(0));
  const Reals input = widen<double>(x);
  const int64_t channels = x.dim(-1);
  const int64_t taps = window.taps();
  // A window that holds only padding gives minus infinity, at tap 0.
  Reals maxima(result.shape.numel(), -std::numeric_limits<double>::infinity());
  Ints winners(maxima.size(), 0);
  for (int64_t i = 0; i < std::ssize(maxima); ++i) {
    bool found = false;
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t pixel = pixels[(i / channels * taps) + tap];
      if (pixel == kNowhere) continue;
      const double value = input[(pixel * channels) + (i % channels)];
      if (found && !beats_max(value, maxima[i])) continue;
      found = true;
      maxima[i] = value;
      winners[i] = tap;
    }
  }
  return {narrow(maxima, result), narrow(winners, {result.shape, DType::Int32})};
}

Array unpool(const Array& dy, const Array& taps, const Window& window, const TensorSpec& result) {
  return add_at(dy, chosen_elements(taps, window), 1, result);
}

Array pool_select(const Array& x, const Array& taps, const Window& window, const TensorSpec& result) {
  return take(x, chosen_elements(taps, window), 1, result);
}

}  // namespace cornu::reference
