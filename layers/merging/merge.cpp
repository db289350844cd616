#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/merging/merge.h>

#include <algorithm>

namespace cornu::layers {
namespace {

const Registration kMerges([] {
  register_builtin<Add>("keras.layers", "Add");
  register_builtin<Subtract>("keras.layers", "Subtract");
  register_builtin<Multiply>("keras.layers", "Multiply");
  register_builtin<Average>("keras.layers", "Average");
  register_builtin<Maximum>("keras.layers", "Maximum");
  register_builtin<Minimum>("keras.layers", "Minimum");
  register_builtin<Concatenate>("keras.layers", "Concatenate");
  register_builtin<Dot>("keras.layers", "Dot");
});

bool has_mask(const Tensor& x) { return x.mask().defined(); }

/// The mask with x's rank, so that it broadcasts against x.
Tensor element_mask(const Tensor& x) {
  const Tensor mask = ops::cast(x.mask(), DType::Bool);
  return mask.rank() < x.rank() ? ops::expand_dims(mask, -1) : mask;
}

/// The inputs and their masks with axes of size 1 after the batch axis, up to the greatest rank.
Tensors with_one_rank(Tensors inputs) {
  int64_t rank = 0;
  for (const Tensor& x : inputs) rank = std::max(rank, x.rank());
  for (Tensor& x : inputs) {
    while (x.rank() > 0 && x.rank() < rank) {
      x = ops::expand_dims(x, 1).with_mask(has_mask(x) ? ops::expand_dims(x.mask(), 1) : Tensor());
    }
  }
  return inputs;
}

Tensor sum_of(const Tensors& inputs) {
  Tensor sum = inputs.front().with_mask({});
  for (size_t i = 1; i < inputs.size(); ++i) sum = sum + inputs[i];
  return sum;
}

/// A masked factor counts as 1, and where all are masked the product is 0.
Tensor product_of(const Tensors& inputs) {
  Tensor product;
  Tensor seen = false;
  for (const Tensor& x : inputs) {
    const Tensor factor = has_mask(x) ? ops::where(element_mask(x), x, 1) : x;
    product = product.defined() ? product * factor : factor;
    if (has_mask(x)) seen = seen | element_mask(x);
  }
  return std::ranges::all_of(inputs, has_mask) ? ops::where(seen, product, 0) : product;
}

/// A masked operand gives way to the other one.
Tensor extreme_of(const Tensors& inputs, Tensor (*pick)(const Tensor&, const Tensor&)) {
  Tensor extreme = inputs.front().with_mask({});
  Tensor seen = has_mask(inputs.front()) ? element_mask(inputs.front()) : Tensor();
  for (size_t i = 1; i < inputs.size(); ++i) {
    const Tensor mask = has_mask(inputs[i]) ? element_mask(inputs[i]) : Tensor();
    const Tensor x = mask.defined() ? ops::where(mask, inputs[i], extreme) : inputs[i];
    extreme = pick(seen.defined() ? ops::where(seen, extreme, x) : extreme, x);
    seen = seen.defined() && mask.defined() ? seen | mask : Tensor();
  }
  return extreme;
}

}  // namespace

Merge::Merge(const LayerOptions& options, std::optional<size_t> count) : Layer(options), count_(count) {
  set_supports_masking(true);
}

Tensors Merge::masked_inputs(const TensorTree& inputs, const TensorTree& mask) const {
  const bool is_list = inputs.is_list() && std::ranges::all_of(inputs.children(), &TensorTree::is_leaf);
  if (!is_list || inputs.size() == 0 || inputs.size() != count_.value_or(inputs.size())) {
    fail("expected a list of {}tensors, got {}", count_ ? strformat("{} ", *count_) : "", specs_of(inputs));
  }
  if (!mask.is_none() && (!mask.is_list() || mask.size() != inputs.size())) {
    fail("expected a list of {} masks, one for each input", inputs.size());
  }
  Tensors masked;
  for (size_t i = 0; i < inputs.size(); ++i) {
    masked.push_back(inputs[i].leaf().with_mask(mask.is_none() || mask[i].is_none() ? Tensor() : mask[i].leaf()));
  }
  return masked;
}

TensorTree Merge::call(const TensorTree& inputs, const CallOptions& options) {
  return merge(masked_inputs(inputs, options.mask));
}

TensorTree Merge::compute_mask(const TensorTree& inputs, const TensorTree& mask) {
  const Tensors masked = masked_inputs(inputs, mask);
  const Tensor merged = std::ranges::any_of(masked, has_mask) ? merge_masks(masked) : Tensor();
  return merged.defined() ? TensorTree(merged) : TensorTree();
}

Tensor Merge::merge_masks(const Tensors& /*inputs*/) const { return {}; }

ElementwiseMerge::ElementwiseMerge(MergeFormula formula, const LayerOptions& options)
    : Merge(options, formula == MergeFormula::Subtract ? std::optional<size_t>(2) : std::nullopt), formula_(formula) {}

Tensor ElementwiseMerge::merge(const Tensors& inputs) const {
  const Tensors operands = with_one_rank(inputs);
  switch (formula_) {
    case MergeFormula::Add: return sum_of(operands);
    case MergeFormula::Subtract: return operands[0] - operands[1];
    case MergeFormula::Multiply: return product_of(operands);
    case MergeFormula::Average: return sum_of(operands) / operands.size();
    case MergeFormula::Maximum: return extreme_of(operands, ops::maximum);
    case MergeFormula::Minimum: break;
  }
  return extreme_of(operands, ops::minimum);
}

Tensor ElementwiseMerge::merge_masks(const Tensors& inputs) const {
  if (!std::ranges::all_of(inputs, has_mask)) return {};
  Tensor merged;
  for (const Tensor& x : with_one_rank(inputs))
    merged = merged.defined() ? ops::logical_or(merged, x.mask()) : x.mask();
  return merged;
}

Concatenate::Concatenate(const Options& options) : Merge(options, std::nullopt), options_(options) {}

Config Concatenate::get_config() const { return write_options(options_, Layer::get_config()); }

Tensor Concatenate::merge(const Tensors& inputs) const { return ops::concatenate(inputs, options_.axis); }

Tensor Concatenate::merge_masks(const Tensors& inputs) const {
  // One column for each input is enough, since the features are reduced.
  Tensors columns;
  for (const Tensor& x : inputs) {
    const Tensor column = has_mask(x) ? ops::any(element_mask(x), -1, true) : Tensor(true);
    columns.push_back(ops::broadcast_to(column, x.shape().with(-1, 1)));
  }
  return ops::any(ops::concatenate(columns, options_.axis), -1);
}

Dot::Dot(const Axes& axes, const DotOptions& options) : Merge(options, 2), axes_(axes), options_(options) {
  if (!axes.is_single() && axes.values().size() != 2) {
    fail("Dot: axes must be one axis or a pair, got {}", write_config(axes));
  }
}

Dot Dot::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto axes = reader.take<Axes>("axes");
  return Dot(axes, reader.finish<DotOptions>());
}

Config Dot::get_config() const {
  Config config = Layer::get_config();
  config.set("axes", write_config(axes_));
  return write_options(options_, std::move(config));
}

Tensor Dot::merge(const Tensors& inputs) const {
  const Tensor& x = inputs[0];
  const Tensor& y = inputs[1];
  const int64_t x_axis = normalize_axis(axes_.values().front(), x.rank());
  const int64_t y_axis = normalize_axis(axes_.values().back(), y.rank());
  if (x_axis == 0 || y_axis == 0) fail("axes can't name the batch axis, got {}", write_config(axes_));
  if (x.dim(0) != y.dim(0) || x.dim(x_axis) != y.dim(y_axis)) {
    fail("expected one batch size, and one size along axes {} and {}, got shapes {} and {}", x_axis, y_axis, x.shape(),
         y.shape());
  }
  Ints shape = {x.dim(0)};
  // As (batch, the other axes, the summed axis).
  const auto as_rows = [&](const Tensor& operand, int64_t axis) {
    const Tensor moved = ops::moveaxis(options_.normalize ? ops::normalize(operand, axis) : operand, axis, -1);
    const Shape others(Ints(moved.shape().begin() + 1, moved.shape().end() - 1));
    shape.insert(shape.end(), others.begin(), others.end());
    return ops::reshape(moved, {moved.dim(0), others.numel(), moved.dim(-1)});
  };
  const Tensor left = as_rows(x, x_axis);
  const Tensor right = as_rows(y, y_axis);
  if (shape.size() == 1) shape.push_back(1);
  return ops::reshape(ops::matmul(left, ops::swapaxes(right, 1, 2)), shape);
}

}  // namespace cornu::layers
