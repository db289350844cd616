#pragma once
// Layers that make one tensor of a list: `layers::Add()({a, b})`.

#include <cornu/core/ops/axes.h>
#include <cornu/layers/layer.h>

namespace cornu::layers {

/// What the merging layers share: they take a list of tensors, and a mask for each.
class Merge : public Layer {
 protected:
  /// `count` is the number of inputs, if that is fixed.
  Merge(const LayerOptions& options, std::optional<size_t> count);

  /// Each input carries its mask, if it has one.
  virtual Tensor merge(const Tensors& inputs) const = 0;
  /// The output's mask, given that some input has one. By default there is none.
  virtual Tensor merge_masks(const Tensors& inputs) const;

  TensorTree call(const TensorTree& inputs, const CallOptions& options) final;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) final;

 private:
  Tensors masked_inputs(const TensorTree& inputs, const TensorTree& mask) const;

  std::optional<size_t> count_;
};

/// The formulas of ElementwiseMerge.
enum class MergeFormula : uint8_t { Add, Subtract, Multiply, Average, Maximum, Minimum };

/// Combines inputs that broadcast; one of lower rank gets new axes after the batch axis. If all inputs have masks, the
/// output is masked where all of them are. A masked step has no say in a product, a maximum or a minimum.
class ElementwiseMerge : public Merge {
 protected:
  ElementwiseMerge(MergeFormula formula, const LayerOptions& options);
  Tensor merge(const Tensors& inputs) const override;
  Tensor merge_masks(const Tensors& inputs) const override;

 private:
  MergeFormula formula_;
};

/// An ElementwiseMerge with its formula in its type.
template <MergeFormula kFormula>
class MergeBy : public ElementwiseMerge {
 public:
  explicit MergeBy(const LayerOptions& options = {}) : ElementwiseMerge(kFormula, options) {}
};

using Add = MergeBy<MergeFormula::Add>;
using Subtract = MergeBy<MergeFormula::Subtract>;
using Multiply = MergeBy<MergeFormula::Multiply>;
using Average = MergeBy<MergeFormula::Average>;
using Maximum = MergeBy<MergeFormula::Maximum>;
using Minimum = MergeBy<MergeFormula::Minimum>;

struct ConcatenateOptions {
  CORNU_LAYER_OPTIONS((int64_t, axis, -1))
};

/// Joins its inputs along an axis. A step of the output is masked if all of its features were.
class Concatenate : public Merge {
 public:
  using Options = ConcatenateOptions;
  explicit Concatenate(const Options& options = {});
  Config get_config() const override;

 protected:
  Tensor merge(const Tensors& inputs) const override;
  Tensor merge_masks(const Tensors& inputs) const override;

 private:
  Options options_;
};

struct DotOptions {
  CORNU_LAYER_OPTIONS((bool, normalize, false))
};

/// For each sample, the sum of products of two inputs along one axis of each; with `normalize`, their cosine.
/// The output has the batch axis, then the first input's other axes, then the second's; two vectors give (batch, 1).
class Dot : public Merge {
 public:
  using Options = DotOptions;
  /// One axis for both inputs, or a pair.
  explicit Dot(const Axes& axes, const Options& options = {});
  static Dot from_config(const Config& config);
  Config get_config() const override;

 protected:
  Tensor merge(const Tensors& inputs) const override;

 private:
  Axes axes_;
  DotOptions options_;
};

}  // namespace cornu::layers
