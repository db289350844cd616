#pragma once

#include <cornu/layers/rnn/kernel_cell.h>

namespace cornu::layers {

/// The fields that SimpleRNNCell and SimpleRNN share, for CORNU_LAYER_OPTIONS.
#define CORNU_SIMPLE_RNN_FIELDS_ \
  (ActivationFunction, activation, "tanh"), CORNU_CELL_INITIALIZER_FIELDS_, CORNU_CELL_REGULARIZER_FIELDS_

struct SimpleRNNCellOptions {
  CORNU_LAYER_OPTIONS(CORNU_SIMPLE_RNN_FIELDS_)
};

/// `h = activation(x kernel + h recurrent_kernel + bias)`.
class SimpleRNNCell : public KernelCell {
 public:
  using Options = SimpleRNNCellOptions;

  explicit SimpleRNNCell(int64_t units, const Options& options = {});
  static SimpleRNNCell from_config(const Config& config);
  Config get_config() const override;
  Step begin_sequence(const Shape& input, bool training) const override;
  bool has_builtin_step() const override;

 private:
  Options options_;
};

struct SimpleRNNOptions {
  CORNU_LAYER_OPTIONS(CORNU_SIMPLE_RNN_FIELDS_, CORNU_RNN_FIELDS_)
};

/// An RNN of a SimpleRNNCell, over (batch, steps, features).
class SimpleRNN : public RNN {
 public:
  using Options = SimpleRNNOptions;

  explicit SimpleRNN(int64_t units, const Options& options = {});
  static SimpleRNN from_config(const Config& config);
  Config get_config() const override { return config_with_own_cell(); }
};

}  // namespace cornu::layers
