#pragma once

#include <cornu/layers/activations.h>
#include <cornu/layers/rnn/rnn.h>

namespace cornu::layers {

/// The fields that LSTMCell and LSTM share, for CORNU_LAYER_OPTIONS.
// clang-format off
#define CORNU_LSTM_FIELDS                                    \
  (ActivationFunction, activation, "tanh"),                  \
  (ActivationFunction, recurrent_activation, "sigmoid"),     \
  (bool, use_bias, true),                                    \
  (Ref<Initializer>, kernel_initializer, "glorot_uniform"),  \
  (Ref<Initializer>, recurrent_initializer, "orthogonal"),   \
  (Ref<Initializer>, bias_initializer, "zeros"),             \
  (bool, unit_forget_bias, true),                            \
  (Ref<Regularizer>, kernel_regularizer, {}),                \
  (Ref<Regularizer>, recurrent_regularizer, {}),             \
  (Ref<Regularizer>, bias_regularizer, {}),                  \
  (Ref<Constraint>, kernel_constraint, {}),                  \
  (Ref<Constraint>, recurrent_constraint, {}),               \
  (Ref<Constraint>, bias_constraint, {}),                    \
  (double, dropout, 0.0, rules::kBelowOne),                  \
  (double, recurrent_dropout, 0.0, rules::kBelowOne),        \
  (std::optional<int64_t>, seed, std::nullopt)
// clang-format on

struct LSTMCellOptions {
  CORNU_LAYER_OPTIONS(CORNU_LSTM_FIELDS)
};

/// One step of long short-term memory, with the states h and c. The weights' last axis holds the input gate, the
/// forget gate, the candidate and the output gate, in that order. Dropout drops the same features at every step.
class LSTMCell : public RNNCell {
 public:
  explicit LSTMCell(int64_t units, const LSTMCellOptions& options = {});
  static LSTMCell from_config(const Config& config);
  Config get_config() const override;

  std::vector<Shape> state_shapes() const override;
  Step begin_sequence(const Shape& input, bool training) const override;

  int64_t units() const { return units_; }
  const LSTMCellOptions& options() const { return options_; }
  /// (inputs, 4 * units), (units, 4 * units) and (4 * units). Undefined before the build.
  const Variable& kernel() const { return kernel_; }
  const Variable& recurrent_kernel() const { return recurrent_kernel_; }
  const Variable& bias() const { return bias_; }

 protected:
  void build(const SpecTree& inputs) override;

 private:
  int64_t units_;
  LSTMCellOptions options_;
  std::optional<random::SeedGenerator> generator_;
  Variable kernel_;
  Variable recurrent_kernel_;
  Variable bias_;
};

struct LSTMOptions {
  CORNU_LAYER_OPTIONS(CORNU_LSTM_FIELDS, CORNU_RNN_FIELDS)
};

/// An RNN of an LSTMCell, over (batch, steps, features).
class LSTM : public RNN {
 public:
  explicit LSTM(int64_t units, const LSTMOptions& options = {});
  static LSTM from_config(const Config& config);
  Config get_config() const override;
};

}  // namespace cornu::layers
