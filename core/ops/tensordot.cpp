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

const Op kTensordot{
    {"numpy", "Tensordot", "tensordot"}, {"x1", "x2", "axes"}, lower_tensordot, {.fill = fill_tensordot}};
const BinaryOp kDot = summing_op<axes_of_dot>({"numpy", "Dot", "dot"});
const BinaryOp kInner = summing_op<axes_of_inner>({"numpy", "Inner", "inner"});
const BinaryOp kOuter{{"numpy", "Outer", "outer"}, {"x1", "x2"}, lower_outer};

}  // namespace

Tensor tensordot(const Tensor& x1, const Tensor& x2, int64_t axes) { return kTensordot(x1, x2, axes); }
Tensor tensordot(const Tensor& x1, const Tensor& x2, const Axes& axes1, const Axes& axes2) {
  return kTensordot(x1, x2, Config::list({write_config(axes1), write_config(axes2)}));
}
Tensor dot(const Tensor& x1, const Tensor& x2) { return kDot(x1, x2); }
Tensor inner(const Tensor& x1, const Tensor& x2) { return kInner(x1, x2); }
Tensor outer(const Tensor& x1, const Tensor& x2) { return kOuter(x1, x2); }

}  // namespace cornu::ops
