#include "tests/core/fuzz/builder.h"

#include <algorithm>
#include <cmath>

namespace cornu::testing {

using ir::Op;

void GraphBuilder::unary() {
  const Item x = pick();
  const auto of = [](Op op, const Tensor& operand) { return ir::apply(op, {operand}); };
  switch (dice_.below(is_real() ? 10 : 3)) {
    case 0: keep(x.moved(of(dice_.one_in(4) ? Op::StopGradient : Op::Neg, x.tensor))); break;
    case 1: {
      const Item d = decisive(x);
      keep(d.moved(of(dice_.one_in(2) ? Op::Relu : Op::Abs, d.tensor)));
      break;
    }
    case 2: {
      const Item d = decisive(x);
      const auto through = dice_.among<DType>({DType::UInt8, DType::Int32, DType::Int64});
      keep({prim::cast(prim::cast(d.tensor, through), recipe_.dtype), d.bound, true});
      break;
    }
    // This has no kink, so it may follow anything.
    case 3: keep({prim::mul(of(Op::Relu, x.tensor), x.tensor), x.bound * x.bound}); break;
    case 4: keep({of(dice_.one_in(2) ? Op::Exp : Op::Expm1, limited(x, 2).tensor), std::exp(2)}); break;
    case 5: {
      const Tensor positive = prim::add(prim::mul(x.tensor, x.tensor), constant(1));
      keep({of(dice_.among<Op>({Op::Log, Op::Log1p, Op::Sqrt}), positive), x.bound + 1});
      break;
    }
    default: keep({of(dice_.among<Op>({Op::Tanh, Op::Sigmoid, Op::Erf, Op::Sin, Op::Cos}), x.tensor), 1});
  }
}

void GraphBuilder::binary() {
  Item a = pick();
  // Zero and one are what the simplifier looks for.
  Item b = dice_.one_in(5) ? Item{constant(static_cast<double>(dice_.between(-1, 2)))} : partner(a.shape());
  if (dice_.one_in(2)) std::swap(a, b);
  switch (dice_.below(7)) {
    case 0:
    case 1: keep({prim::add(a.tensor, b.tensor), a.bound + b.bound}); break;
    case 2: keep({prim::sub(a.tensor, b.tensor), a.bound + b.bound}); break;
    case 3: keep({prim::div(a.tensor, prim::add(prim::mul(b.tensor, b.tensor), constant(1))), a.bound}); break;
    case 4: {
      const Item c = decisive(a);
      const Item d = decisive(b);
      const Tensor extreme = ir::apply(dice_.one_in(2) ? Op::Max : Op::Min, {c.tensor, d.tensor});
      keep({extreme, std::max(c.bound, d.bound), c.exact && d.exact});
      break;
    }
    default: keep({prim::mul(a.tensor, b.tensor), a.bound * b.bound});
  }
}

void GraphBuilder::choose() {
  const Item a = pick();
  const Item b = partner(a.shape());
  const Tensor left = decisive(partner(a.shape())).tensor;
  const Tensor right = decisive(partner(a.shape())).tensor;
  Tensor mask = ir::apply(dice_.among<Op>({Op::Less, Op::LessEqual, Op::Equal}), {left, right});
  if (dice_.one_in(3)) mask = ir::apply(Op::Not, {mask});
  if (mask.numel() > 0 && mask.rank() > 0 && dice_.one_in(4)) {
    mask = prim::reduce(dice_.one_in(2) ? Op::ReduceMax : Op::ReduceMin, mask, {dice_.below(mask.rank())});
  }
  // A check that passes still has to run, and makes the step hold its writes back.
  if (dice_.one_in(4)) prim::check(ir::apply(Op::Equal, {a.tensor, a.tensor}), a.tensor, "{} is not a number");
  if (dice_.one_in(3)) {
    keep(a.moved(prim::mul(a.tensor, prim::cast(mask, recipe_.dtype))));
  } else {
    keep({prim::select(mask, a.tensor, b.tensor), std::max(a.bound, b.bound), a.exact && b.exact});
  }
}

void GraphBuilder::reduce() {
  Item x = pick();
  Ints axes;
  Ints kept;
  double count = 1;
  for (int64_t axis = 0; axis < x.shape().rank(); ++axis) {
    if (dice_.one_in(2) || (axes.empty() && axis == x.shape().rank() - 1)) {
      axes.push_back(axis);
      count *= static_cast<double>(x.shape()[axis]);
    } else {
      kept.push_back(x.shape()[axis]);
    }
  }
  if (count > 0 && dice_.one_in(3)) {
    x = decisive(x);
    x = x.moved(prim::reduce(dice_.one_in(2) ? Op::ReduceMax : Op::ReduceMin, x.tensor, axes));
  } else if (count <= 4 && dice_.one_in(3)) {
    x = {prim::reduce(Op::ReduceProd, x.tensor, axes), std::pow(x.bound, count)};
  } else {
    const Tensor sum = prim::reduce(Op::ReduceSum, x.tensor, axes);
    x = is_real() && count > 8 ? Item{prim::div(sum, constant(count)), x.bound} : Item{sum, x.bound * count};
  }
  keep(dice_.one_in(2) ? x : x.moved(prim::reshape(x.tensor, kept)));
}

/// Softmax or standardisation: reductions whose results flow back over their operand.
void GraphBuilder::normalize() {
  const Item x = pick();
  if (x.shape().rank() == 0 || x.tensor.numel() == 0) return;
  const int64_t axis = dice_.one_in(2) ? x.shape().rank() - 1 : dice_.below(x.shape().rank());
  const auto sum = [&](const Tensor& operand) { return prim::reduce(Op::ReduceSum, operand, {axis}); };
  if (dice_.one_in(2)) {
    const Tensor top = ir::apply(Op::StopGradient, {prim::reduce(Op::ReduceMax, x.tensor, {axis})});
    const Tensor powers = ir::apply(Op::Exp, {prim::sub(x.tensor, top)});
    keep({prim::div(powers, sum(powers)), 1});
    return;
  }
  const Tensor count = constant(static_cast<double>(x.shape()[axis]));
  const Tensor centred = prim::sub(x.tensor, prim::div(sum(x.tensor), count));
  const Tensor variance = prim::div(sum(prim::mul(centred, centred)), count);
  keep({prim::div(centred, ir::apply(Op::Sqrt, {prim::add(variance, constant(1))})), 2 * x.bound});
}

void GraphBuilder::product() {
  Item a = pick();
  if (a.shape().rank() < 2) a = fit(a, {1, a.tensor.numel()});
  if (a.shape().rank() > 3) a = fit(a, {Shape(Ints(a.shape().begin(), a.shape().end() - 1)).numel(), a.shape()[-1]});
  const bool transpose_a = dice_.one_in(3);
  const bool transpose_b = dice_.one_in(3);
  const int64_t inner = a.shape()[transpose_a ? -2 : -1];
  const int64_t room = recipe_.most * std::min(a.shape()[-1], a.shape()[-2]) / std::max<int64_t>(a.tensor.numel(), 1);
  const int64_t columns =
      std::clamp<int64_t>(dice_.among<int64_t>({1, 3, 10, 16, 33, inner}), 1, std::clamp<int64_t>(room, 1, 200));
  const Shape shape = a.shape().with(-2, transpose_b ? columns : inner).with(-1, transpose_b ? inner : columns);
  const Item b = fit(dice_.one_in(2) ? Item{dice_.among(variables_)} : pick(), shape);
  // A sum of terms with mixed signs grows with the root of their number.
  const double terms = std::max(1.0, static_cast<double>(inner));
  Tensor result = prim::matmul(a.tensor, b.tensor, transpose_a, transpose_b);
  if (dice_.one_in(2)) result = prim::add(result, fit(limited(pick(), 1), {columns}).tensor);
  if (inner > 16) result = prim::mul(result, constant(1 / std::sqrt(terms)));
  keep({result, (a.bound * b.bound * terms) + 1});
}

void GraphBuilder::window() {
  const Item x = pick();
  const int64_t rank = x.shape().rank();
  if (rank < 3 || rank > 5 || x.tensor.numel() == 0) return;
  ir::attr::Window window;
  for (int64_t axis = 1; axis < rank - 1; ++axis) {
    window.input.push_back(x.shape()[axis]);
    window.size.push_back(dice_.between(1, std::min<int64_t>(3, x.shape()[axis])));
    window.stride.push_back(dice_.between(1, 2));
    window.dilation.push_back(1);
    window.pad_low.push_back(dice_.below(window.size.back()) / 2);
    window.pad_high.push_back(dice_.below(window.size.back()));
  }
  const int64_t channels = x.shape()[-1];
  if (channels > 64 || dice_.one_in(2)) {
    const Item d = decisive(x);
    keep(d.moved(apply(ir::primitive(Op::MaxPool), {&d.tensor, 1}, window).front()));
    return;
  }
  Ints shape = window.size;
  shape.insert(shape.end(), {channels, dice_.between(1, channels + 1)});
  const Item kernel = fit(pick(), shape);
  const auto terms = static_cast<double>(window.taps() * channels);
  const Tensor y = ir::apply(Op::Conv, {x.tensor, kernel.tensor}, window);
  keep({prim::mul(y, constant(1 / std::sqrt(terms))), x.bound * kernel.bound * std::sqrt(terms)});
}

}  // namespace cornu::testing
