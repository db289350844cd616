#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <algorithm>

namespace cornu {

/// Keras also saves one number for all sides, one pair for all axes, or one number an axis.
template <>
struct ConfigTraits<ops::PadWidth> {
  static Config write(const ops::PadWidth& widths) {
    Config list = Config::list();
    for (const auto& [before, after] : widths) list.push_back(Config::list({before, after}));
    return list;
  }
  static ops::PadWidth read(const Config& config) {
    const auto pair = [](const Config& saved) {
      const Ints sides = read_config<Sizes>(saved).values();
      if (sides.empty() || sides.size() > 2) fail("expected one or two widths, got {}", saved);
      return std::pair(sides.front(), sides.back());
    };
    if (!config.is_list() || (!config.items().empty() && !config.items().front().is_list())) return {pair(config)};
    ops::PadWidth widths;
    for (const Config& item : config.items()) widths.push_back(pair(item));
    return widths;
  }
};

namespace ops {
namespace {

/// Each piece is a tensor of its own, so a count from a damaged file must not be taken at its word.
constexpr int64_t kMostPieces = int64_t{1} << 20;

Tensor lower_concatenate(const Tensors& xs, int64_t axis) {
  if (xs.empty()) fail("needs at least one tensor");
  axis = normalize_axis(axis, xs[0].rank());
  const DType type = common_type(xs);
  Tensors pieces;
  for (const Tensor& x : xs) {
    if (x.rank() != xs[0].rank() || x.shape().with(axis, 0) != xs[0].shape().with(axis, 0)) {
      fail("shapes {} and {} may differ only on axis {}", xs[0].shape(), x.shape(), axis);
    }
    pieces.push_back(convert(x, type));
  }
  return prim::concat(pieces, axis);
}

void fill_concatenate(std::span<Shape> operands, const Config& values) {
  fill_other_axes(operands, values, fill_equal);
}

Tensor lower_stack(const Tensors& xs, int64_t axis) {
  if (xs.empty()) fail("needs at least one tensor");
  axis = normalize_axis(axis, xs[0].rank() + 1);
  const DType type = common_type(xs);
  Tensors pieces;
  for (const Tensor& x : xs) {
    if (x.shape() != xs[0].shape()) fail("expected equal shapes, got {} and {}", xs[0].shape(), x.shape());
    pieces.push_back(prim::reshape(convert(x, type), insert_axis(x.shape(), axis, 1)));
  }
  return prim::concat(pieces, axis);
}

Ints piece_sizes(int64_t length, const Sizes& cuts) {
  if (cuts.is_none()) fail("needs a number of sections or a list of positions");
  if (cuts.is_single()) {
    const int64_t count = cuts.values().front();
    if (count < 1 || count > kMostPieces) fail("expected 1 to {} sections, got {}", kMostPieces, count);
    if (length != kUnknown && length % count != 0)
      fail("can't cut an axis of size {} into {} equal sections", length, count);
    Ints sizes(count, length == kUnknown ? kUnknown : length / count);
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

Tensors lower_split(const Tensor& x, const Sizes& cuts, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  return ir::apply(ir::primitive(ir::Op::Split), {&x, 1}, ir::attr::Pieces{axis, piece_sizes(x.dim(axis), cuts)});
}

std::vector<TensorSpec> infer_split(const TensorSpec& x, const Config& values) {
  const int64_t axis = values["axis"].as_int();
  std::vector<TensorSpec> specs;
  for (const int64_t size : piece_sizes(x.shape[axis], read_config<Sizes>(values["indices_or_sections"]))) {
    specs.push_back({x.shape.with(axis, size), x.dtype});
  }
  return specs;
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

/// The mirror images repeat with a period of two lengths, less the two edges if those are not doubled.
Tensor pad_mirrored(const Tensor& x, int64_t axis, int64_t before, int64_t size, bool with_edge) {
  const int64_t length = x.dim(axis);
  if (length == 0) fail("can't mirror the empty axis {} of shape {}", axis, x.shape());
  const int64_t period = with_edge ? 2 * length : std::max<int64_t>((2 * length) - 2, 1);
  const Tensor place = positions(size, 0, 1);
  const Tensor shifted = prim::sub(place, whole(before, place));
  const Tensor phase = prim::sub(shifted, prim::mul(prim::div(shifted, whole(period, place)), whole(period, place)));
  const Tensor back = prim::sub(whole(with_edge ? period - 1 : period, place), phase);
  return gather_axis(x, ir::apply(ir::Op::Min, {phase, back}), axis);
}

Tensor lower_pad(const Tensor& x, const PadWidth& pad_width, const std::string& mode, const Tensor& constant_values) {
  if (pad_width.size() != 1 && std::ssize(pad_width) != x.rank()) {
    fail("expected one pair of widths, or one for each axis of shape {}; got {}", x.shape(), pad_width.size());
  }
  Ints start;
  Ints dims;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = pad_width[pad_width.size() == 1 ? 0 : axis];
    if (before < 0 || after < 0) fail("widths can't be negative, got ({}, {})", before, after);
    start.push_back(before);
    dims.push_back(add_sizes(x.dim(axis), add_sizes(before, after)));
  }
  if (mode == "constant") {
    const ir::attr::Strided place{start, Ints(x.rank(), 1), dims};
    if (!constant_values.defined()) return ir::apply(ir::Op::Pad, {x}, place);
    if (constant_values.rank() != 0) fail("constant_values must be a scalar, got shape {}", constant_values.shape());
    const Tensor inside = ir::apply(ir::Op::Pad, {prim::full({x.shape(), DType::Bool}, 1)}, place);
    return prim::select(inside, ir::apply(ir::Op::Pad, {x}, place), convert(constant_values, x.dtype()));
  }
  if (mode != "reflect" && mode != "symmetric") {
    fail(R"(mode must be "constant", "reflect" or "symmetric", got "{}")", mode);
  }
  if (constant_values.defined()) fail(R"(constant_values needs the mode "constant", got "{}")", mode);
  Tensor result = x;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (dims[axis] != x.dim(axis)) result = pad_mirrored(result, axis, start[axis], dims[axis], mode == "symmetric");
  }
  return result;
}

const Ints& repeat_counts(const Sizes& repeats) {
  if (repeats.is_none() || std::ranges::any_of(repeats.values(), [](int64_t count) { return count < 0; })) {
    fail("repeats must be counts of 0 or more, got {}", write_config(repeats));
  }
  return repeats.values();
}

/// Copies along a new axis before `axis` or after it, merged into that one.
Tensor copies_along(const Tensor& x, int64_t axis, int64_t count, bool in_place) {
  if (count == 1) return x;
  const int64_t at = in_place ? axis + 1 : axis;
  const Tensor spread =
      prim::broadcast(prim::reshape(x, insert_axis(x.shape(), at, 1)), insert_axis(x.shape(), at, count));
  return prim::reshape(spread, x.shape().with(axis, multiply_sizes(x.dim(axis), count)));
}

Tensor lower_tile(const Tensor& x, const Sizes& repeats) {
  const Ints& counts = repeat_counts(repeats);
  Shape shape = x.shape();
  while (shape.rank() < std::ssize(counts)) shape = insert_axis(shape, 0, 1);
  Tensor result = prim::reshape(x, shape);
  int64_t axis = shape.rank() - std::ssize(counts);
  for (const int64_t count : counts) result = copies_along(result, axis++, count, false);
  return result;
}

Tensor lower_repeat(const Tensor& tensor, const Sizes& repeats, std::optional<int64_t> given) {
  const auto [x, axis] = AlongAxis(tensor, given);
  const Ints& counts = repeat_counts(repeats);
  if (counts.size() == 1) return copies_along(x, axis, counts.front(), true);
  if (std::ssize(counts) != x.dim(axis)) fail("got {} counts for an axis of size {}", counts.size(), x.dim(axis));
  if (counts.empty()) return x;
  Tensors pieces = lower_split(x, x.dim(axis), axis);
  for (size_t i = 0; i < counts.size(); ++i) pieces[i] = prim::broadcast(pieces[i], x.shape().with(axis, counts[i]));
  return prim::concat(pieces, axis);
}

void fill_repeat(std::span<Shape> operands, const Config& values) {
  Shape length{std::ssize(read_config<Sizes>(values["repeats"]).values())};
  if (length[0] != 1 && !values["axis"].is_null()) unify(operands[0], values["axis"].as_int(), length, 0);
}

Tensor lower_append(const Tensor& x1, const Tensor& x2, std::optional<int64_t> axis) {
  return axis ? lower_concatenate({x1, x2}, *axis) : lower_concatenate({ravel(x1), ravel(x2)}, 0);
}

void fill_append(std::span<Shape> operands, const Config& values) {
  if (!values["axis"].is_null()) fill_concatenate(operands, values);
}

/// The tensors with leading axes of size 1, up to that rank.
Tensors at_least(Tensors xs, int64_t rank) {
  for (Tensor& x : xs) {
    while (x.rank() < rank) x = expand_dims(x, 0);
  }
  return xs;
}

Tensor lower_hstack(const Tensors& xs) {
  return lower_concatenate(at_least(xs, 1), !xs.empty() && xs[0].rank() > 1 ? 1 : 0);
}
Tensor lower_vstack(const Tensors& xs) { return lower_concatenate(at_least(xs, 2), 0); }

void fill_hstack(std::span<Shape> operands, const Config& /*values*/) {
  if (!operands.empty() && operands[0].rank() > 1) fill_concatenate(operands, Config::dict({{"axis", 1}}));
}

void fill_vstack(std::span<Shape> operands, const Config& /*values*/) {
  for (Shape& a : operands) {
    for (Shape& b : operands) {
      for (int64_t axis = -1; axis > -std::max<int64_t>(a.rank(), 2); --axis) unify(a, axis, b, axis);
    }
  }
}

Tensors lower_meshgrid(const Tensors& x, const std::string& indexing) {
  if (indexing != "xy" && indexing != "ij") fail(R"(indexing must be "xy" or "ij", got "{}")", indexing);
  if (x.size() < 2) fail("needs at least two tensors, got {}", x.size());
  Ints places = Axes().resolve(std::ssize(x));
  if (indexing == "xy") std::swap(places[0], places[1]);
  Ints grid(x.size());
  for (size_t i = 0; i < x.size(); ++i) grid[places[i]] = x[i].numel();
  Tensors spread;
  for (size_t i = 0; i < x.size(); ++i) {
    spread.push_back(
        prim::broadcast(prim::reshape(x[i], Shape(Ints(x.size(), 1)).with(places[i], x[i].numel())), grid));
  }
  return spread;
}

const Op kConcatenate{
    {"numpy", "Concatenate", "concatenate"}, {"xs", "axis"}, lower_concatenate, {.fill = fill_concatenate}};
const Op kStack{{"numpy", "Stack", "stack"}, {"x", "axis"}, lower_stack, {.fill = fill_equal}};
const Op kSplit{{"numpy", "Split", "split"}, {"x", "indices_or_sections", "axis"}, lower_split, {.infer = infer_split}};
const Op kUnstack{{"core", "Unstack", "unstack"}, {"x", "num", "axis"}, lower_unstack, {.fill = fill_unstack}};
const Op kPad{{"numpy", "Pad", "pad"}, {"x", "pad_width", "mode", keyword("constant_values")}, lower_pad};
const Op kTile{{"numpy", "Tile", "tile"}, {"x", "repeats"}, lower_tile};
const Op kRepeat{{"numpy", "Repeat", "repeat"}, {"x", "repeats", "axis"}, lower_repeat, {.fill = fill_repeat}};
const Op kAppend{{"numpy", "Append", "append"}, {"x1", "x2", "axis"}, lower_append, {.fill = fill_append}};
const Op kHstack{{"numpy", "Hstack", "hstack"}, {"xs"}, lower_hstack, {.fill = fill_hstack}};
const Op kVstack{{"numpy", "Vstack", "vstack"}, {"xs"}, lower_vstack, {.fill = fill_vstack}};
const Op kMeshgrid{{"numpy", "Meshgrid", "meshgrid"}, {variadic("x"), "indexing"}, lower_meshgrid};

}  // namespace

Tensor concatenate(const Tensors& xs, int64_t axis) { return kConcatenate(xs, axis); }
Tensor stack(const Tensors& x, int64_t axis) { return kStack(x, axis); }
Tensors split(const Tensor& x, const Sizes& indices_or_sections, int64_t axis) {
  return kSplit(x, indices_or_sections, axis);
}
Tensors unstack(const Tensor& x, std::optional<int64_t> num, int64_t axis) { return kUnstack(x, num, axis); }
Tensor pad(const Tensor& x, const PadWidth& pad_width, const std::string& mode, const Tensor& constant_values) {
  return kPad(x, pad_width, mode, constant_values);
}
Tensor tile(const Tensor& x, const Sizes& repeats) { return kTile(x, repeats); }
Tensor repeat(const Tensor& x, const Sizes& repeats, std::optional<int64_t> axis) { return kRepeat(x, repeats, axis); }
Tensor append(const Tensor& x1, const Tensor& x2, std::optional<int64_t> axis) { return kAppend(x1, x2, axis); }
Tensor hstack(const Tensors& xs) { return kHstack(xs); }
Tensor vstack(const Tensors& xs) { return kVstack(xs); }
Tensors meshgrid(const Tensors& x, const std::string& indexing) { return kMeshgrid(x, indexing); }

}  // namespace ops
}  // namespace cornu
