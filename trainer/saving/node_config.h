#pragma once
// A call in a Functional model as Keras saves it: an entry of `inbound_nodes`, with `args` and `kwargs`.

#include <cornu/layers/layer_call.h>

namespace cornu::saving {

using TensorWriter = FunctionRef<Config(const Tensor&)>;
using TensorReader = FunctionRef<Tensor(const Config&)>;

/// The node of a layer's call. `write_tensor` is given each tensor that is not a literal.
Config write_layer_node(const SymbolicCall& call, TensorWriter write_tensor);
/// The arguments in such a node. `read_tensor` is given each tagged value that stands for a tensor.
LayerCall::Arguments read_layer_node(const Layer& layer, const Config& node, TensorReader read_tensor);

/// A symbolic tensor, given its `[layer name, call, output]`.
Config write_symbolic(const TensorSpec& spec, Config history);
/// That history, or null for any other value.
const Config* history_of(const Config& value);

/// A concrete tensor with its type.
Config write_constant(const Tensor& tensor);
Tensor read_constant(const Config& value);

}  // namespace cornu::saving
