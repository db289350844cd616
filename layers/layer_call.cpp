#include <cornu/core/format.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/layers/layer_call.h>
#include <cornu/layers/layer_state.h>

#include <algorithm>
#include <limits>

namespace cornu {
namespace {

/// The place of an undefined tensor.
constexpr size_t kNoPlace = std::numeric_limits<size_t>::max();

}  // namespace

LayerCall::LayerCall(Ref<Layer> layer, const TensorTree& inputs, const CallOptions& options, Tensors& flat)
    : layer_(std::move(layer)), options_(options) {
  options_.mask = TensorTree();
  options_.tensors = TensorTree();
  const auto place = [&](const TensorTree& tree) {
    return tree.map([&](const Tensor& tensor) {
      if (!tensor.defined()) return kNoPlace;
      flat.push_back(tensor);
      return flat.size() - 1;
    });
  };

  const std::vector<std::string_view> parameters = layer_->call_parameters();
  const std::string input_name(parameters.empty() ? "inputs" : parameters.front());
  std::vector<std::string> order;
  if (!options.input_by_name) {
    order.push_back(input_name);
    for (size_t i = 1; i < parameters.size() && i <= options.positional; ++i) order.emplace_back(parameters[i]);
  }
  std::vector<std::string> named = options.tensors.keys();
  named.insert(named.end(), {input_name, "mask"});
  std::erase_if(named, [&](const std::string& key) { return std::ranges::find(order, key) != order.end(); });
  std::ranges::sort(named);
  order.insert(order.end(), named.begin(), named.end());

  std::vector<Places::Entry> entries;
  for (const std::string& key : order) {
    if (key == input_name) {
      inputs_ = place(inputs);
    } else if (const TensorTree* tree = options.tensors.find(key)) {
      entries.emplace_back(key, place(*tree));
    } else if (key == "mask") {
      mask_ = place(options.mask);
    }
  }
  if (!entries.empty()) tensors_ = Places::dict(std::move(entries));
}

LayerCall::Arguments LayerCall::arguments(std::span<const Tensor> flat) const {
  const auto fetch = [&](size_t place) { return place == kNoPlace ? Tensor() : flat[place]; };
  Arguments arguments{inputs_.map(fetch), options_};
  arguments.options.mask = mask_.map(fetch);
  arguments.options.tensors = tensors_.map(fetch);
  return arguments;
}

Tensors LayerCall::note_outputs(Tensors outputs) {
  output_count_ = outputs.size();
  masked_outputs_.clear();
  for (size_t i = 0; i < output_count_; ++i) {
    if (!outputs[i].mask().defined()) continue;
    masked_outputs_.push_back(i);
    outputs.push_back(outputs[i].mask());
  }
  return outputs;
}

Tensors LayerCall::run(std::span<const Tensor> flat) const {
  Arguments call = arguments(flat);
  if (LayerRuntime::enclosing_training().given()) call.options.training = {};
  Tensors outputs = layer_(call.inputs, call.options).flatten();
  if (outputs.size() != output_count_) {
    fail("{} returned {} tensors, but {} when the model was made", layer_->describe(), outputs.size(), output_count_);
  }
  for (const size_t masked : masked_outputs_) outputs.push_back(outputs[masked].mask());
  return outputs;
}

const LayerCall* as_layer_call(const SymbolicCall& call) {
  return dynamic_cast<const LayerCall*>(call.operation.get());
}

Tensors outputs_of(const std::shared_ptr<const SymbolicCall>& call) {
  const auto& operation = dynamic_cast<const LayerCall&>(*call->operation);
  const auto symbol = [&](size_t index) {
    return Tensor(std::make_shared<const TensorImpl>(
        TensorImpl{.spec = call->outputs[index], .state = TensorImpl::State::Symbolic, .symbol = {call, index}}));
  };
  Tensors outputs;
  outputs.reserve(operation.output_count_);
  for (size_t i = 0; i < operation.output_count_; ++i) outputs.push_back(symbol(i));
  size_t next = outputs.size();
  for (const size_t masked : operation.masked_outputs_) outputs[masked] = outputs[masked].with_mask(symbol(next++));
  return outputs;
}

}  // namespace cornu
