#pragma once
// What a Layer is made of. Only the sources of Layer, and of layers that call another in a loop, include this.

#include <cornu/core/flag.h>
#include <cornu/layers/layer.h>

#include <atomic>
#include <mutex>
#include <unordered_set>

namespace cornu {

struct Layer::State {
  /// All that a build can change, so that a failed one can be undone.
  struct Parts {
    Variables trainable_weights;
    Variables other_weights;
    Variables seed_states;
    std::vector<Child> children;
    std::unordered_set<const Layer*> child_set;
    std::vector<Ref<Metric>> metrics;
    std::optional<InputSpec> input_spec;
    SpecTree build_inputs;
    SpecTree build_arguments;
  };

  std::string name;
  std::once_flag named;
  DTypePolicy policy;
  Flag trainable{true};
  Ref<Regularizer> activity_regularizer;
  bool supports_masking = false;
  bool autocast = true;
  bool full_precision = false;

  Parts parts;
  std::atomic<bool> built = false;
  /// Whether `call` has been traced in order to build the sublayers.
  std::atomic<bool> sublayers_built = false;
  std::atomic<bool> warned_of_mask = false;
};

/// One layer's part in what this thread is doing. Frames nest as the layers' calls and builds do.
class LayerRuntime {
 public:
  LayerRuntime(Layer& layer, Training training);
  ~LayerRuntime();
  LayerRuntime(const LayerRuntime&) = delete;
  LayerRuntime& operator=(const LayerRuntime&) = delete;

  /// The whole of `Layer::operator()` and `Layer::build_for`.
  static TensorTree invoke(Layer& layer, const TensorTree& inputs, const CallOptions& options, bool temporary);
  static void build_all(Layer& layer, const SpecTree& inputs, const SpecTree& arguments);

  /// Whether this thread is in the layer's `call`, and not in its `build`.
  static bool is_calling(const Layer& layer);
  /// Whether this thread only wants to know shapes.
  static bool is_inferring();
  static Training enclosing_training();
  /// Forgets what the layer and those below it gave to `add_loss` on this thread.
  static void clear_losses(const Layer& layer);
  /// Runs `work`, and returns what the layer and those below it gave to `add_loss` meanwhile, in place of keeping it.
  static Tensors divert_losses(const Layer& layer, FunctionRef<void()> work);

 private:
  class Journal;

  /// Runs `work`, and makes an error say in which layer it arose.
  void guarded(FunctionRef<void()> work);
  void check_arguments(const CallOptions& options) const;
  void check_held() const;
  void build_own(const SpecTree& inputs, const SpecTree& arguments);
  TensorTree compute(const TensorTree& inputs, const CallOptions& given);
  TensorTree with_output_masks(TensorTree outputs, const TensorTree& inputs, const TensorTree& mask);
  TensorTree record(const Ref<Layer>& layer, const TensorTree& inputs, const CallOptions& options);

  Layer& layer_;
  Layer::State& state_;
  LayerRuntime* outer_;
  Training training_;
  bool inferring_;
  bool building_ = false;
  /// The sublayer that an error last came out of, and how that error begins.
  const Layer* failed_child_ = nullptr;
  std::string failed_subject_;
};

inline bool any_leaf(const TensorTree& tree, bool (Tensor::*test)() const) {
  bool found = false;
  tree.for_each([&](const Tensor& tensor) { found = found || (tensor.defined() && (tensor.*test)()); });
  return found;
}

}  // namespace cornu
