// What happens to the values around a layer's `call`: casts, masks and the activity penalty.

#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/scope.h>
#include <cornu/layers/layer_state.h>

#include <algorithm>

namespace cornu {
namespace {

/// The masks that ride on the tensors, or none if there are none.
TensorTree masks_of(const TensorTree& tensors) {
  TensorTree masks = tensors.map([](const Tensor& tensor) { return tensor.mask(); });
  return any_leaf(masks, &Tensor::defined) ? masks : TensorTree();
}

/// One entry for each leaf and for each hole, so that `{none, mask}` lines up with `{a, b}`.
void flatten_with_holes(const TensorTree& tree, Tensors& flat) {
  if (tree.is_none() || tree.is_leaf()) flat.push_back(tree.is_leaf() ? tree.leaf() : Tensor());
  for (const TensorTree& child : tree.children()) flatten_with_holes(child, flat);
}

/// The tensors with these masks in turn. One that has a mask keeps it unless `replace` is set.
TensorTree with_masks(const TensorTree& tensors, const TensorTree& masks, bool replace) {
  Tensors flat;
  flatten_with_holes(masks, flat);
  size_t next = 0;
  return tensors.map([&](const Tensor& tensor) {
    const Tensor mask = next < flat.size() ? flat[next] : Tensor();
    ++next;
    const bool keep = !tensor.defined() || !mask.defined() || (!replace && tensor.mask().defined());
    return keep ? tensor : tensor.with_mask(mask);
  });
}

TensorTree cast_floats(const TensorTree& tensors, DType dtype) {
  return tensors.map([&](const Tensor& tensor) {
    const bool fits = !tensor.defined() || !is_floating(tensor.dtype()) || tensor.dtype() == dtype;
    return fits ? tensor : ops::cast(tensor, dtype).with_mask(tensor.mask());
  });
}

}  // namespace

TensorTree LayerRuntime::compute(const TensorTree& inputs, const CallOptions& given) {
  CallOptions options = given;
  options.training = training_;
  TensorTree fitted = inputs;
  const DType dtype = state_.full_precision ? state_.policy.variable_dtype() : state_.policy.compute_dtype();
  if (state_.autocast) {
    fitted = cast_floats(inputs, dtype);
    options.tensors = cast_floats(given.tensors, dtype);
  }
  const bool mask_given = any_leaf(options.mask, &Tensor::defined);
  if (mask_given) fitted = with_masks(fitted, options.mask, true);
  const TensorTree mask = mask_given ? options.mask : masks_of(fitted);
  // As in Keras, a mask that only rides on the input is no argument of a call that has an initial state.
  options.mask = mask_given || options.tensor("initial_state").is_none() ? mask : TensorTree();

  TensorTree outputs;
  {
    const AutocastScope autocast(is_half(dtype) ? dtype : DType::Float32);
    outputs = layer_.call(fitted, options);
  }
  if (dtype != state_.policy.compute_dtype()) outputs = cast_floats(outputs, state_.policy.compute_dtype());

  if (state_.activity_regularizer) {
    outputs.for_each([&](const Tensor& output) {
      if (!output.defined()) return;
      // The penalty is by sample, so that its strength does not depend on the batch size.
      const int64_t samples = output.rank() == 0 ? 1 : std::max<int64_t>(output.dim(0), 1);
      layer_.add_loss(state_.activity_regularizer(ops::cast(output, arithmetic_type(output.dtype()))) /
                      static_cast<double>(samples));
    });
  }
  return with_output_masks(std::move(outputs), fitted, mask);
}

TensorTree LayerRuntime::with_output_masks(TensorTree outputs, const TensorTree& inputs, const TensorTree& mask) {
  bool all_masked = true;
  outputs.for_each([&](const Tensor& output) { all_masked = all_masked && output.mask().defined(); });
  if (all_masked) return outputs;
  const TensorTree masks = layer_.compute_mask(inputs, mask);
  return masks.is_none() ? outputs : with_masks(outputs, masks, false);
}

TensorTree Layer::compute_mask(const TensorTree& /*inputs*/, const TensorTree& mask) {
  if (supports_masking()) return mask;
  if (!mask.is_none() && !state().warned_of_mask.exchange(true)) {
    write_log(LogLevel::Warning, strformat("{} got an input with a mask but does not support masking, so the layers "
                                           "after it will not see the mask",
                                           describe()));
  }
  return {};
}

}  // namespace cornu
