#pragma once

#include <cornu/layers/rnn/kernel_cell.h>

namespace cornu::layers {

/// The fields that GRUCell and GRU share, for CORNU_LAYER_OPTIONS.
#define CORNU_GRU_FIELDS_                                                                          \
  (ActivationFunction, activation, "tanh"), (ActivationFunction, recurrent_activation, "sigmoid"), \
      CORNU_CELL_INITIALIZER_FIELDS_, CORNU_CELL_REGULARIZER_FIELDS_

struct GRUCellOptions {
  CORNU_LAYER_OPTIONS(CORNU_GRU_FIELDS_, (bool, reset_after, true))
};

/// One step of a gated recurrent unit. The weights hold the update gate, the reset gate and the candidate, in that
/// order. With `reset_after` the reset gate scales the state's product, which has a second row of the bias to itself;
/// without, it scales the state.
class GRUCell : public KernelCell {
 public:
  using Options = GRUCellOptions;

  explicit GRUCell(int64_t units, const Options& options = {});
  static GRUCell from_config(const Config& config);
  Config get_config() const override;
  Step begin_sequence(const Shape& input, bool training) const override;
  bool has_builtin_step() const override;

 protected:
  void build(const SpecTree& inputs) override;

 private:
  Options options_;
};

struct GRUOptions {
  CORNU_LAYER_OPTIONS(CORNU_GRU_FIELDS_, CORNU_RNN_FIELDS_, (bool, reset_after, true))
};

/// An RNN of a GRUCell, over (batch, steps, features).
class GRU : public RNN {
 public:
  using Options = GRUOptions;

  explicit GRU(int64_t units, const Options& options = {});
  static GRU from_config(const Config& config);
  Config get_config() const override { return config_with_own_cell(); }
};

}  // namespace cornu::layers
