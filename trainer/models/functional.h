#pragma once

#include <cornu/layers/core/input.h>
#include <cornu/trainer/models/model.h>

namespace cornu {

class LayerGraph;

/// A model made from the layers and ops that were called on symbolic tensors:
///
///     Tensor x = Input({784});
///     Functional model(x, layers::Dense(10)(x));
class Functional : public Model {
 public:
  /// Each is a tensor, or a list or dict of them.
  Functional(const TensorTree& inputs, const TensorTree& outputs, const LayerOptions& options = {});

  /// With its graph. A subclass makes that itself, and so has only a layer's config.
  Config get_config() const override;
  static Ref<Functional> from_config(const Config& config);

  /// Symbolic tensors, to make other models from.
  const TensorTree& inputs() const;
  const TensorTree& outputs() const;
  /// Those of one of a layer's calls in this model, flattened if there are several.
  TensorTree output_of(std::string_view layer_name, size_t call_index = 0) const;

  std::vector<std::string> input_names() const override;
  std::vector<std::string> output_names() const override;

  /// Its calls, from `layer_graph.h`.
  const LayerGraph& graph() const { return *graph_; }
  /// The name of one of the graph's `operations()`: the layer's. An op has the name that it was loaded with, or else
  /// that of its function, numbered where it repeats: "add", "add_1".
  std::string operation_name(size_t operation) const;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  std::vector<SummaryRow> summary_rows() const override;

 private:
  std::shared_ptr<const LayerGraph> graph_;
  /// By operation; empty for a layer.
  std::vector<std::string> op_names_;
};

}  // namespace cornu
