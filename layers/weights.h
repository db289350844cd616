#pragma once
// How a weight is made: its first value, its penalty and its constraint.

#include <cornu/core/registry.h>
#include <cornu/core/variable.h>

namespace cornu {

/// Gives a weight its first value.
class Initializer {
 public:
  using Family = Initializer;
  using CallInput = Shape;
  static constexpr std::string_view kFamily = "initializer";

  virtual ~Initializer() = default;
  Tensor operator()(const Shape& shape, DType dtype = DType::Float32) const { return call(shape, dtype); }
  virtual Config get_config() const { return Config::dict(); }

 protected:
  virtual Tensor call(const Shape& shape, DType dtype) const = 0;
};

/// Gives a scalar penalty for a weight or an output, which is added to the loss.
class Regularizer {
 public:
  using Family = Regularizer;
  static constexpr std::string_view kFamily = "regularizer";

  virtual ~Regularizer() = default;
  virtual Tensor operator()(const Tensor& x) const = 0;
  virtual Config get_config() const { return Config::dict(); }
};

/// Gives the value that a weight takes after each update.
class Constraint {
 public:
  using Family = Constraint;
  static constexpr std::string_view kFamily = "constraint";

  virtual ~Constraint() = default;
  virtual Tensor operator()(const Tensor& weight) const = 0;
  virtual Config get_config() const { return Config::dict(); }
};

struct WeightOptions {
  /// By default "glorot_uniform" for floats, and "zeros" for other types.
  Ref<Initializer> initializer = {};
  /// By default the layer's.
  std::optional<DType> dtype = std::nullopt;
  bool trainable = true;
  Ref<Regularizer> regularizer = {};
  Ref<Constraint> constraint = {};
  /// Whether a layer with a mixed policy reads it in its compute type. By default, if it is trainable.
  std::optional<bool> autocast = std::nullopt;
};

/// While it lives, this thread's new weights are zeros and no initializer runs: their values will come from a file.
class UninitializedWeights {
 public:
  /// `admit` sees each weight's path and spec before it is allocated, and throws to refuse it.
  using Admit = std::function<void(const std::string& path, const TensorSpec& spec)>;

  explicit UninitializedWeights(Admit admit = nullptr);
  ~UninitializedWeights();
  UninitializedWeights(const UninitializedWeights&) = delete;
  UninitializedWeights& operator=(const UninitializedWeights&) = delete;

  /// Whether one lives on this thread.
  static bool active();

 private:
  friend Variable make_weight(std::string path, const TensorSpec& spec, const WeightOptions& options);

  Admit admit_;
  const UninitializedWeights* outer_;
};

/// A new variable with its first value, which is computed outside any trace. Layers use `add_weight`.
Variable make_weight(std::string path, const TensorSpec& spec, const WeightOptions& options);

}  // namespace cornu
