#pragma once
// Symbolic tensors: the graph of layer and op calls that a Functional model is made from.

#include <cornu/core/tensor.h>

#include <memory>
#include <span>

namespace cornu {

/// What a symbolic call will do when its model runs: an op with its settings, or a layer with its arguments.
class Operation {
 public:
  virtual ~Operation() = default;
  /// Computes the outputs from tensors that stand where the call's inputs stood.
  virtual Tensors run(std::span<const Tensor> inputs) const = 0;
};

/// One node of the symbolic graph.
struct SymbolicCall {
  std::shared_ptr<const Operation> operation;
  /// Symbolic tensors, and constants. A model's input has none.
  Tensors inputs;
  std::vector<TensorSpec> outputs;
};

/// Where a symbolic tensor comes from.
struct Symbol {
  std::shared_ptr<const SymbolicCall> call;
  size_t index = 0;
};

/// A symbolic tensor for each output of the call.
Tensors symbolic_outputs(SymbolicCall call);
/// The origin of a symbolic tensor; an error for any other.
const Symbol& symbol_of(const Tensor& tensor);

/// The specs that `function` returns for inputs of these specs. Nothing is computed, and no variable changes.
/// With unknown dimensions it is traced twice, with two sizes in their place: a size that differs is unknown.
std::vector<TensorSpec> infer_specs(std::span<const TensorSpec> inputs, FlatFunction function);

}  // namespace cornu
