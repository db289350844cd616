#pragma once

#include <cornu/layers/core/input.h>
#include <cornu/trainer/models/model.h>

#include <unordered_map>

namespace cornu {

/// A stack of layers, each fed by the one before: `Sequential model{Input({784}), layers::Dense(10)};`.
/// With an Input, each layer is built as it is added; without, all are built on first use.
class Sequential : public Model {
 public:
  /// An Input, a temporary layer or a Ref to one.
  class Item {
   public:
    Item(const Tensor& input);
    template <class L>
      requires std::is_convertible_v<L, Ref<Layer>>
    Item(L&& layer) : layer_(std::forward<L>(layer)) {}  // NOLINT(bugprone-forwarding-reference-overload)

    const Ref<Layer>& layer() const { return layer_; }

   private:
    Ref<Layer> layer_;
  };

  Sequential();
  explicit Sequential(const LayerOptions& options);
  Sequential(std::initializer_list<Item> items, const LayerOptions& options = {});

  /// With its layers. A subclass adds those itself, and so has only a layer's config.
  Config get_config() const override;
  static Ref<Sequential> from_config(const Config& config);

  /// Puts a layer on top. If it does not fit, the model is left as it was.
  void add(const Item& item);
  /// Takes the top layer off.
  Ref<Layer> pop();

  /// Empty unless the model began with an Input. It is not among `layers()`.
  const Ref<layers::InputLayer>& input_layer() const { return input_layer_; }
  /// The layers in the order in which they run: `layers()` with any repeats.
  const std::vector<Ref<Layer>>& stack() const { return stack_; }

  /// Symbolic tensors, to make other models from. These are errors before the build.
  TensorTree inputs() const;
  TensorTree outputs() const;
  /// Those of the layer's first call.
  TensorTree output_of(std::string_view layer_name) const;

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  std::vector<SummaryRow> summary_rows() const override;

 private:
  const std::vector<TensorTree>& symbols() const;

  Ref<layers::InputLayer> input_layer_;
  std::vector<Ref<Layer>> stack_;
  std::unordered_map<std::string, const Layer*> by_name_;
  /// Once built: the input, then each layer's output.
  std::vector<TensorTree> symbols_;
};

}  // namespace cornu
