#include <cornu/core/format.h>
#include <cornu/layers/arguments.h>

#include <atomic>

namespace cornu {

namespace {

std::atomic<DType> default_compute_dtype = DType::Float32;

std::string policy_name(DType dtype) { return strformat("{}{}", is_half(dtype) ? "mixed_" : "", dtype); }

DType compute_dtype_of(std::string_view policy) {
  for (const DType dtype : {DType::Float32, DType::Float64, DType::BFloat16, DType::Float16}) {
    if (policy == policy_name(dtype)) return dtype;
  }
  fail(R"(the dtype policy "{}" is not supported: a layer's dtype must be "float32", "float64", "mixed_bfloat16" or )"
       R"("mixed_float16")",
       policy);
}

}  // namespace

DTypePolicy::DTypePolicy() : dtype_(default_compute_dtype) {}

DTypePolicy::DTypePolicy(DType dtype) : DTypePolicy(to_string(dtype)) {}

DTypePolicy::DTypePolicy(std::string_view name) : dtype_(compute_dtype_of(name)) {}

std::string DTypePolicy::name() const { return policy_name(dtype_); }

void set_dtype_policy(const DTypePolicy& policy) { default_compute_dtype = policy.compute_dtype(); }

Config ConfigTraits<DTypePolicy>::write(const DTypePolicy& policy) {
  return Config::dict({{"module", "keras"},
                       {"class_name", "DTypePolicy"},
                       {"config", Config::dict({{"name", policy.name()}})},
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
