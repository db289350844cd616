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
  Tensors pieces = split(x, x.dim(axis), axis);
  for (size_t i = 0; i < counts.size(); ++i) pieces[i] = prim::broadcast(pieces[i], x.shape().with(axis, counts[i]));
  return prim::concat(pieces, axis);
}

void fill_repeat(std::span<Shape> operands, const Config& values) {
  Shape length{std::ssize(read_config<Sizes>(values["repeats"]).values())};
  if (length[0] != 1 && !values["axis"].is_null()) unify(operands[0], values["axis"].as_int(), length, 0);
}

Tensor lower_append(const Tensor& x1, const Tensor& x2, std::optional<int64_t> axis) {
  if (axis) return lower_concatenate({x1, x2}, *axis);
  return lower_concatenate({ravel(x1), ravel(x2)}, 0);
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

Shape as_layers(Shape shape) {
  while (shape.rank() < 2) shape = insert_axis(shape, 0, 1);
  return shape.rank() == 2 ? insert_axis(shape, 2, 1) : shape;
}

Tensor lower_dstack(const Tensors& xs) {
  Tensors layers;
  for (const Tensor& x : xs) layers.push_back(prim::reshape(x, as_layers(x.shape())));
  return lower_concatenate(layers, 2);
}

void fill_dstack(std::span<Shape> operands, const Config& /*values*/) {
  std::vector<Shape> layers;
  for (const Shape& shape : operands) layers.push_back(as_layers(shape));
  fill_concatenate(layers, Config::dict({{"axis", 2}}));
  for (size_t i = 0; i < layers.size(); ++i) {
    const int64_t rank = operands[i].rank();
    for (int64_t axis = 0; axis < rank; ++axis) unify(operands[i], axis, layers[i], rank == 1 ? 1 : axis);
  }
}

const Op kConcatenate{
    {"numpy", "Concatenate", "concatenate"}, {"xs", "axis"}, lower_concatenate, {.fill = fill_concatenate}};
const Op kStack{{"numpy", "Stack", "stack"}, {"x", "axis"}, lower_stack, {.fill = fill_equal}};
const Op kPad{{"numpy", "Pad", "pad"}, {"x", "pad_width", "mode", keyword("constant_values")}, lower_pad};
const Op kTile{{"numpy", "Tile", "tile"}, {"x", "repeats"}, lower_tile};
const Op kRepeat{{"numpy", "Repeat", "repeat"}, {"x", "repeats", "axis"}, lower_repeat, {.fill = fill_repeat}};
const Op kAppend{{"numpy", "Append", "append"}, {"x1", "x2", "axis"}, lower_append, {.fill = fill_append}};
const Op kHstack{{"numpy", "Hstack", "hstack"}, {"xs"}, lower_hstack, {.fill = fill_hstack}};
const Op kVstack{{"numpy", "Vstack", "vstack"}, {"xs"}, lower_vstack, {.fill = fill_vstack}};
const Op kMeshgrid{{"numpy", "Meshgrid", "meshgrid"}, {variadic("x"), "indexing"}, lower_meshgrid};
const Op kDstack{{"numpy", "Dstack", "dstack"}, {"xs"}, lower_dstack, {.fill = fill_dstack}};

}  // namespace

Tensor concatenate(const Tensors& xs, int64_t axis) { return kConcatenate(xs, axis); }
Tensor stack(const Tensors& x, int64_t axis) { return kStack(x, axis); }
Tensor pad(const Tensor& x, const PadWidth& pad_width, const std::string& mode, const Tensor& constant_values) {
  return kPad(x, pad_width, mode, constant_values);
}
Tensor tile(const Tensor& x, const Sizes& repeats) { return kTile(x, repeats); }
Tensor repeat(const Tensor& x, const Sizes& repeats, std::optional<int64_t> axis) { return kRepeat(x, repeats, axis); }
Tensor append(const Tensor& x1, const Tensor& x2, std::optional<int64_t> axis) { return kAppend(x1, x2, axis); }
Tensor hstack(const Tensors& xs) { return kHstack(xs); }
Tensor vstack(const Tensors& xs) { return kVstack(xs); }
Tensors meshgrid(const Tensors& x, const std::string& indexing) { return kMeshgrid(x, indexing); }
Tensor dstack(const Tensors& xs) { return kDstack(xs); }

}  // namespace ops
}  // namespace cornu
