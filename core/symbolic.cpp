#include <cornu/core/format.h>
#include <cornu/core/symbolic.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/trace.h>

#include <algorithm>

namespace cornu {
namespace {

// Stand-ins for an unknown size. They have many factors, so that strides, pooling and reshapes divide them.
constexpr int64_t kFirstProbe = 1920;
constexpr int64_t kSecondProbe = 3840;

std::vector<TensorSpec> probe_specs(std::span<const TensorSpec> inputs, FlatFunction function, int64_t size) {
  std::vector<TensorSpec> known;
  for (const TensorSpec& input : inputs) {
    Ints dims = input.shape.dims();
    std::ranges::replace(dims, kUnknown, size);
    known.push_back({dims, input.dtype});
  }
  const ir::Graph graph = trace_function(known, function);
  return graph.specs(graph.results());
}

/// The message with the stand-in size shown as what it stands for.
std::string without_probe(std::string message) {
  const std::string number = std::to_string(kFirstProbe);
  const auto is_digit = [&](size_t at) { return at < message.size() && message[at] >= '0' && message[at] <= '9'; };
  for (size_t at = message.find(number); at != std::string::npos; at = message.find(number, at + 1)) {
    if (!is_digit(at - 1) && !is_digit(at + number.size())) message.replace(at, number.size(), "None");
  }
  return message;
}

/// A call owns those that feed it, so freeing a deep model would recurse as deep. The outermost use frees them in turn.
void delete_in_turn(const SymbolicCall* call) {
  thread_local std::vector<const SymbolicCall*>* waiting = nullptr;
  if (waiting != nullptr) {
    waiting->push_back(call);
    return;
  }
  std::vector<const SymbolicCall*> calls{call};
  waiting = &calls;
  while (!calls.empty()) {
    const std::unique_ptr<const SymbolicCall> next(calls.back());
    calls.pop_back();
  }
  waiting = nullptr;
}

}  // namespace

Tensors symbolic_outputs(SymbolicCall call) {
  const std::shared_ptr<const SymbolicCall> shared(new SymbolicCall(std::move(call)), delete_in_turn);
  Tensors outputs;
  for (size_t i = 0; i < shared->outputs.size(); ++i) {
    outputs.emplace_back(std::make_shared<const TensorImpl>(
        TensorImpl{.spec = shared->outputs[i], .state = TensorImpl::State::Symbolic, .symbol = {shared, i}}));
  }
  return outputs;
}

const Symbol& symbol_of(const Tensor& tensor) {
  if (!tensor.is_symbolic()) fail("expected a symbolic tensor, one that comes from an Input, got {}", tensor);
  return tensor.impl().symbol;
}

std::vector<TensorSpec> infer_specs(std::span<const TensorSpec> inputs, FlatFunction function) {
  if (std::ranges::all_of(inputs, &Shape::is_known, &TensorSpec::shape)) return probe_specs(inputs, function, 0);
  std::vector<TensorSpec> outputs;
  try {
    outputs = probe_specs(inputs, function, kFirstProbe);
  } catch (const ArgumentError& error) {
    const auto is_real_size = [](const Shape& shape) { return std::ranges::count(shape, kFirstProbe) != 0; };
    if (std::ranges::any_of(inputs, is_real_size, &TensorSpec::shape)) throw;
    throw ArgumentError(without_probe(error.what()));
  }
  const std::vector<TensorSpec> others = probe_specs(inputs, function, kSecondProbe);
  if (others.size() != outputs.size()) fail("the number of results depends on an unknown dimension");
  for (size_t i = 0; i < outputs.size(); ++i) {
    Shape& shape = outputs[i].shape;
    if (shape.rank() != others[i].shape.rank()) fail("the rank of a result depends on an unknown dimension");
    for (int64_t axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] != others[i].shape[axis]) shape = shape.with(axis, kUnknown);
    }
  }
  return outputs;
}

}  // namespace cornu
