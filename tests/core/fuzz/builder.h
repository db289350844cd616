#pragma once

#include <cornu/core/primitives/build.h>

#include "tests/core/fuzz/random_graph.h"

namespace cornu::testing {

/// A value of a random graph.
struct Item {
  Tensor tensor;
  /// No element is larger. Keeping this small keeps the values finite.
  double bound = kStateBound;
  /// Whether every backend must give the same bits, since nothing on the way has rounded.
  bool exact = false;
  bool used = false;

  const Shape& shape() const { return tensor.shape(); }
  /// The same elements, rearranged.
  Item moved(Tensor rearranged) const { return {std::move(rearranged), bound, exact}; }
};

/// Grows a pool of values, each step adding some that are made from those before.
class GraphBuilder {
 public:
  GraphBuilder(const GraphRecipe& recipe, std::span<const Tensor> inputs, Variables variables);

  void grow(int64_t steps);
  /// The values that nothing uses, and a few that something does.
  Tensors outputs();

 private:
  bool is_real() const { return is_floating(recipe_.dtype); }
  bool fits(const Shape& shape) const { return shape.numel() <= recipe_.most; }
  Tensor constant(double value) const;

  // Choosing operands.
  Item pick();
  Item use(size_t index);
  /// A value that broadcasts to the shape.
  Item partner(const Shape& shape);
  /// The item cut, padded, repeated or reshaped to the shape.
  Item fit(const Item& item, const Shape& shape);
  /// The item, scaled or squashed if need be.
  Item limited(const Item& item, double bound);
  /// A value of the item's shape on which all backends make the same comparisons.
  Item decisive(const Item& item);
  void keep(const Item& item);

  // The steps that rearrange.
  Shape regrouped(const Shape& shape);
  Item strided(const Item& x, bool pad);
  void view();
  void join_or_split();
  void index();

  // The steps that compute.
  void unary();
  void binary();
  void choose();
  void reduce();
  void normalize();
  void product();
  void window();

  // The steps with state or control flow.
  /// A builder for a loop body or a branch, which may capture this one's values.
  GraphBuilder nested(uint64_t seed) const;
  /// One of the latest values, as a carry or a variable's new value.
  Tensor state_like(const Shape& shape);
  void touch_variable();
  void loop();
  void branch();

  GraphRecipe recipe_;
  Dice dice_;
  Variables variables_;
  std::vector<Item> pool_;
  size_t inputs_;
  int depth_ = 0;
};

}  // namespace cornu::testing
