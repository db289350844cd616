// The pool of values, and the steps with state or control flow.

#include "tests/core/fuzz/builder.h"

#include <cornu/core/ops/control.h>

#include <algorithm>

namespace cornu::testing {
namespace {

using ir::Op;

bool broadcasts_to(const Shape& from, const Shape& to) {
  if (from.rank() > to.rank()) return false;
  for (int64_t axis = -from.rank(); axis < 0; ++axis) {
    if (from[axis] != 1 && from[axis] != to[axis]) return false;
  }
  return true;
}

}  // namespace

Tensors random_graph(const GraphRecipe& recipe, std::span<const Tensor> inputs, const Variables& variables) {
  GraphBuilder builder(recipe, inputs, variables);
  builder.grow(recipe.steps);
  return builder.outputs();
}

GraphBuilder::GraphBuilder(const GraphRecipe& recipe, std::span<const Tensor> inputs, Variables variables)
    : recipe_(recipe), dice_(recipe.seed), variables_(std::move(variables)), inputs_(inputs.size()) {
  for (const Tensor& input : inputs) pool_.push_back({.tensor = input, .exact = true, .used = true});
}

void GraphBuilder::grow(int64_t steps) {
  using Step = void (GraphBuilder::*)();
  using B = GraphBuilder;
  std::vector<Step> kinds;
  const auto offer = [&](Step step, int64_t weight) { kinds.insert(kinds.end(), dice_.between(0, weight), step); };
  // Each graph has its own mix, so that some are long chains of one kind.
  kinds = {&B::binary, &B::view};
  offer(&B::unary, 5);
  offer(&B::binary, 6);
  offer(&B::choose, 2);
  offer(&B::view, 8);
  offer(&B::join_or_split, 3);
  offer(&B::index, 2);
  offer(&B::reduce, 4);
  offer(&B::touch_variable, 4);
  offer(&B::normalize, is_real() ? 2 : 0);
  offer(&B::product, is_real() ? 3 : 0);
  offer(&B::window, is_real() ? 1 : 0);
  offer(&B::loop, depth_ < 2 ? 1 : 0);
  offer(&B::branch, depth_ < 2 ? 1 : 0);
  for (int64_t step = 0; step < steps; ++step) (this->*dice_.among(kinds))();
}

Tensors GraphBuilder::outputs() {
  Tensors tensors;
  for (const Item& item : pool_) {
    if (!item.used || dice_.one_in(12)) tensors.push_back(item.tensor);
  }
  tensors.push_back(pool_.back().tensor);
  return tensors;
}

Tensor GraphBuilder::constant(double value) const { return Tensor::scalar(value, recipe_.dtype); }

Item GraphBuilder::use(size_t index) {
  pool_[index].used = true;
  return pool_[index];
}

Item GraphBuilder::pick() {
  // Mostly the latest, for long chains. An empty or tiny value would make all after it trivial, so it gets a rival.
  const int64_t count = std::ssize(pool_);
  const int64_t index = dice_.one_in(3) ? dice_.below(count) : count - 1 - dice_.below(std::min<int64_t>(count, 2));
  const int64_t rival = dice_.below(count);
  return use(pool_[index].tensor.numel() * 50 < pool_[rival].tensor.numel() && !dice_.one_in(3) ? rival : index);
}

Item GraphBuilder::partner(const Shape& shape) {
  std::vector<size_t> ready;
  for (size_t i = 0; i < pool_.size(); ++i) {
    if (broadcasts_to(pool_[i].shape(), shape)) ready.push_back(i);
  }
  if (ready.size() > 1 && !dice_.one_in(4)) return use(dice_.among(ready));
  Ints dims(shape.begin() + (dice_.one_in(3) ? dice_.between(0, shape.rank()) : 0), shape.end());
  for (int64_t& dim : dims) dim = dice_.one_in(4) ? 1 : dim;
  return fit(use(dice_.below(std::ssize(pool_))), dims);
}

Item GraphBuilder::fit(const Item& item, const Shape& shape) {
  const int64_t have = item.tensor.numel();
  const int64_t want = shape.numel();
  if (have == want) return item.moved(prim::reshape(item.tensor, shape));
  if (broadcasts_to(item.shape(), shape)) return item.moved(prim::broadcast(item.tensor, shape));
  if (have == 0) return item.moved(prim::full({shape, recipe_.dtype}, 1));
  if (item.shape().rank() == shape.rank() && dice_.one_in(2)) {
    Tensor cut = item.tensor;
    for (int64_t axis = 0; axis < shape.rank(); ++axis) {
      const int64_t size = std::min(cut.dim(axis), shape[axis]);
      cut = prim::slice(cut, axis, dice_.between(0, cut.dim(axis) - size), size);
    }
    const ir::attr::Strided corner{Ints(shape.rank(), 0), Ints(shape.rank(), 1), shape};
    return item.moved(cut.shape() == shape ? cut : ir::apply(Op::Pad, {cut}, corner));
  }
  const int64_t copies = std::max<int64_t>(1, (want + have - 1) / have);
  const Tensor flat =
      prim::reshape(prim::broadcast(prim::reshape(item.tensor, {have}), {copies, have}), {copies * have});
  return item.moved(prim::reshape(prim::slice(flat, 0, dice_.between(0, flat.numel() - want), want), shape));
}

Item GraphBuilder::limited(const Item& item, double bound) {
  if (!is_real() || item.bound <= bound) return item;
  if (item.bound < 8 * bound) return {prim::mul(item.tensor, constant(bound / item.bound)), bound};
  return {ir::apply(Op::Tanh, {item.tensor}), 1};
}

Item GraphBuilder::decisive(const Item& item) {
  if (item.exact || !is_real()) return item;
  if (!recipe_.compares_rounded) return fit(use(dice_.below(static_cast<int64_t>(inputs_))), item.shape());
  // Values that are equal on paper may differ in the last bit, so each is moved by an amount of its own.
  const Tensor ramp = prim::cast(prim::iota(item.tensor.numel()), recipe_.dtype);
  const Tensor jitter =
      ir::apply(Op::Sin, {prim::add(ramp, constant(static_cast<double>(dice_.between(1, 999)) + 0.5))});
  return {prim::add(item.tensor, prim::reshape(jitter, item.shape())), item.bound + 1};
}

void GraphBuilder::keep(const Item& item) { pool_.push_back(limited(item, 16)); }

GraphBuilder GraphBuilder::nested(uint64_t seed) const {
  GraphBuilder inner = *this;
  inner.dice_ = Dice(seed);
  ++inner.depth_;
  return inner;
}

Tensor GraphBuilder::state_like(const Shape& shape) { return limited(fit(pick(), shape), kStateBound).tensor; }

void GraphBuilder::touch_variable() {
  const Variable a = dice_.among(variables_);
  const Variable b = dice_.among(variables_);
  const Tensor old = a;
  switch (dice_.below(6)) {
    case 0: a.assign(state_like(a.shape())); break;
    case 1: a.assign(limited({prim::add(old, state_like(a.shape())), 2 * kStateBound}, kStateBound).tensor); break;
    case 2:
      a.assign(fit({b}, a.shape()).tensor);
      b.assign(fit({old}, b.shape()).tensor);
      break;
    case 3:
      // Updated in place, this would read elements that it has already written.
      if (old.rank() > 0) a.assign(ir::apply(Op::Reverse, {old}, ir::attr::Axes{{dice_.below(old.rank())}}));
      break;
    default: break;
  }
  keep({dice_.one_in(2) ? old : a.value()});
}

void GraphBuilder::loop() {
  Tensors init;
  for (int64_t k = dice_.between(0, 3); k > 0; --k) init.push_back(limited(pick(), kStateBound).tensor);
  const int64_t length = dice_.one_in(12) ? 0 : dice_.between(1, 4);
  Tensors xs;
  for (int64_t k = dice_.between(0, 2); k > 0; --k) {
    const Item x = limited(pick(), kStateBound);
    Ints dims = x.shape().dims();
    if (dims.empty() || fits({length * x.tensor.numel()})) dims.insert(dims.begin(), length);
    xs.push_back(fit(x, Shape(dims).with(0, length)).tensor);
  }
  const uint64_t seed = dice_.next();
  const auto body = [&](const TensorTree& carry, const TensorTree& x) {
    GraphBuilder inner = nested(seed);
    const Tensors old = carry.flatten();
    for (const Tensor& parameter : TensorTree{carry, x}.flatten()) inner.pool_.push_back({parameter});
    inner.grow(inner.dice_.between(1, 6));
    Tensors next;
    for (const Tensor& tensor : old) {
      const bool passed_on = inner.dice_.one_in(4);
      next.push_back(passed_on ? inner.fit({inner.dice_.among(old)}, tensor.shape()).tensor
                               : inner.state_like(tensor.shape()));
    }
    Tensors ys;
    for (int64_t k = inner.dice_.between(0, 2); k > 0; --k) {
      const Tensor y = inner.limited(inner.pick(), kStateBound).tensor;
      if (fits({length * y.numel() / 2})) ys.push_back(y);
    }
    return ops::ScanResult{next, ys};
  };
  const ops::ScanResult result = ops::scan(body, init, xs, {.length = length, .reverse = dice_.one_in(3)});
  for (const Tensor& tensor : TensorTree{result.carry, result.ys}.flatten()) keep({tensor});
}

void GraphBuilder::branch() {
  const Tensor predicate = ir::apply(Op::Less, {decisive(fit(pick(), {})).tensor, constant(0)});
  std::vector<Shape> shapes;
  for (int64_t k = dice_.between(0, 2); k > 0; --k) shapes.push_back(pick().shape());
  const auto arm = [&](uint64_t seed) {
    GraphBuilder inner = nested(seed);
    inner.grow(inner.dice_.between(0, 4));
    Tensors results;
    for (const Shape& shape : shapes) results.push_back(inner.state_like(shape));
    return TensorTree(results);
  };
  const uint64_t seed = dice_.next();
  const TensorTree chosen = ops::cond(predicate, [&] { return arm(seed); }, [&] { return arm(~seed); });
  for (const Tensor& tensor : chosen.flatten()) keep({tensor});
}

}  // namespace cornu::testing
