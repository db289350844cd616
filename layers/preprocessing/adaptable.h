#pragma once

#include <cornu/core/data_source.h>
#include <cornu/layers/layer.h>

namespace cornu::layers {

/// A layer that takes its settings from data, and not from training.
class Adaptable : public Layer {
 public:
  /// Replaces the settings by those that it finds in the data, or, if that fails, keeps the old ones. Compiled programs
  /// see the change.
  void adapt(const Tensor& data);
  /// The same from the inputs of a source's batches: all of them, or the first `steps`.
  void adapt(const DataSource& data, std::optional<int64_t> steps = std::nullopt);

 protected:
  /// Gives the next batch that is not empty, or an undefined tensor at the end. There is at least one.
  using NextBatch = FunctionRef<Tensor()>;

  explicit Adaptable(const LayerOptions& options) : Layer(options) {}
  virtual void learn_from(NextBatch next) = 0;

 private:
  void learn_checked(NextBatch next);
};

}  // namespace cornu::layers
