#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <algorithm>

namespace cornu::ops {
namespace {

/// Each piece is a tensor of its own, so a count from a damaged file must not be taken at its word.
constexpr int64_t kMostPieces = int64_t{1} << 20;

/// Unless sections must be `equal`, the first ones take what is left over.
Ints piece_sizes(int64_t length, const Sizes& cuts, bool equal = true) {
  if (cuts.is_none()) fail("needs a number of sections or a list of positions");
  if (cuts.is_single()) {
    const int64_t count = cuts.values().front();
    if (count < 1 || count > kMostPieces) fail("expected 1 to {} sections, got {}", kMostPieces, count);
    if (equal && length != kUnknown && length % count != 0)
      fail("can't cut an axis of size {} into {} equal sections", length, count);
    Ints sizes(count, length == kUnknown ? kUnknown : length / count);
    for (int64_t i = 0; length != kUnknown && i < length % count; ++i) ++sizes[i];
    return sizes;
  }
  Ints sizes(cuts.values().size() + 1, kUnknown);
  if (length == kUnknown) return sizes;
  int64_t start = 0;
  auto size = sizes.begin();
  for (const int64_t cut : cuts.values()) {
    const int64_t stop = std::clamp<int64_t>(cut < 0 ? cut + length : cut, 0, length);
    if (stop < start) fail("the positions must ascend, got ({})", join(cuts.values()));
    *size++ = stop - std::exchange(start, stop);
  }
  sizes.back() = length - start;
  return sizes;
}

template <bool kEqual = true>
Tensors lower_split(const Tensor& x, const Sizes& cuts, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  return ir::apply(ir::primitive(ir::Op::Split), {&x, 1},
                   ir::attr::Pieces{axis, piece_sizes(x.dim(axis), cuts, kEqual)});
}

std::vector<TensorSpec> piece_specs(const TensorSpec& x, const Config& values, int64_t axis, bool equal) {
  std::vector<TensorSpec> specs;
  for (const int64_t size : piece_sizes(x.shape[axis], read_config<Sizes>(values["indices_or_sections"]), equal)) {
    specs.push_back({x.shape.with(axis, size), x.dtype});
  }
  return specs;
}

template <bool kEqual>
std::vector<TensorSpec> infer_split(const TensorSpec& x, const Config& values) {
  return piece_specs(x, values, values["axis"].as_int(), kEqual);
}

/// A split along a fixed axis. For `hsplit`, a vector's only axis stands for axis 1.
template <int64_t kAxis>
Op<Tensors, const Tensor&, const Sizes&> split_along(OpName name) {
  static constexpr auto kAxisOf = [](const Shape& shape) { return kAxis == 1 && shape.rank() == 1 ? 0 : kAxis; };
  return {name,
          {"x", "indices_or_sections"},
          [](const Tensor& x, const Sizes& cuts) { return lower_split(x, cuts, kAxisOf(x.shape())); },
          {.infer = [](const TensorSpec& x, const Config& values) {
            return piece_specs(x, values, kAxisOf(x.shape), true);
          }}};
}

Tensors lower_unstack(const Tensor& x, std::optional<int64_t> num, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  if (num && *num != x.dim(axis)) fail("num is {}, but axis {} of shape {} differs", *num, axis, x.shape());
  if (x.dim(axis) == 0) return {};
  Tensors slices = lower_split(x, x.dim(axis), axis);
  for (Tensor& slice : slices) slice = prim::reshape(slice, drop_axes(x.shape(), {axis}));
  return slices;
}

void fill_unstack(std::span<Shape> operands, const Config& values) {
  const int64_t axis = values["axis"].as_int();
  if (operands[0][axis] != kUnknown) return;
  if (values["num"].is_null() || values["num"].as_int() < 0) {
    fail("axis {} of shape {} is unknown, so `num` must give its size", axis, operands[0]);
  }
  operands[0] = operands[0].with(axis, values["num"].as_int());
}

const Op kSplit{
    {"numpy", "Split", "split"}, {"x", "indices_or_sections", "axis"}, lower_split<true>, {.infer = infer_split<true>}};
const Op kUnstack{{"core", "Unstack", "unstack"}, {"x", "num", "axis"}, lower_unstack, {.fill = fill_unstack}};
const Op kArraySplit{{"numpy", "ArraySplit", "array_split"},
                     {"x", "indices_or_sections", "axis"},
                     lower_split<false>,
                     {.infer = infer_split<false>}};
const auto kVsplit = split_along<0>({"numpy", "Vsplit", "vsplit"});
const auto kHsplit = split_along<1>({"numpy", "Hsplit", "hsplit"});
const auto kDsplit = split_along<2>({"numpy", "Dsplit", "dsplit"});

}  // namespace

Tensors split(const Tensor& x, const Sizes& indices_or_sections, int64_t axis) {
  return kSplit(x, indices_or_sections, axis);
}
Tensors unstack(const Tensor& x, std::optional<int64_t> num, int64_t axis) { return kUnstack(x, num, axis); }
Tensors array_split(const Tensor& x, const Sizes& indices_or_sections, int64_t axis) {
  return kArraySplit(x, indices_or_sections, axis);
}
Tensors vsplit(const Tensor& x, const Sizes& indices_or_sections) { return kVsplit(x, indices_or_sections); }
Tensors hsplit(const Tensor& x, const Sizes& indices_or_sections) { return kHsplit(x, indices_or_sections); }
Tensors dsplit(const Tensor& x, const Sizes& indices_or_sections) { return kDsplit(x, indices_or_sections); }

}  // namespace cornu::ops
