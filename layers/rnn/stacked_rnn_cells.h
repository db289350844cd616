#pragma once

#include <cornu/layers/rnn/rnn.h>

namespace cornu::layers {

/// Cells as one: each takes the output of the one before it. The states are those of each cell in turn.
class StackedRNNCells : public RNNCell {
 public:
  explicit StackedRNNCells(const std::vector<Ref<RNNCell>>& cells, const LayerOptions& options = {});
  static StackedRNNCells from_config(const Config& config);
  Config get_config() const override;

  std::vector<Shape> state_shapes() const override;
  std::optional<Shape> output_shape() const override;
  Tensors get_initial_state(int64_t batch_size) const override;
  Step begin_sequence(const Shape& input, bool training) const override;

  const std::vector<Ref<RNNCell>>& cells() const { return cells_; }

 protected:
  void build(const SpecTree& inputs) override;

 private:
  std::vector<Ref<RNNCell>> cells_;
};

}  // namespace cornu::layers
