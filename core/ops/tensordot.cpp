#include <cornu/core/ops/contraction.h>
#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <algorithm>

namespace cornu::ops {
namespace {

/// The axes of each operand that are summed over, pair by pair.
struct SummedAxes {
  Ints first;
  Ints second;
};
using SummedAxesRule = SummedAxes (*)(const Shape& a, const Shape& b);

SummedAxes axes_of_dot(const Shape& a, const Shape& b) {
  if (a.rank() == 0 || b.rank() == 0) return {};
  return {{a.rank() - 1}, {std::max<int64_t>(b.rank() - 2, 0)}};
}

SummedAxes axes_of_inner(const Shape& a, const Shape& b) {
  if (a.rank() == 0 || b.rank() == 0) return {};
  return {{a.rank() - 1}, {b.rank() - 1}};
}

/// `axes` is a count, or a pair of axes or of lists.
SummedAxes axes_of_tensordot(const Shape& a, const Shape& b, const Config& axes) {
  SummedAxes summed;
  if (!axes.is_list()) {
    const int64_t count = axes.as_int();
    if (count < 0 || count > std::min(a.rank(), b.rank()))
      fail("can't sum over {} axes of shapes {} and {}", count, a, b);
    summed = {Axes().resolve(count), Axes().resolve(count)};
    for (int64_t& axis : summed.first) axis += a.rank() - count;
    return summed;
  }
  if (axes.items().size() == 2) {
    summed = {read_config<Axes>(axes.items()[0]).resolve(a.rank()),
              read_config<Axes>(axes.items()[1]).resolve(b.rank())};
  }
  if (axes.items().size() != 2 || summed.first.size() != summed.second.size()) {
    fail("expected as many axes of x1 as of x2, got {}", axes);
  }
  return summed;
}

Tensor sum_of_products(const Tensor& x1, const Tensor& x2, const SummedAxes& summed) {
  const Ints first = Axes().resolve(x1.rank());
  Ints second = Axes().resolve(x2.rank());
  for (int64_t& label : second) label += x1.rank();
  Ints output = first;
  output.insert(output.end(), second.begin(), second.end());
  for (size_t i = 0; i < summed.first.size(); ++i) {
    const int64_t a = summed.first[i];
    const int64_t b = summed.second[i];
    if (x1.dim(a) != x2.dim(b))
      fail("axis {} of shape {} must match axis {} of shape {}", a, x1.shape(), b, x2.shape());
    std::erase(output, a);
    std::erase(output, std::exchange(second[b], a));
  }
  return contract({{x1, first}, {x2, second}}, output);
}

void unify_summed(std::span<Shape> operands, const SummedAxes& summed) {
  for (size_t i = 0; i < summed.first.size(); ++i) unify(operands[0], summed.first[i], operands[1], summed.second[i]);
}

template <SummedAxesRule kRule>
BinaryOp summing_op(OpName name) {
  const auto lower = [](const Tensor& x1, const Tensor& x2) {
    return sum_of_products(x1, x2, kRule(x1.shape(), x2.shape()));
  };
  const auto fill = [](std::span<Shape> operands, const Config& /*values*/) {
    if (operands.size() == 2) unify_summed(operands, kRule(operands[0], operands[1]));
  };
  return {name, {"x1", "x2"}, lower, {.fill = fill}};
}

Tensor lower_tensordot(const Tensor& x1, const Tensor& x2, const Config& axes) {
  return sum_of_products(x1, x2, axes_of_tensordot(x1.shape(), x2.shape(), axes));
}

void fill_tensordot(std::span<Shape> operands, const Config& values) {
  if (operands.size() == 2) unify_summed(operands, axes_of_tensordot(operands[0], operands[1], values["axes"]));
}

Tensor lower_outer(const Tensor& x1, const Tensor& x2) { return expand_dims(ravel(x1), 1) * ravel(x2); }

Tensor lower_vdot(const Tensor& x1, const Tensor& x2) { return dot(ravel(x1), ravel(x2)); }

/// One operand with an unknown size can take it from the other's count.
void fill_vdot(std::span<Shape> operands, const Config& values) {
  if (operands.size() != 2) return;
  for (const size_t i : {0U, 1U}) {
    Ints dims = operands[i].dims();
    if (!operands[1 - i].is_known() || std::ranges::count(dims, kUnknown) != 1) continue;
    int64_t& unknown = *std::ranges::find(dims, kUnknown);
    unknown = 1;
    unknown = operands[1 - i].numel() / std::max<int64_t>(Shape(dims).numel(), 1);
    operands[i] = dims;
  }
  if (operands[0].matches(operands[1])) fill_equal(operands, values);
}

Tensor lower_kron(const Tensor& x1, const Tensor& x2) {
  Ints blocks;
  Ints within;
  Ints merged;
  for (int64_t axis = -std::max(x1.rank(), x2.rank()); axis < 0; ++axis) {
    const auto size = [axis](const Tensor& x) { return axis < -x.rank() ? 1 : x.dim(axis); };
    blocks.insert(blocks.end(), {size(x1), 1});
    within.insert(within.end(), {1, size(x2)});
    merged.push_back(multiply_sizes(size(x1), size(x2)));
  }
  const DType type = common_type({x1, x2});
  return prim::reshape(prim::reshape(convert(x1, type), blocks) * prim::reshape(convert(x2, type), within), merged);
}

Tensor lower_cdist(const Tensor& x, const Tensor& y) {
  if (x.rank() < 2 || y.rank() < 2 || x.dim(-1) != y.dim(-1)) {
    fail("expected matrices with rows of one length, got shapes {} and {}", x.shape(), y.shape());
  }
  const DType type = float_type({x, y});
  return sqrt(sum(square(expand_dims(convert(x, type), -2) - expand_dims(convert(y, type), -3)), -1));
}

Tensor lower_cross(const Tensor& x1, const Tensor& x2, int64_t axisa, int64_t axisb, int64_t axisc,
                   std::optional<int64_t> axis) {
  const auto elements = [&](const Tensor& x, int64_t own_axis) {
    const int64_t along = axis.value_or(own_axis);
    if (x.dim(along) != 2 && x.dim(along) != 3)
      fail("expected vectors of 2 or 3 elements along axis {}, got shape {}", along, x.shape());
    return unstack(x, std::nullopt, along);
  };
  Tensors a = elements(x1, axisa);
  Tensors b = elements(x2, axisb);
  const auto area = [&](size_t i, size_t j) { return (a[i] * b[j]) - (a[j] * b[i]); };
  if (a.size() == 2 && b.size() == 2) return area(0, 1);
  a.resize(3, zeros_like(a[0]));
  b.resize(3, zeros_like(b[0]));
  return stack({area(1, 2), area(2, 0), area(0, 1)}, axis.value_or(axisc));
}

/// The axes that the vectors don't lie along broadcast together.
void fill_cross(std::span<Shape> operands, const Config& values) {
  if (operands.size() != 2) return;
  const auto shared = read_config<std::optional<int64_t>>(values["axis"]);
  const auto along = [&](size_t i) {
    return Axes(shared.value_or(read_config<int64_t>(values[i == 0 ? "axisa" : "axisb"]))).resolve(operands[i].rank());
  };
  for (size_t i = 0; i < 2; ++i) {
    // It decides the result's rank.
    if (operands[i][along(i)[0]] == kUnknown)
      fail("the length of the vectors must be known, got shape {}", operands[i]);
  }
  std::array others{drop_axes(operands[0], along(0)), drop_axes(operands[1], along(1))};
  fill_broadcast(others, values);
  for (size_t i = 0; i < 2; ++i) {
    for (int64_t k = 0; k < others[i].rank(); ++k) unify(operands[i], k < along(i)[0] ? k : k + 1, others[i], k);
  }
}

void fill_cdist(std::span<Shape> operands, const Config& /*values*/) {
  if (operands.size() != 2) return;
  unify(operands[0], -1, operands[1], -1);
  fill_other_axes(operands, Config::dict({{"axis", -2}}), fill_broadcast);
}

const Op kTensordot{
    {"numpy", "Tensordot", "tensordot"}, {"x1", "x2", "axes"}, lower_tensordot, {.fill = fill_tensordot}};
const BinaryOp kDot = summing_op<axes_of_dot>({"numpy", "Dot", "dot"});
const BinaryOp kInner = summing_op<axes_of_inner>({"numpy", "Inner", "inner"});
const BinaryOp kOuter{{"numpy", "Outer", "outer"}, {"x1", "x2"}, lower_outer};
const BinaryOp kVdot{{"numpy", "Vdot", "vdot"}, {"x1", "x2"}, lower_vdot, {.fill = fill_vdot}};
const BinaryOp kKron{{"numpy", "Kron", "kron"}, {"x1", "x2"}, lower_kron};
const BinaryOp kCdist{{"math", "CDist", "cdist"}, {"x", "y"}, lower_cdist, {.fill = fill_cdist}};
const Op kCross{
    {"numpy", "Cross", "cross"}, {"x1", "x2", "axisa", "axisb", "axisc", "axis"}, lower_cross, {.fill = fill_cross}};

}  // namespace

Tensor tensordot(const Tensor& x1, const Tensor& x2, int64_t axes) { return kTensordot(x1, x2, axes); }
Tensor tensordot(const Tensor& x1, const Tensor& x2, const Axes& axes1, const Axes& axes2) {
  return kTensordot(x1, x2, Config::list({write_config(axes1), write_config(axes2)}));
}
Tensor dot(const Tensor& x1, const Tensor& x2) { return kDot(x1, x2); }
Tensor inner(const Tensor& x1, const Tensor& x2) { return kInner(x1, x2); }
Tensor outer(const Tensor& x1, const Tensor& x2) { return kOuter(x1, x2); }
Tensor vdot(const Tensor& x1, const Tensor& x2) { return kVdot(x1, x2); }
Tensor kron(const Tensor& x1, const Tensor& x2) { return kKron(x1, x2); }
Tensor cdist(const Tensor& x, const Tensor& y) { return kCdist(x, y); }
Tensor cross(const Tensor& x1, const Tensor& x2, int64_t axisa, int64_t axisb, int64_t axisc,
             std::optional<int64_t> axis) {
  return kCross(x1, x2, axisa, axisb, axisc, axis);
}

}  // namespace cornu::ops
