#include <cornu/core/format.h>
#include <cornu/core/ops/op.h>
#include <cornu/layers/numbers.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/saving/node_config.h>
#include <cornu/trainer/tree_config.h>

#include <algorithm>

namespace cornu::saving {
namespace {

bool is_saved_tensor(const Config& value) {
  return is_tagged(value, "__keras_tensor__") || is_tagged(value, "__tensor__") || is_tagged(value, "__numpy__");
}

/// Whether `test` holds for the value or for anything in it.
bool holds_anywhere(const Config& value, bool (*test)(const Config&)) {
  if (test(value)) return true;
  return (value.is_list() || value.is_dict()) &&
         std::ranges::any_of(value.items(), [&](const Config& item) { return holds_anywhere(item, test); });
}

/// Earlier versions of Keras tag their tuples.
Config without_tuple_tags(const Config& value) {
  if (is_tagged(value, "__tuple__")) return without_tuple_tags(value["config"]["value"]);
  if (!value.is_list()) return value;
  Config list = Config::list();
  for (const Config& item : value.items()) list.push_back(without_tuple_tags(item));
  return list;
}

bool is_same_symbol(const Tensor& a, const Tensor& b) {
  if (!a.defined() || !b.defined()) return a.defined() == b.defined();
  return a.is_symbolic() && b.is_symbolic() && symbol_of(a).call == symbol_of(b).call &&
         symbol_of(a).index == symbol_of(b).index;
}

/// Whether the masks are those that ride on the inputs anyway.
bool is_implied(const TensorTree& masks, const TensorTree& inputs) {
  const Tensors given = masks.flatten();
  return given.empty() || std::ranges::equal(given, inputs.flatten(), is_same_symbol, {}, &Tensor::mask);
}

/// Adds an argument that changes no result, but keeps Keras from recording the mask that rides on a call's input.
/// It would add that mask's ops to the graph that it loads, which makes the layers above them deeper. That can reorder
/// layers of one class, and so exchange their weights. It records such a mask for a Functional unless `mask` is set,
/// and for any other layer only if the call has no named arguments.
void keep_mask_implicit(const Layer& layer, Config& named) {
  if (dynamic_cast<const Functional*>(&layer) != nullptr) {
    named.set("mask", Config::list({Config()}));
  } else if (named.keys().empty()) {
    named.set("training", Config());
  }
}

/// Sorts a call's arguments, by name, into their places.
class ArgumentBinder {
 public:
  ArgumentBinder(std::string_view input_name, TensorReader read_tensor)
      : input_name_(input_name), read_tensor_(read_tensor) {}

  void bind(std::string_view name, const Config& saved) {
    if (std::ranges::count(names_, name) > 0) fail(R"(its call has the argument "{}" twice)", name);
    // No layer has anything like so many parameters.
    constexpr size_t kMostArguments = 256;
    if (names_.size() == kMostArguments) fail("its call has more than {} arguments", kMostArguments);
    names_.push_back(name);
    const Config value = without_tuple_tags(saved);
    CallOptions& options = arguments_.options;
    if (value.is_null()) return;
    if (name == input_name_) {
      arguments_.inputs = read_tensors(value);
    } else if (name == "training") {
      options.training = value.as_bool();
    } else if (name == "mask") {
      const TensorTree masks = read_tensors(value);
      if (!masks.flatten().empty()) options.mask = masks;
    } else if (holds_anywhere(value, is_saved_tensor)) {
      tensors_.emplace_back(name, read_tensors(value));
    } else {
      if (options.settings.is_null()) options.settings = Config::dict();
      options.settings.set(name, value);
    }
  }

  LayerCall::Arguments finish() {
    if (arguments_.inputs.is_none()) fail(R"(its call lacks the argument "{}")", input_name_);
    if (!tensors_.empty()) arguments_.options.tensors = TensorTree::dict(std::move(tensors_));
    return std::move(arguments_);
  }

 private:
  TensorTree read_tensors(const Config& value) const {
    return read_tree<Tensor>(value, is_saved_tensor, [&](const Config& leaf) {
      return leaf.is_dict() ? read_tensor_(leaf) : ops::literal_from_config(leaf);
    });
  }

  std::string_view input_name_;
  TensorReader read_tensor_;
  std::vector<std::string_view> names_;
  std::vector<TensorTree::Entry> tensors_;
  LayerCall::Arguments arguments_;
};

}  // namespace

Config write_layer_node(const SymbolicCall& call, TensorWriter write_tensor) {
  const LayerCall& layer_call = *as_layer_call(call);
  const auto [inputs, options] = layer_call.arguments(call.inputs);
  const auto write = [&](const TensorTree& tensors) {
    return write_tree(tensors, [&](const Tensor& tensor) {
      if (!tensor.defined()) return Config();
      return tensor.is_literal() ? ops::literal_to_config(tensor) : write_tensor(tensor);
    });
  };

  const std::vector<std::string_view> parameters = layer_call.layer()->call_parameters();
  Config named = options.settings.is_null() ? Config::dict() : options.settings;
  named.set(parameters.at(0), write(inputs));
  for (const std::string& name : options.tensors.keys()) named.set(name, write(options.tensors[name]));
  if (options.training.given()) named.set("training", bool{options.training});
  // Beside an initial state, only a mask that is named counts.
  const bool must_name_mask = !options.mask.is_none() && !options.tensor("initial_state").is_none();
  if (must_name_mask || !is_implied(options.mask, inputs)) named.set("mask", write(options.mask));

  Config args = Config::list();
  const size_t positional = options.input_by_name ? 0 : std::min(options.positional + 1, parameters.size());
  for (size_t i = 0; i < positional; ++i) args.push_back(named.take(parameters[i]).value_or(Config()));
  const bool masked = std::ranges::any_of(inputs.flatten(), [](const Tensor& x) { return x.mask().defined(); });
  if (masked && named.find("mask") == nullptr) keep_mask_implicit(*layer_call.layer(), named);
  return Config::dict({{"args", args}, {"kwargs", named}});
}

LayerCall::Arguments read_layer_node(const Layer& layer, const Config& node, TensorReader read_tensor) {
  const std::vector<std::string_view> parameters = layer.call_parameters();
  const std::vector<Config>& args = node["args"].items();
  if (args.size() > parameters.size()) {
    fail("its call takes {} positional arguments, got {}", parameters.size(), args.size());
  }
  ArgumentBinder binder(parameters.at(0), read_tensor);
  for (size_t i = 0; i < args.size(); ++i) binder.bind(parameters[i], args[i]);
  if (const Config* kwargs = node.find("kwargs")) {
    for (size_t i = 0; i < kwargs->keys().size(); ++i) binder.bind(kwargs->keys()[i], kwargs->items()[i]);
  }
  LayerCall::Arguments arguments = binder.finish();
  arguments.options.input_by_name = args.empty();
  arguments.options.positional = args.empty() ? 0 : args.size() - 1;
  return arguments;
}

Config write_symbolic(const TensorSpec& spec, Config history) {
  const Config config = Config::dict({{"shape", write_config(spec.shape)},
                                      {"dtype", write_config(spec.dtype)},
                                      {"keras_history", std::move(history)}});
  return Config::dict({{"class_name", "__keras_tensor__"}, {"config", config}});
}

const Config* history_of(const Config& value) {
  return is_tagged(value, "__keras_tensor__") ? &value["config"]["keras_history"] : nullptr;
}

Config write_constant(const Tensor& tensor) {
  const Config config =
      Config::dict({{"value", write_config(Numbers(tensor))}, {"dtype", write_config(tensor.dtype())}});
  return Config::dict({{"class_name", "__tensor__"}, {"config", config}});
}

Tensor read_constant(const Config& value) {
  if (!is_saved_tensor(value)) fail("expected a tensor, got an object of class {}", value["class_name"]);
  return read_config<Numbers>(value).as(read_config<DType>(value["config"]["dtype"]));
}

}  // namespace cornu::saving
