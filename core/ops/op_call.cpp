#include <cornu/core/format.h>
#include <cornu/core/lasting.h>
#include <cornu/core/ops/op.h>

#include <algorithm>

namespace cornu::ops {
namespace {

using Place = OpParameter::Place;
using ParameterKind = OpParameter::Kind;
using TensorReader = FunctionRef<Tensor(const Config&)>;

std::vector<const OpRecord*>& registered_ops() { return lasting<std::vector<const OpRecord*>>(); }

bool is_in_config(const OpParameter& parameter) {
  return parameter.kind == ParameterKind::Value && parameter.place == Place::Usual;
}

Tensors tensors_of(std::span<const OpArgument> arguments) {
  Tensors tensors;
  for (const OpArgument& argument : arguments) {
    tensors.insert(tensors.end(), argument.tensors.begin(), argument.tensors.end());
  }
  return tensors;
}

/// Earlier versions of Keras tag their tuples.
const Config& untagged(const Config& saved) {
  const Config* tag = saved.is_dict() ? saved.find("class_name") : nullptr;
  return tag != nullptr && *tag == Config("__tuple__") ? saved["config"]["value"] : saved;
}

OpArgument read_saved_argument(const OpParameter& parameter, const Config& saved, TensorReader read_tensor) {
  if (parameter.kind == ParameterKind::Value) return {saved, {}};
  const auto operand = [&](const Config& item) {
    return item.is_dict() ? read_tensor(item) : literal_from_config(item);
  };
  if (parameter.kind == ParameterKind::Tensor) return ArgumentTraits<Tensor>::write(operand(saved));
  OpArgument list;
  for (const Config& item : saved.items()) list.tensors.push_back(operand(item));
  return list;
}

/// Binds what Keras saved to the parameters, as Python would. The value of an absent operand is null.
std::vector<Config> bind_saved(std::span<const OpParameter> parameters, const OpRules& rules, Config config,
                               const Config& node) {
  const std::vector<Config>& args = node["args"].items();
  Config kwargs = node.find("kwargs") != nullptr ? node["kwargs"] : Config::dict();
  std::vector<Config> bound;
  auto next = args.begin();
  for (const OpParameter& parameter : parameters) {
    if (is_in_config(parameter)) {
      const std::optional<Config> setting = config.take(parameter.name);
      if (!setting) fail("its saved config lacks \"{}\"", parameter.name);
      bound.push_back(untagged(*setting));
    } else if (parameter.place == Place::Variadic) {
      bound.push_back(Config::list({next, args.end()}));
      next = args.end();
    } else {
      bound.push_back(untagged(next != args.end() ? *next++ : kwargs.take(parameter.name).value_or(Config())));
    }
  }
  if (next != args.end()) fail("takes {} positional arguments, got {}", next - args.begin(), args.size());
  if (!kwargs.keys().empty()) fail("unknown or repeated argument \"{}\"", kwargs.keys().front());

  config.take("name");
  for (const OpRules::Fixed& fixed : rules.fixed) {
    const Config value = config.take(fixed.name).value_or(fixed.value);
    if (value != fixed.value && !fixed.harmless) fail("{}={} is not supported", fixed.name, value);
  }
  if (!config.keys().empty()) fail("unknown setting \"{}\"", config.keys().front());
  return bound;
}

}  // namespace

OpRecord::OpRecord(OpName name, std::span<const OpParameter> parameters, std::span<const ParameterKind> kinds,
                   OpRules rules)
    : name_(name), parameters_(parameters.begin(), parameters.end()), rules_(std::move(rules)) {
  for (size_t i = 0; i < kinds.size(); ++i) parameters_[i].kind = kinds[i];
  registered_ops().push_back(this);
}

OpRecord::~OpRecord() = default;

std::string OpRecord::module() const {
  return strformat("keras.src.{}.{}", name_.module == "activations" ? "activations" : "ops", name_.module);
}

Tensors OpRecord::record(std::span<const OpArgument> arguments) const {
  auto call = std::make_shared<const OpCall>(*this, arguments);
  Tensors inputs = tensors_of(arguments);
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const Tensor& input : inputs) shapes.push_back(input.shape());
  if (rules_.fill != nullptr) rules_.fill(shapes, call->values_);

  std::vector<TensorSpec> specs;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is_symbolic()) specs.push_back({shapes[i], inputs[i].dtype()});
  }
  const auto lower_traced = [&](std::span<const Tensor> traced) {
    Tensors operands = inputs;
    auto next = traced.begin();
    for (Tensor& operand : operands) {
      if (operand.is_symbolic()) operand = *next++;
    }
    return lower(call->arguments(operands));
  };
  std::vector<TensorSpec> outputs = rules_.infer != nullptr && !specs.front().shape.is_known()
                                        ? rules_.infer(specs.front(), call->values_)
                                        : infer_specs(specs, lower_traced);
  return symbolic_outputs({std::move(call), std::move(inputs), std::move(outputs)});
}

Tensors OpRecord::replay(const Config& config, const Config& node, TensorReader read_tensor) const {
  return named(name(), [&] {
    const std::vector<Config> saved = bind_saved(parameters_, rules_, config, node);
    std::vector<OpArgument> arguments;
    arguments.reserve(saved.size());
    for (size_t i = 0; i < saved.size(); ++i) {
      arguments.push_back(
          named(parameters_[i].name, [&] { return read_saved_argument(parameters_[i], saved[i], read_tensor); }));
    }
    return ArgumentTraits<Tensors>::is_symbolic(tensors_of(arguments)) ? record(arguments)
                                                                       : without_mask(lower(arguments));
  });
}

std::span<const OpRecord* const> op_records() { return registered_ops(); }

const OpRecord* find_op(std::string_view module, std::string_view class_name) {
  for (const OpRecord* record : op_records()) {
    if (record->class_name() == class_name && record->module() == module) return record;
  }
  return nullptr;
}

OpCall::OpCall(const OpRecord& record, std::span<const OpArgument> arguments) : record_(&record) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const OpParameter& parameter = record.parameters_.at(i);
    if (parameter.kind == ParameterKind::Value) values_.set(parameter.name, arguments[i].value);
    counts_.push_back(arguments[i].tensors.size());
  }
}

std::vector<OpArgument> OpCall::arguments(std::span<const Tensor> inputs) const {
  size_t expected = 0;
  for (const size_t count : counts_) expected += count;
  if (inputs.size() != expected) fail("expected {} tensors, got {}", expected, inputs.size());

  std::vector<OpArgument> arguments(counts_.size());
  for (size_t i = 0; i < counts_.size(); ++i) {
    if (const Config* value = values_.find(record_->parameter_name(i))) arguments[i].value = *value;
    const std::span<const Tensor> own = inputs.first(counts_[i]);
    arguments[i].tensors.assign(own.begin(), own.end());
    inputs = inputs.subspan(counts_[i]);
  }
  return arguments;
}

Tensors OpCall::run(std::span<const Tensor> inputs) const {
  return named(record_->name(), [&] {
    const std::vector<OpArgument> bound = arguments(inputs);
    return std::ranges::any_of(inputs, ArgumentTraits<Tensor>::is_symbolic) ? record_->record(bound)
                                                                            : without_mask(record_->lower(bound));
  });
}

Config OpCall::config() const {
  Config config = Config::dict();
  for (const OpParameter& parameter : record_->parameters_) {
    if (is_in_config(parameter)) config.set(parameter.name, values_[parameter.name]);
  }
  for (const OpRules::Fixed& fixed : record_->rules_.fixed) config.set(fixed.name, fixed.value);
  return config;
}

Config OpCall::node(std::span<const Tensor> inputs, FunctionRef<Config(const Tensor&)> write_tensor) const {
  const std::vector<OpArgument> bound = arguments(inputs);
  Config args = Config::list();
  Config kwargs = Config::dict();
  for (size_t i = 0; i < bound.size(); ++i) {
    const OpParameter& parameter = record_->parameters_[i];
    if (is_in_config(parameter)) continue;
    std::vector<Config> operands;
    for (const Tensor& tensor : bound[i].tensors) {
      operands.push_back(tensor.is_literal() ? literal_to_config(tensor) : write_tensor(tensor));
    }
    if (parameter.place == Place::Variadic) {
      for (Config& operand : operands) args.push_back(std::move(operand));
      continue;
    }
    Config saved = operands.empty() ? bound[i].value : operands.front();
    if (parameter.kind == ParameterKind::TensorList) saved = Config::list(std::move(operands));
    if (parameter.place == Place::Keyword) {
      kwargs.set(parameter.name, std::move(saved));
    } else {
      args.push_back(std::move(saved));
    }
  }
  return Config::dict({{"args", args}, {"kwargs", kwargs}});
}

}  // namespace cornu::ops
