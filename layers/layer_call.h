#pragma once

#include <cornu/core/symbolic.h>
#include <cornu/layers/layer.h>

namespace cornu {

/// A layer's call on symbolic tensors. Its inputs are the call's tensors in Keras's order: positional arguments, then
/// named ones by name. Its outputs are the layer's, flattened, and then the masks of those that have one.
class LayerCall : public Operation {
 public:
  struct Arguments {
    TensorTree inputs;
    CallOptions options;
  };

  /// Notes how the arguments are arranged, and puts their tensors in `flat`.
  LayerCall(Ref<Layer> layer, const TensorTree& inputs, const CallOptions& options, Tensors& flat);

  const Ref<Layer>& layer() const { return layer_; }
  /// The call's arguments with these tensors in their places. `arguments(call.inputs)` gives the original ones.
  Arguments arguments(std::span<const Tensor> flat) const;
  /// How many of the outputs are not masks.
  size_t output_count() const { return output_count_; }

  /// Calls the layer. As in Keras, a `training` given to the enclosing call overrides the one recorded.
  Tensors run(std::span<const Tensor> flat) const override;

  /// Notes which outputs have masks, and returns the outputs followed by those.
  Tensors note_outputs(Tensors outputs);

 private:
  friend Tensors outputs_of(const std::shared_ptr<const SymbolicCall>& call);

  /// Each leaf is a position among the flat inputs.
  using Places = Tree<size_t>;

  Ref<Layer> layer_;
  Places inputs_;
  Places mask_;
  Places tensors_;
  /// Without its tensors.
  CallOptions options_;
  size_t output_count_ = 0;
  std::vector<size_t> masked_outputs_;
};

/// The layer's call that a symbolic call is, or null if it is an op's.
const LayerCall* as_layer_call(const SymbolicCall& call);
/// The symbolic outputs of a layer's call, flattened, with their masks riding on them.
Tensors outputs_of(const std::shared_ptr<const SymbolicCall>& call);

}  // namespace cornu
