#pragma once

#include <cornu/core/config.h>
#include <cornu/core/tensor.h>

#include <functional>

namespace cornu {

/// A layer's activation, by Keras's name or as a function of a tensor. By default "linear".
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
    requires(!std::is_same_v<F, ActivationFunction> && std::is_invocable_r_v<Tensor, F&, const Tensor&>)
  ActivationFunction(F function) : function_(std::move(function)), name_(name_of(function_)) {}

  Tensor operator()(const Tensor& x) const { return function_ ? function_(x) : x; }
  /// Empty for a function that is not registered.
  const std::string& name() const { return name_; }

 private:
  static std::string name_of(const Function& function);

  Function function_;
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
