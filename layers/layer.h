#pragma once

#include <cornu/core/random/seed.h>
#include <cornu/layers/arguments.h>
#include <cornu/layers/metric.h>

namespace cornu {

/// A computation with state. A subclass overrides `call`, and `build` if its weights depend on its input's shape.
/// It can be moved but not copied; share it through a Ref. Several threads may call one layer at once.
class Layer : public std::enable_shared_from_this<Layer> {
 public:
  using Family = Layer;
  using Options = LayerOptions;
  using CallInput = TensorTree;
  using CallArguments = CallOptions;
  static constexpr std::string_view kFamily = "layer";

  /// A sublayer, with the name of its attribute in Keras, which a weights file uses. One with none is under "layers".
  struct Child {
    std::string attribute;
    Ref<Layer> layer;
  };

  explicit Layer(const LayerOptions& options = {});
  Layer(Layer&&) noexcept;
  Layer& operator=(Layer&&) noexcept;
  virtual ~Layer();

  /// Builds the layer if need be, and computes. On symbolic tensors it records the call for a Functional model
  /// instead, which needs a layer that a Ref owns, or a temporary of a registered class.
  TensorTree operator()(const TensorTree& inputs, const CallOptions& options = {}) &;
  TensorTree operator()(const TensorTree& inputs, const CallOptions& options = {}) &&;

  /// Makes the weights of this layer and of the sublayers that it calls, unless that is done. Nothing is computed.
  /// `arguments` holds the specs of `CallOptions::tensors`. If it fails, the layers are left as they were.
  void build_for(const SpecTree& inputs, const SpecTree& arguments = {});
  /// The same for one input of the layer's dtype, batch axis included: `build_for({kUnknown, 784})`.
  void build_for(const Shape& input_shape);
  bool built() const;
  /// What it was built for: Keras's `build_config`. None before the build.
  const SpecTree& build_inputs() const;
  const SpecTree& build_arguments() const;

  /// The given name, or else one such as "dense_1".
  const std::string& name() const;
  /// Such as `Dense "head"`, for messages.
  std::string describe() const;
  const DTypePolicy& dtype_policy() const;
  DType compute_dtype() const { return dtype_policy().compute_dtype(); }
  const Ref<Regularizer>& activity_regularizer() const;
  bool supports_masking() const;

  /// A compiled program that read this is not used after it changes.
  bool trainable() const;
  /// Freezes or thaws this layer and all below it.
  void set_trainable(bool trainable);

  /// Its own weights, those made as trainable first, then each sublayer's. A shared weight comes once.
  Variables weights() const;
  Variables trainable_weights() const;
  Variables non_trainable_weights() const;
  /// The weights and the state of the random generators, but not that of the metrics.
  Variables variables() const;
  Variables trainable_variables() const;
  Variables non_trainable_variables() const;
  Variables metrics_variables() const;
  /// The metrics that this layer and those below it hold.
  std::vector<Ref<Metric>> tracked_metrics() const;

  /// A copy of each weight, which training does not change.
  Tensors get_weights() const;
  /// Sets all weights or, if the count or a shape is wrong, none.
  void set_weights(const Tensors& values);
  /// The number of values in the weights. An error before the build.
  int64_t count_params() const;

  /// What this layer and those below it gave to `add_loss` in this thread's last call, then the weights' penalties.
  Tensors losses() const;

  /// The weights that this layer made itself, in the order of a weights file, and its generators' states.
  Variables own_weights() const;
  Variables own_seed_states() const;
  const std::vector<Child>& children() const;
  /// This layer and all below it, parents first, each once.
  std::vector<const Layer*> flatten_layers() const;

  /// The arguments that make such a layer again, as Keras writes them. A subclass adds its own.
  virtual Config get_config() const;
  /// The names of the parameters of Keras's `call` in order, but for `training` and `mask`. The first is the input,
  /// and the others are the keys that `CallOptions::tensors` and `settings` may have.
  virtual std::vector<std::string_view> call_parameters() const;

  /// These two are for Cornu's own code: Ref and the registry.
  void settle_name() const { name(); }
  void restore_base_config(const Config& config);

 protected:
  /// Makes the weights. It runs once, before the first call and outside any trace. Dimensions may be unknown.
  virtual void build(const SpecTree& inputs);
  /// The same for a layer whose weights depend on `CallOptions::tensors` too. By default it calls `build`.
  virtual void build_with_arguments(const SpecTree& inputs, const SpecTree& arguments);
  /// The computation. Floating-point inputs have been cast to the layer's dtype, and `options` has been filled in.
  virtual TensorTree call(const TensorTree& inputs, const CallOptions& options) = 0;
  /// The outputs' specs, for a layer whose `call` can't be traced. By default none, and `call` is traced to find them.
  virtual SpecTree compute_output_spec(const SpecTree& inputs) const;
  /// The masks of the outputs, in their order. By default `mask` if the layer supports masking, else none.
  virtual TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask);

  /// Each of these makes or takes something and registers it. Use them in a member initializer, a constructor or
  /// `build`.
  Variable add_weight(std::string_view name, const Shape& shape, const WeightOptions& options = {});
  random::SeedGenerator add_seed_generator(std::optional<int64_t> seed = std::nullopt);
  /// Takes a temporary or a Ref, and returns a Ref.
  template <class L>
  auto add_layer(std::string attribute, L&& layer) {
    Ref held = std::forward<L>(layer);
    hold({std::move(attribute), held});
    return held;
  }
  template <class L>
  auto add_layer(L&& layer) {
    return add_layer({}, std::forward<L>(layer));
  }
  template <class M>
  auto add_metric(M&& metric) {
    Ref held = std::forward<M>(metric);
    hold_metric(held);
    return held;
  }

  /// Counts a sublayer's weight among this layer's own too, as Keras does with one that is kept in an attribute.
  void share_weight(const Variable& weight);

  /// Adds to the loss of the step. Use it in `call`.
  void add_loss(const Tensor& loss);

  /// Says that the inputs' masks hold for the outputs too.
  void set_supports_masking(bool supports);
  /// Whether floating-point inputs are cast to the layer's dtype, as they are by default.
  void set_autocast(bool autocast);
  /// Under a mixed policy, has the layer see its inputs and weights as float32, and rounds only its outputs.
  void set_full_precision();
  void set_input_spec(InputSpec spec);

  /// Lets go of a sublayer.
  void remove_layer(const Layer& layer);

 private:
  friend class LayerRuntime;
  struct State;

  State& state() const;
  void hold(Child child);
  void hold_metric(const Ref<Metric>& metric);

  std::shared_ptr<State> state_;
};

namespace layers {
using cornu::Layer;
}

}  // namespace cornu
