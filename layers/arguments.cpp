#include <cornu/core/format.h>
#include <cornu/layers/arguments.h>

namespace cornu {

DTypePolicy::DTypePolicy(DType dtype) : DTypePolicy(to_string(dtype)) {}

DTypePolicy::DTypePolicy(std::string_view name) : dtype_(name == "float64" ? DType::Float64 : DType::Float32) {
  if (name != to_string(dtype_)) {
    fail(R"(the dtype policy "{}" is not supported: a layer's dtype must be "float32" or "float64")", name);
  }
}

Config ConfigTraits<DTypePolicy>::write(const DTypePolicy& policy) {
  return Config::dict({{"module", "keras"},
                       {"class_name", "DTypePolicy"},
                       {"config", Config::dict({{"name", to_string(policy.variable_dtype())}})},
                       {"registered_name", {}}});
}

DTypePolicy ConfigTraits<DTypePolicy>::read(const Config& config) {
  if (config.is_null()) return {};
  if (!config.is_dict()) return config.as_string();
  const Config* name = config["config"].find("name");
  if (name == nullptr) fail("a dtype policy of class {} is not supported", config["class_name"]);
  return name->as_string();
}

const TensorTree& CallOptions::tensor(std::string_view name) const {
  static const TensorTree none;
  const TensorTree* found = tensors.find(name);
  return found != nullptr ? *found : none;
}

const Config& CallOptions::setting(std::string_view name) const {
  static const Config null;
  const Config* found = settings.is_dict() ? settings.find(name) : nullptr;
  return found != nullptr ? *found : null;
}

void InputSpec::check(const SpecTree& inputs) const {
  if (!inputs.is_leaf()) fail("expected one tensor as its input, got {}", inputs);
  const Shape& shape = inputs.leaf().shape;
  if (rank && shape.rank() != *rank) {
    fail("expected an input of {} axes, the batch included, got shape {}", *rank, shape);
  }
  if (shape.rank() < min_rank) {
    fail("expected an input of at least {} axes, the batch included, got shape {}", min_rank, shape);
  }
  for (const auto& [axis, size] : axes) {
    if (shape[axis] == size || shape[axis] == kUnknown || size == kUnknown) continue;
    fail("expected {} of its input to be {}, got shape {}", axis == -1 ? "the last axis" : strformat("axis {}", axis),
         size, shape);
  }
}

}  // namespace cornu
