#pragma once

#include <cornu/core/tree.h>
#include <cornu/layers/metric.h>
#include <cornu/trainer/losses/loss.h>

namespace cornu {

/// A loss or a metric as `compile` was given it: by Keras's name, or else as an object.
template <class T>
struct Choice {
  std::string name = {};
  Ref<T> object = {};
};

/// The losses or metrics of a model's outputs: one, a list, or a dict by output name.
///
///     "mse"    losses::Huber()    [](const Tensor& y_true, const Tensor& y_pred) { ... }
///     {"mse", "mae"}    {{"mae"}, {"accuracy"}}    {{"price", "mse"}, {"grade", {"accuracy"}}}
///
/// `{}` in a list or dict gives that output none. Pairs that each begin with a string make a dict, unless these are
/// metrics and each of those strings names a metric; `list` and `dict` leave no doubt.
template <class T>
class PerOutput {
 public:
  PerOutput() = default;
  PerOutput(const char* name) : PerOutput(std::string(name)) {}
  PerOutput(std::string name) : tree_(Choice<T>{.name = std::move(name)}) {}
  /// A temporary or a Ref.
  template <class U>
    requires(!std::is_convertible_v<U, std::string_view> && !std::is_same_v<std::remove_cvref_t<U>, PerOutput> &&
             std::is_convertible_v<U, Ref<T>>)
  PerOutput(U&& object) {  // NOLINT(bugprone-forwarding-reference-overload)
    const Ref<T> held = std::forward<U>(object);
    if (held) tree_ = Choice<T>{.object = held};
  }
  /// A formula of `(y_true, y_pred)`. As a metric, its mean is logged as "function".
  template <class F>
    requires(!std::is_base_of_v<T, F> && !std::is_convertible_v<F, Ref<T>> &&
             std::is_invocable_r_v<Tensor, F&, const Tensor&, const Tensor&>)
  PerOutput(F function) : PerOutput(wrap(std::move(function))) {}
  PerOutput(const std::vector<std::string>& names) : PerOutput(list({names.begin(), names.end()})) {}
  PerOutput(std::initializer_list<PerOutput> items);
  explicit PerOutput(Tree<Choice<T>> tree) : tree_(std::move(tree)) {}

  static PerOutput list(const std::vector<PerOutput>& items);
  static PerOutput dict(const std::vector<std::pair<std::string, PerOutput>>& entries);

  const Tree<Choice<T>>& tree() const { return tree_; }

 private:
  static Ref<T> wrap(PairFunction function);

  Tree<Choice<T>> tree_;
};

extern template class PerOutput<Loss>;
extern template class PerOutput<Metric>;

}  // namespace cornu
