#pragma once

#include <cornu/layers/layer.h>
#include <cornu/trainer/trainer.h>

namespace cornu {

/// A layer that can be trained. Use Sequential or Functional, or derive from it and override `call`.
class Model : public Layer, public Trainer {
 public:
  explicit Model(const LayerOptions& options = {}) : Layer(options) {}

  /// The layers that it holds itself, each once.
  std::vector<Ref<Layer>> layers() const;
  /// One of those, by name or by position; a negative position counts from the end. `.as<T>()` gives its own type.
  Ref<Layer> get_layer(std::string_view name) const;
  Ref<Layer> get_layer(int index) const;

  /// A table of the layers with their output shapes and sizes, and the totals.
  std::string summary_text() const;
  /// Writes that to the log sink.
  void summary() const;

 protected:
  /// What a summary shows of a layer or an op.
  struct SummaryRow {
    std::string name;
    /// Empty for an op.
    Ref<Layer> layer = {};
    /// None if they are not known.
    SpecTree outputs = {};
    /// The names of the rows that feed it, if that is not plain from the order.
    std::vector<std::string> sources = {};
  };
  virtual std::vector<SummaryRow> summary_rows() const;

  /// Unless it is set to support masking, a model's outputs have the masks that its layers gave them.
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;
};

}  // namespace cornu
