#pragma once

#include <cornu/layers/layer.h>

#include <functional>

namespace cornu {

/// A layer, or a Ref to one.
template <class T>
concept LayerOrRef = std::derived_from<T, Layer> || requires(T ref) {
  { ref.shared() } -> std::convertible_to<std::shared_ptr<Layer>>;
};

/// A layer's activation: Keras's name, a function of a tensor, or a layer without weights. By default "linear".
class ActivationFunction {
 public:
  using Function = std::function<Tensor(const Tensor&)>;

  ActivationFunction() = default;
  /// An unknown name is an error that lists the known ones.
  ActivationFunction(std::string_view name);
  ActivationFunction(const char* name) : ActivationFunction(std::string_view(name)) {}
  ActivationFunction(const std::string& name) : ActivationFunction(std::string_view(name)) {}
  /// To be saved, a function must be registered, and unless it is a plain function it must be given by its name.
  template <class F>
    requires(!std::is_same_v<F, ActivationFunction> && !LayerOrRef<F> &&
             std::is_invocable_r_v<Tensor, F&, const Tensor&>)
  ActivationFunction(F function) : function_(std::move(function)), name_(name_of(function_)) {}
  /// `.activation = layers::LeakyReLU({.negative_slope = 0.1})`.
  template <LayerOrRef L>
  ActivationFunction(L layer) {
    adopt(Ref<Layer>(std::move(layer)));
  }

  Tensor operator()(const Tensor& x) const { return function_ ? function_(x) : x; }
  /// Empty for a layer, and for a function that is not registered.
  const std::string& name() const { return name_; }
  /// Whether it is one of Keras's, by name.
  bool is_builtin() const;
  /// Empty unless it was made from a layer.
  const Ref<Layer>& layer() const { return layer_; }

 private:
  static std::string name_of(const Function& function);
  void adopt(const Ref<Layer>& layer);

  Function function_;
  Ref<Layer> layer_;
  std::string name_ = "linear";
};

/// Lets an activation be given by name, saved and loaded. Keras's names for these look like "package>name".
void register_activation(std::string name, ActivationFunction::Function function);

template <>
struct ConfigTraits<ActivationFunction> {
  static Config write(const ActivationFunction& activation);
  static ActivationFunction read(const Config& config);
};

}  // namespace cornu
