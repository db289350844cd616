#include <cornu/core/ops/ops.h>
#include <cornu/core/ops/spatial.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace cornu::ops::image {
namespace {

/// Interpolated values in the images' own type.
Tensor as_pixels(const Tensor& values, DType type) {
  if (values.dtype() == type) return values;
  const Tensor rounded = round(values);
  return cast(type == DType::UInt8 || type == DType::Bool ? clip(rounded, 0, 255) : rounded, type);
}

Tensor counting(int64_t count, DType type) { return prim::cast(positions(count, 0, 1), type); }

template <int kRadius>
Tensor lanczos_weight(const Tensor& distance) {
  const Tensor angle = maximum(distance, 1e-9) * std::numbers::pi;
  return sin(angle) * sin(angle / kRadius) * kRadius / square(angle);
}

/// Keys's cubic, with a = -1/2.
Tensor cubic_weight(const Tensor& d) {
  return where(d < 1, (((1.5 * d) - 2.5) * d * d) + 1, ((((2.5 - (0.5 * d)) * d) - 4) * d) + 2);
}

/// The weight of a pixel by its distance from the point that is sampled, which is less than the radius.
struct Filter {
  std::string_view name;
  double radius;
  Tensor (*weight)(const Tensor& distance);
};

constexpr std::array kFilters{
    Filter{"bilinear", 1, [](const Tensor& distance) { return 1 - distance; }},
    Filter{"bicubic", 2, cubic_weight},
    Filter{"lanczos3", 3, lanczos_weight<3>},
    Filter{"lanczos5", 5, lanczos_weight<5>},
};

Tensor resample_nearest(const Tensor& x, int64_t axis, int64_t count) {
  multiply_sizes(x.dim(axis), multiply_sizes(count, 2));  // Throws if the positions below would overflow.
  const Tensor doubled_centres = (prim::iota(count, DType::Int64) * 2) + 1;
  return gather_axis(x, floor_divide(doubled_centres * x.dim(axis), 2 * count), axis);
}

/// Each output is a weighted mean of the few pixels in the filter's reach. Those past the edges don't count.
Tensor resample(const Tensor& x, int64_t axis, int64_t count, const Filter& filter, bool antialias) {
  const int64_t length = x.dim(axis);
  const double step = static_cast<double>(length) / static_cast<double>(count);
  const double stretch = antialias ? std::max(step, 1.0) : 1.0;
  const double reach = filter.radius * stretch;
  const auto taps = static_cast<int64_t>(std::min(std::ceil(2 * reach), static_cast<double>(length)));

  const Tensor centres = ((counting(count, DType::Float64) + 0.5) * step) - 0.5;
  const Tensor first = clip(floor(centres - reach) + 1, 0, length - taps);
  const Tensor places = first + prim::reshape(counting(taps, DType::Float64), {taps, 1});
  const Tensor distance = abs(places - centres) / stretch;
  const Tensor weights = where(distance < filter.radius, filter.weight(distance), 0);
  const Shape spread = Shape(Ints(x.rank() + 1, 1)).with(axis, taps).with(axis + 1, count);
  const Tensor shares = prim::reshape(cast(weights / sum(weights, 0), x.dtype()), spread);
  return sum(gather_axis(x, cast(places, DType::Int64), axis) * shares, axis);
}

/// The length that spatial axis 1 or 2 would need for the images to have the aspect ratio of `size`.
int64_t length_at_ratio(const Shape& images, int64_t axis, const Ints& size) {
  return multiply_sizes(images[3 - axis], size[axis - 1]) / size[2 - axis];
}

Tensor cropped_to_ratio(Tensor x, const Ints& size) {
  const Shape shape = x.shape();
  for (const int64_t axis : {1, 2}) {
    const int64_t kept = std::clamp<int64_t>(length_at_ratio(shape, axis, size), 1, shape[axis]);
    x = prim::slice(x, axis, (shape[axis] - kept) / 2, kept);
  }
  return x;
}

Tensor padded_to_ratio(const Tensor& x, const Ints& size, double fill_value) {
  PadWidth widths(4);
  for (const int64_t axis : {1, 2}) {
    const int64_t side = std::max<int64_t>(length_at_ratio(x.shape(), axis, size) - x.dim(axis), 0) / 2;
    widths[axis] = {side, side};
  }
  return pad(x, widths, "constant", prim::scalar(fill_value, x));
}

Tensor lower_resize(const Tensor& inputs, const Sizes& size, const std::string& interpolation, bool antialias,
                    bool crop_to_aspect_ratio, bool pad_to_aspect_ratio, const std::string& fill_mode,
                    double fill_value, const SavedFormat& data_format) {
  const auto* const filter = std::ranges::find(kFilters, interpolation, &Filter::name);
  const bool nearest = interpolation == "nearest";
  if (!nearest && filter == kFilters.end()) {
    fail(R"(interpolation must be "nearest", "bilinear", "bicubic", "lanczos3" or "lanczos5", got "{}")",
         interpolation);
  }
  if (fill_mode != "constant") fail(R"(fill_mode must be "constant", got "{}")", fill_mode);
  if (crop_to_aspect_ratio && pad_to_aspect_ratio) fail("can't both crop and pad to the aspect ratio");
  const Images images(inputs, nearest ? inputs.dtype() : float_type({inputs}), data_format.value_or("channels_last"),
                      2);
  if (images.tensor().dim(1) == 0 || images.tensor().dim(2) == 0) {
    fail("images of shape {} have no pixels", inputs.shape());
  }
  const Ints counts = images.per_axis("size", size);

  Tensor x = images.tensor();
  if (crop_to_aspect_ratio) x = cropped_to_ratio(x, counts);
  if (pad_to_aspect_ratio) x = padded_to_ratio(x, counts, fill_value);
  // Whole rows are cheap to gather, so the width is done on the fewer of them.
  for (const int64_t axis : counts[0] < x.dim(1) ? Ints{1, 2} : Ints{2, 1}) {
    const int64_t count = counts[axis - 1];
    if (count == x.dim(axis)) continue;
    x = nearest ? resample_nearest(x, axis, count) : resample(x, axis, count, *filter, antialias);
  }
  return as_pixels(images.restore(x), inputs.dtype());
}

/// The index in [0, length) that a position, a whole float, stands for.
Tensor index_within(const Tensor& position, int64_t length, const std::string& fill_mode) {
  const auto phase = [&](int64_t period) { return position - (floor((position + 0.5) / period) * period); };
  Tensor index = position;
  if (fill_mode == "wrap") {
    index = phase(length);
  } else if (fill_mode == "reflect" || fill_mode == "mirror") {
    const bool with_edge = fill_mode == "reflect";
    const int64_t period = with_edge ? 2 * length : std::max<int64_t>((2 * length) - 2, 1);
    const Tensor ahead = phase(period);
    index = minimum(ahead, (with_edge ? period - 1 : period) - ahead);
  } else if (fill_mode != "constant" && fill_mode != "nearest") {
    fail(R"(fill_mode must be "constant", "nearest", "wrap", "reflect" or "mirror", got "{}")", fill_mode);
  }
  // The comparison is false for NaN, so that not even that reads outside the image.
  return minimum(cast(where(index > 0, minimum(index, length), 0), DType::Int32), length - 1);
}

/// A row or a column that each output pixel reads.
struct Neighbour {
  Tensor index;
  Tensor inside;
  Tensor weight;
};

std::vector<Neighbour> neighbours_of(const Tensor& coordinate, int64_t length, bool nearest,
                                     const std::string& fill_mode) {
  const auto at = [&](const Tensor& position, const Tensor& weight) {
    return Neighbour{index_within(position, length, fill_mode), (position >= 0) & (position < length), weight};
  };
  if (nearest) return {at(sign(coordinate) * floor(abs(coordinate) + 0.5), 1)};
  const Tensor below = floor(coordinate);
  const Tensor fraction = coordinate - below;
  return {at(below, 1 - fraction), at(below + 1, fraction)};
}

Tensor lower_affine_transform(const Tensor& inputs, const Tensor& transform, const std::string& interpolation,
                              const std::string& fill_mode, double fill_value, const SavedFormat& data_format) {
  const bool nearest = interpolation == "nearest";
  if (!nearest && interpolation != "bilinear") {
    fail(R"(interpolation must be "nearest" or "bilinear", got "{}")", interpolation);
  }
  const Images images(inputs, nearest ? inputs.dtype() : float_type({inputs}), data_format.value_or("channels_last"),
                      2);
  const Shape shape = images.tensor().shape();
  const int64_t pixels = multiply_sizes(shape[1], shape[2]);
  if (pixels > std::numeric_limits<int32_t>::max()) fail("images of shape {} are too large", inputs.shape());
  if (transform.shape() != Shape{8} && transform.shape() != Shape{1, 8} && transform.shape() != Shape{shape[0], 8}) {
    fail("expected a transform of shape (8,) or ({}, 8), got {}", shape[0], transform.shape());
  }
  if (pixels == 0) return inputs;

  const DType type = float_type({transform});
  const Tensors t = split(prim::reshape(convert(transform, type), {transform.numel() / 8, 1, 1, 8}), 8, -1);
  const Tensor y = prim::reshape(counting(shape[1], type), {shape[1], 1, 1});
  const Tensor x = prim::reshape(counting(shape[2], type), {shape[2], 1});
  const Tensor depth = (t[6] * x) + (t[7] * y) + 1;
  const auto rows = neighbours_of(((t[3] * x) + (t[4] * y) + t[5]) / depth, shape[1], nearest, fill_mode);
  const auto columns = neighbours_of(((t[0] * x) + (t[1] * y) + t[2]) / depth, shape[2], nearest, fill_mode);

  const Tensor flat = prim::reshape(images.tensor(), {shape[0], pixels, shape[3]});
  Tensor total;
  for (const Neighbour& row : rows) {
    for (const Neighbour& column : columns) {
      const Tensor index = prim::broadcast((row.index * shape[2]) + column.index, shape.with(3, 1));
      Tensor value = prim::reshape(ir::apply(ir::Op::Gather, {flat, prim::reshape(index, {shape[0], pixels})}), shape);
      if (fill_mode == "constant") value = where(row.inside & column.inside, value, prim::scalar(fill_value, value));
      if (!nearest) value = value * cast(row.weight * column.weight, value.dtype());
      total = total.defined() ? total + value : value;
    }
  }
  return as_pixels(images.restore(total), inputs.dtype());
}

void fill_affine_transform(std::span<Shape> operands, const Config& /*values*/) {
  if (operands.size() != 2) return;
  Shape row{8};
  unify(operands[1], -1, row, 0);
  if (operands[1].rank() != 2 || operands[1][0] == 1) return;
  Shape single{1};
  unify(operands[0].rank() == 4 ? operands[0] : single, 0, operands[1], 0);
}

Tensor lower_extract_patches(const Tensor& inputs, const Sizes& size, const Sizes& strides, const Sizes& dilation_rate,
                             const std::string& padding, const std::string& data_format) {
  // A double holds integers up to 2^53.
  const DType type = is_floating(inputs.dtype()) ? inputs.dtype() : DType::Float64;
  const Images images(inputs, type, data_format, size.values().size() == 3 ? 3 : 2);
  const Ints sizes = images.per_axis("size", size);
  const ir::attr::Window window = images.window(sizes, strides.is_none() ? sizes : images.per_axis("strides", strides),
                                                images.per_axis("dilation_rate", dilation_rate), padding);
  const Tensor patches = ir::apply(ir::Op::Patches, {images.tensor()}, window);
  const Shape merged = drop_axes(patches.shape(), {images.rank() + 1}).with(-1, patches.dim(-2) * patches.dim(-1));
  return prim::cast(images.restore(prim::reshape(patches, merged)), inputs.dtype());
}

const Op kResize{{"image", "Resize", "resize"},
                 {"images", "size", "interpolation", "antialias", "crop_to_aspect_ratio", "pad_to_aspect_ratio",
                  "fill_mode", "fill_value", "data_format"},
                 lower_resize};
const Op kAffineTransform{{"image", "AffineTransform", "affine_transform"},
                          {"images", "transform", "interpolation", "fill_mode", "fill_value", "data_format"},
                          lower_affine_transform,
                          {.fill = fill_affine_transform}};
const Op kExtractPatches{{"image", "ExtractPatches", "extract_patches"},
                         {"images", "size", "strides", "dilation_rate", "padding", "data_format"},
                         lower_extract_patches};

}  // namespace

Tensor resize(const Tensor& images, const Sizes& size, const std::string& interpolation, bool antialias,
              bool crop_to_aspect_ratio, bool pad_to_aspect_ratio, const std::string& fill_mode, double fill_value,
              const std::string& data_format) {
  // Keras reads a saved size only as a list.
  const Sizes both_axes = size.is_single() ? Ints(2, size.values().front()) : size.values();
  return kResize(images, both_axes, interpolation, antialias, crop_to_aspect_ratio, pad_to_aspect_ratio, fill_mode,
                 fill_value, data_format);
}

Tensor affine_transform(const Tensor& images, const Tensor& transform, const std::string& interpolation,
                        const std::string& fill_mode, double fill_value, const std::string& data_format) {
  return kAffineTransform(images, transform, interpolation, fill_mode, fill_value, data_format);
}

Tensor extract_patches(const Tensor& images, const Sizes& size, const Sizes& strides, const Sizes& dilation_rate,
                       const std::string& padding, const std::string& data_format) {
  const Sizes listed = size.is_single() ? Ints(2, size.values().front()) : size.values();
  return kExtractPatches(images, listed, strides.is_none() ? listed : strides, dilation_rate, padding, data_format);
}

}  // namespace cornu::ops::image
