#pragma once

#include <cornu/core/program.h>

#include <optional>
#include <tuple>
#include <utility>

namespace cornu {

struct JitOptions {
  /// By default, `default_mode()` at the time of each call.
  std::optional<Mode> mode = std::nullopt;
  /// The most threads that its programs use; by default `thread_count()`. An error in eager mode, which has none.
  std::optional<int> threads = std::nullopt;
};

namespace detail {

/// Runs `function` on the arguments in the mode, through the cache. Masks travel in and out with their tensors.
TensorTree call_jitted(ProgramCache& cache, const JitOptions& options, const TensorTree& arguments,
                       TreeFunction function);
std::shared_ptr<const Program> jitted_program(ProgramCache& cache, const JitOptions& options,
                                              const TensorTree& arguments, TreeFunction function);

/// What a jitted function sees of an argument: numbers and variables arrive as tensors.
template <class T>
using JitParameter = std::conditional_t<std::is_same_v<T, TensorTree> || std::is_same_v<T, Tensors>, T, Tensor>;

template <class T>
TensorTree to_tree(const T& value) {
  if constexpr (requires { typename std::tuple_size<T>::type; }) {
    return std::apply([](const auto&... parts) { return TensorTree::list({to_tree(parts)...}); }, value);
  } else {
    return TensorTree(JitParameter<T>(value));
  }
}

template <class T>
T from_tree(const TensorTree& tree) {
  if constexpr (requires { typename std::tuple_size<T>::type; }) {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return T{from_tree<std::tuple_element_t<I, T>>(tree[I])...};
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  } else if constexpr (std::is_same_v<T, Tensors>) {
    return tree.flatten();
  } else if constexpr (std::is_same_v<T, Tensor>) {
    return tree.leaf();
  } else if constexpr (!std::is_void_v<T>) {
    static_assert(std::is_same_v<T, TensorTree>,
                  "a jitted function returns nothing, a Tensor, Tensors, a TensorTree, or a tuple of those");
    return tree;
  }
}

}  // namespace detail

/// A function that is traced and compiled on its first call with each set of shapes. See `jit`.
template <class F>
class Jitted {
 public:
  Jitted(F function, JitOptions options) : function_(std::move(function)), options_(options) {}

  template <class... Args>
  auto operator()(const Args&... args) const {
    using Result = std::invoke_result_t<const F&, detail::JitParameter<Args>...>;
    return detail::from_tree<std::remove_cvref_t<Result>>(
        detail::call_jitted(cache_, options_, pack(args...), on_trees<Args...>()));
  }

  /// The program that a call with such arguments runs, compiled if need be, to inspect. Eager mode has none.
  template <class... Args>
  std::shared_ptr<const Program> program(const Args&... args) const {
    return detail::jitted_program(cache_, options_, pack(args...), on_trees<Args...>());
  }

 private:
  template <class... Args>
  static TensorTree pack(const Args&... args) {
    return TensorTree::list(std::vector<TensorTree>{detail::to_tree(args)...});
  }

  template <class... Args>
  auto on_trees() const {
    static_assert(std::is_invocable_v<const F&, detail::JitParameter<Args>...>,
                  "a jitted function takes Tensor, Tensors or TensorTree parameters; a number arrives as a Tensor");
    return [this](const TensorTree& packed) {
      auto arguments = detail::from_tree<std::tuple<detail::JitParameter<Args>...>>(packed);
      if constexpr (std::is_void_v<std::invoke_result_t<const F&, detail::JitParameter<Args>...>>) {
        std::apply(function_, arguments);
        return TensorTree();
      } else {
        return detail::to_tree(std::apply(function_, arguments));
      }
    };
  }

  F function_;
  JitOptions options_;
  mutable ProgramCache cache_{"a jit function"};
};

/// Compiles a function of tensors. The C++ code runs once for each set of argument shapes, to be traced; after that
/// only the program runs, with its reads and writes of variables.
///
/// **A host value that the function captures is frozen when it is traced.** Pass what changes as an argument (a
/// number arrives as a Tensor and is read on each call), or keep it in a Variable.
///
/// Called inside another trace or under `value_and_grad`, the function is simply called, and becomes part of that.
template <class F>
Jitted<F> jit(F function, JitOptions options = {}) {
  return Jitted<F>(std::move(function), options);
}

}  // namespace cornu
