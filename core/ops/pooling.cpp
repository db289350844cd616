#include <cornu/core/ops/pooling.h>
#include <cornu/core/ops/spatial.h>

namespace cornu::ops {
namespace {

ir::attr::Window pool_window(const Images& images, const Sizes& pool_size, const Sizes& strides,
                             const std::string& padding) {
  const Ints size = images.per_axis("pool_size", pool_size);
  const Ints stride = strides.is_none() ? size : images.per_axis("strides", strides);
  return images.window(size, stride, Ints(images.rank(), 1), padding);
}

Tensor lower_max_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides, const std::string& padding,
                      const std::string& data_format) {
  // Integers keep their type; a double holds them up to 2^53.
  const Images images(inputs, is_floating(inputs.dtype()) ? inputs.dtype() : DType::Float64, data_format);
  const Tensors pooled = ir::apply(ir::primitive(ir::Op::MaxPool), {&images.tensor(), 1},
                                   pool_window(images, pool_size, strides, padding));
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

Tensor window_sums(const Tensor& x, const ir::attr::Window& window) {
  const Ints output = window.output();
  Ints split{x.dim(0)};
  Ints taps;
  for (size_t axis = 0; axis < output.size(); ++axis) {
    if (window.stride[axis] != window.size[axis] || output[axis] * window.size[axis] != window.input[axis]) break;
    split.insert(split.end(), {output[axis], window.size[axis]});
    taps.push_back(std::ssize(split) - 1);
  }
  split.push_back(x.dim(-1));
  // Windows that tile the input need no copy.
  const bool tiles = taps.size() == output.size();
  const Tensor windows = tiles ? prim::reshape(x, split) : ir::apply(ir::Op::Patches, {x}, window);
  if (!tiles) taps = {x.rank() - 1};
  return prim::reshape(prim::reduce(ir::Op::ReduceSum, windows, taps), drop_axes(windows.shape(), taps));
}

Tensor lower_average_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides,
                          const std::string& padding, const std::string& data_format) {
  const Images images(inputs, float_type({inputs}), data_format);
  const ir::attr::Window window = pool_window(images, pool_size, strides, padding);
  const Tensor total = window_sums(images.tensor(), window);
  return images.restore(prim::div(total, taps_inside(window, total)));
}

/// The uneven windows of adaptive pooling along one axis, each stretched to the length of the longest. `count`
/// must not divide `length`.
struct StretchedWindows {
  StretchedWindows(int64_t length, int64_t count) : taps((length / count) + (count % (length % count) == 0 ? 1 : 2)) {
    const Tensor window = prim::reshape(prim::iota(count, DType::Int64), {count, 1});
    const auto number = [&](int64_t value) { return whole(value, window); };
    multiply_sizes(length, add_sizes(count, 1));  // Throws if the positions below would overflow.
    const Tensor scaled = prim::mul(window, number(length));
    const Tensor start = prim::div(scaled, number(count));
    const Tensor last = prim::div(prim::add(scaled, number(length - 1)), number(count));
    const Tensor place = prim::add(start, prim::iota(taps, DType::Int64));
    indices = ir::apply(ir::Op::Min, {place, last});
    inside = ir::apply(ir::Op::LessEqual, {place, last});
  }

  int64_t taps;
  Tensor indices;  ///< (count, taps). A short window repeats its last position.
  Tensor inside;   ///< False at those repeats.
};

/// The means of the windows along `axis`.
Tensor stretched_means(const Tensor& x, int64_t axis, const StretchedWindows& windows) {
  const int64_t count = windows.indices.dim(0);
  const Shape spread = Shape(Ints(x.rank() + 1, 1)).with(axis, count).with(axis + 1, windows.taps);
  const Tensor inside = prim::reshape(windows.inside, spread);
  const Tensor values = prim::select(inside, gather_axis(x, windows.indices, axis), prim::scalar(0, x));
  const auto total = [&](const Tensor& terms) { return prim::reduce(ir::Op::ReduceSum, terms, {axis + 1}); };
  return prim::reshape(prim::div(total(values), total(prim::cast(inside, x.dtype()))), x.shape().with(axis, count));
}

/// The maxima of the windows along `axis`.
Tensor maxima_along(const Tensor& x, int64_t axis, int64_t count) {
  Tensor even = x;
  if (x.dim(axis) % count != 0) {
    const Tensor indices = StretchedWindows(x.dim(axis), count).indices;
    even = gather_axis(x, prim::reshape(indices, {indices.numel()}), axis);
  }
  Ints pool(x.rank() - 2, 1);
  pool[axis - 1] = even.dim(axis) / count;
  return pool[axis - 1] == 1 ? even : lower_max_pool(even, pool, pool, "valid", "channels_last");
}

/// Uneven windows are pooled an axis at a time, from the last, so that the first of equal maxima still wins.
template <bool kMax>
Tensor lower_adaptive_pool(const Tensor& inputs, const Sizes& output_size, const std::string& data_format) {
  const Images images(inputs, kMax ? inputs.dtype() : float_type({inputs}), data_format);
  const Ints counts = images.per_axis("output_size", output_size);
  Tensor x = images.tensor();
  bool is_even = true;
  for (int64_t axis = 1; axis <= images.rank(); ++axis) {
    if (x.dim(axis) == 0) fail("spatial axis {} of shape {} is empty", axis - 1, inputs.shape());
    is_even = is_even && x.dim(axis) % counts[axis - 1] == 0;
  }
  Ints pool(counts.size());
  for (int64_t axis = images.rank(); axis >= 1; --axis) {
    const int64_t count = counts[axis - 1];
    if (kMax && !is_even) x = maxima_along(x, axis, count);
    if (x.dim(axis) % count != 0) x = stretched_means(x, axis, StretchedWindows(x.dim(axis), count));
    pool[axis - 1] = x.dim(axis) / count;
  }
  if (Shape(pool).numel() == 1) return images.restore(x);
  return images.restore((kMax ? lower_max_pool : lower_average_pool)(x, pool, pool, "valid", "channels_last"));
}

const Op kMaxPool{
    {"nn", "MaxPool", "max_pool"}, {"inputs", "pool_size", "strides", "padding", "data_format"}, lower_max_pool};
const Op kAveragePool{{"nn", "AveragePool", "average_pool"},
                      {"inputs", "pool_size", "strides", "padding", "data_format"},
                      lower_average_pool};
const Op kAdaptiveMaxPool{{"nn", "AdaptiveMaxPool", "adaptive_max_pool"},
                          {"inputs", "output_size", "data_format"},
                          lower_adaptive_pool<true>};
const Op kAdaptiveAveragePool{{"nn", "AdaptiveAveragePool", "adaptive_average_pool"},
                              {"inputs", "output_size", "data_format"},
                              lower_adaptive_pool<false>};

}  // namespace

Tensor max_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides, const std::string& padding,
                const std::string& data_format) {
  return kMaxPool(inputs, pool_size, strides, padding, data_format);
}
Tensor average_pool(const Tensor& inputs, const Sizes& pool_size, const Sizes& strides, const std::string& padding,
                    const std::string& data_format) {
  return kAveragePool(inputs, pool_size, strides, padding, data_format);
}
Tensor adaptive_max_pool(const Tensor& inputs, const Sizes& output_size, const std::string& data_format) {
  return kAdaptiveMaxPool(inputs, output_size, data_format);
}
Tensor adaptive_average_pool(const Tensor& inputs, const Sizes& output_size, const std::string& data_format) {
  return kAdaptiveAveragePool(inputs, output_size, data_format);
}

}  // namespace cornu::ops
