#pragma once
// The arguments that all layers share, when they are made and when they are called.

#include <cornu/core/tree.h>
#include <cornu/layers/weights.h>

namespace cornu {

/// The types of a layer's weights and of its inputs and outputs: "float32" or "float64" for both, or float32 weights
/// with "mixed_bfloat16" or "mixed_float16". Any other policy is an error.
class DTypePolicy {
 public:
  /// The one that `set_dtype_policy` chose, or float32.
  DTypePolicy();
  DTypePolicy(DType dtype);
  DTypePolicy(std::string_view name);
  DTypePolicy(const char* name) : DTypePolicy(std::string_view(name)) {}
  DTypePolicy(const std::string& name) : DTypePolicy(std::string_view(name)) {}

  std::string name() const;
  DType variable_dtype() const { return arithmetic_type(dtype_); }
  DType compute_dtype() const { return dtype_; }

 private:
  DType dtype_;
};

/// Sets the policy of the layers that are made from now on and name none.
void set_dtype_policy(const DTypePolicy& policy);

template <>
struct ConfigTraits<DTypePolicy> {
  static Config write(const DTypePolicy& policy);
  static DTypePolicy read(const Config& config);
};

#define CORNU_LAYER_FIELDS_                                                             \
  ((std::string, name, {}), (::cornu::DTypePolicy, dtype, {}), (bool, trainable, true), \
   (::cornu::Ref<::cornu::Regularizer>, activity_regularizer, {}))

/// What every layer takes: `name` (automatic if empty), `dtype`, `trainable` and `activity_regularizer`.
struct LayerOptions {
  CORNU_OPTIONS_WITH_BASE(CORNU_LAYER_FIELDS_)
};

/// CORNU_OPTIONS for a layer: the fields of LayerOptions follow its own, and the struct converts to LayerOptions.
#define CORNU_LAYER_OPTIONS(...)                            \
  CORNU_OPTIONS_WITH_BASE(CORNU_LAYER_FIELDS_, __VA_ARGS__) \
  operator ::cornu::LayerOptions() const { return {name, dtype, trainable, activity_regularizer}; }

/// True, false, or not given. As a condition, not given is false.
class Training {
 public:
  Training() = default;
  Training(bool value) : value_(value) {}

  bool given() const { return value_.has_value(); }
  operator bool() const { return value_.value_or(false); }

 private:
  std::optional<bool> value_;
};

/// The keyword arguments of a call.
struct CallOptions {
  /// If not given, that of the enclosing call.
  Training training = {};
  /// A mask for each input. If not given, those that ride on the inputs; none if no input has one.
  TensorTree mask = {};
  /// Further tensors, as a dict: `{{"initial_state", {h, c}}}`.
  TensorTree tensors = {};
  /// Further host values, as a dict: `Config::dict({{"use_causal_mask", true}})`.
  Config settings = {};
  /// How many `call_parameters` after the input Keras takes by position in this call, as `value` in
  /// `attention(query, value)`. It changes no result, only the order of a Functional model's layers.
  size_t positional = 0;
  /// Whether Keras takes even the input by name, as in `attention(query=q, value=v)`. That too changes only the order.
  bool input_by_name = false;

  /// The entry of `tensors`, or none.
  const TensorTree& tensor(std::string_view name) const;
  /// The entry of `settings`, or null.
  const Config& setting(std::string_view name) const;
};

/// What a layer of one input accepts. It is checked before the build and before each call.
struct InputSpec {
  std::optional<int64_t> rank = std::nullopt;
  int64_t min_rank = 0;
  /// Pairs of an axis and its size.
  std::vector<std::pair<int64_t, int64_t>> axes = {};

  /// Throws unless `inputs` is one tensor that fits.
  void check(const SpecTree& inputs) const;
};

}  // namespace cornu
