#pragma once

#include <cornu/layers/rnn/kernel_cell.h>

namespace cornu::layers {

/// The fields that LSTMCell and LSTM share, for CORNU_LAYER_OPTIONS.
#define CORNU_LSTM_FIELDS_                                                                         \
  (ActivationFunction, activation, "tanh"), (ActivationFunction, recurrent_activation, "sigmoid"), \
      CORNU_CELL_INITIALIZER_FIELDS_, (bool, unit_forget_bias, true), CORNU_CELL_REGULARIZER_FIELDS_

struct LSTMCellOptions {
  CORNU_LAYER_OPTIONS(CORNU_LSTM_FIELDS_)
};

/// One step of long short-term memory, with the states h and c. The weights hold the input gate, the forget gate, the
/// candidate and the output gate, in that order.
class LSTMCell : public KernelCell {
 public:
  using Options = LSTMCellOptions;

  explicit LSTMCell(int64_t units, const Options& options = {});
  static LSTMCell from_config(const Config& config);
  Config get_config() const override;
  std::vector<Shape> state_shapes() const override;
  Step begin_sequence(const Shape& input, bool training) const override;
  bool has_builtin_step() const override;

 private:
  Options options_;
};

struct LSTMOptions {
  CORNU_LAYER_OPTIONS(CORNU_LSTM_FIELDS_, CORNU_RNN_FIELDS_)
};

/// An RNN of an LSTMCell, over (batch, steps, features).
class LSTM : public RNN {
 public:
  using Options = LSTMOptions;

  explicit LSTM(int64_t units, const Options& options = {});
  static LSTM from_config(const Config& config);
  Config get_config() const override { return config_with_own_cell(); }
};

}  // namespace cornu::layers
