#pragma once

#include <cornu/layers/rnn/rnn.h>

namespace cornu::layers {

struct BidirectionalOptions {
  CORNU_LAYER_OPTIONS((std::optional<std::string>, merge_mode, "concat",
                       rules::one_of(R"("concat", "sum", "mul", "ave" or null)")),
                      (Ref<Layer>, backward_layer, {}))
};

/// Runs a recurrent layer in each direction, and merges the outputs step by step; with a `merge_mode` of `std::nullopt`
/// it returns both. The forward layer's states come before the backward one's, in `initial_state` and in the results.
/// A masked step of a returned sequence is zeros.
class Bidirectional : public Layer {
 public:
  using Options = BidirectionalOptions;

  /// `layer` is only the pattern: the forward layer, and by default the backward one, are made from its config.
  explicit Bidirectional(const Ref<RNN>& layer, const Options& options = {});
  static Bidirectional from_config(const Config& config);
  Config get_config() const override;
  std::vector<std::string_view> call_parameters() const override;

  const Ref<RNN>& forward_layer() const { return forward_; }
  const Ref<RNN>& backward_layer() const { return backward_; }
  /// Sets the states of stateful layers to zero.
  void reset_state();

 protected:
  void build(const SpecTree& inputs) override;
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  std::optional<std::string> merge_mode_;
  Ref<RNN> forward_;
  Ref<RNN> backward_;
};

}  // namespace cornu::layers
