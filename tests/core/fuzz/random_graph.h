#pragma once
// Random functions of tensors and variables. All choices follow from a seed and from shapes, never from values, so a
// function is the same whether it is run eagerly or traced.

#include <cornu/core/variable.h>

namespace cornu::testing {

/// A small generator whose numbers are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  uint64_t next() {
    uint64_t z = state_ += 0x9E3779B97F4A7C15U;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
    return z ^ (z >> 31U);
  }
  /// In [0, count).
  int64_t below(int64_t count) { return static_cast<int64_t>(next() % static_cast<uint64_t>(count)); }
  /// In [low, high].
  int64_t between(int64_t low, int64_t high) { return low + below(high - low + 1); }
  bool one_in(int64_t count) { return below(count) == 0; }
  template <class T>
  T among(const std::vector<T>& choices) {
    return choices[below(std::ssize(choices))];
  }

 private:
  uint64_t state_;
};

/// No input or variable is larger than this, if it is a float.
inline constexpr double kStateBound = 2;

struct GraphRecipe {
  uint64_t seed = 0;
  /// The type of the inputs, the variables and the outputs. Float32 and float64 give the same graph.
  DType dtype = DType::Float32;
  /// The most elements in a value.
  int64_t most = 0;
  int64_t steps = 0;
  /// Whether comparisons may depend on rounded results. Among many float32 values, some would go either way.
  bool compares_rounded = false;
};

/// Computes the recipe's function of the inputs, which also reads and writes the variables.
Tensors random_graph(const GraphRecipe& recipe, std::span<const Tensor> inputs, const Variables& variables);

}  // namespace cornu::testing
