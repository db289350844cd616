#pragma once

#include <cornu/layers/core/input.h>
#include <cornu/layers/layer_call.h>

#include <unordered_map>

namespace cornu {

/// The calls of layers and ops that lie between symbolic inputs and outputs, in the orders that Keras gives them.
class LayerGraph {
 public:
  /// An output of a node.
  struct Port {
    size_t node = 0;
    size_t output = 0;
  };

  /// One call.
  struct Node {
    std::shared_ptr<const SymbolicCall> call;
    /// For each of the call's inputs, where it comes from; nothing for a constant.
    std::vector<std::optional<Port>> sources = {};
    /// Its place in `operations()`, and among that one's nodes.
    size_t operation = 0;
    size_t call_index = 0;
  };

  /// A layer with all its calls, or one call of an op.
  struct Entry {
    /// Empty for an op.
    Ref<Layer> layer;
    /// Places in `nodes()`, ascending.
    std::vector<size_t> nodes = {};
  };

  /// An input may also be a tensor from the middle of another model. An output that needs any other input is an error,
  /// and so are two layers of one name.
  LayerGraph(TensorTree inputs, TensorTree outputs);

  /// In the order in which they run.
  const std::vector<Node>& nodes() const { return nodes_; }
  /// In the order of Keras's `model.operations`, which a config and a weights file follow.
  const std::vector<Entry>& operations() const { return operations_; }

  /// The symbolic tensors that it was made from.
  const TensorTree& inputs() const { return inputs_; }
  const TensorTree& outputs() const { return outputs_; }
  /// The InputLayer of each input, flattened.
  const std::vector<Ref<layers::InputLayer>>& input_layers() const { return input_layers_; }
  /// Where a symbolic tensor of this graph comes from. Any other tensor is an error.
  Port port_of(const Tensor& tensor) const;
  /// Whether a port is the mask of one of a layer's outputs.
  bool is_mask(const Port& port) const;
  /// Whether a source of `reader` is only the mask that came along with another of its sources.
  bool is_passed_mask(const Node& reader, const Port& source) const;

  /// The outputs for these inputs, which are flattened and already fitted to their InputLayers.
  TensorTree run(const Tensors& inputs) const;

 private:
  class Builder;

  TensorTree inputs_;
  TensorTree outputs_;
  std::vector<Ref<layers::InputLayer>> input_layers_;
  std::vector<Node> nodes_;
  std::vector<Entry> operations_;
  /// For each call, the port that stands for each of its outputs.
  std::unordered_map<const SymbolicCall*, std::vector<std::optional<Port>>> ports_;
  /// For each node, the last one that reads it; past the end for an output.
  std::vector<size_t> last_reader_;
};

}  // namespace cornu
