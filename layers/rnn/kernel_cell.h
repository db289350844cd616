#pragma once

#include <cornu/layers/activations.h>
#include <cornu/layers/rnn/rnn.h>

namespace cornu::layers {

/// The fields that all built-in cells have, for CORNU_LAYER_OPTIONS. Some cells have one of their own between the two.
// clang-format off
#define CORNU_CELL_INITIALIZER_FIELDS_                        \
  (bool, use_bias, true),                                    \
  (Ref<Initializer>, kernel_initializer, "glorot_uniform"),  \
  (Ref<Initializer>, recurrent_initializer, "orthogonal"),   \
  (Ref<Initializer>, bias_initializer, "zeros")
#define CORNU_CELL_REGULARIZER_FIELDS_                        \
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

struct KernelCellOptions {
  CORNU_LAYER_OPTIONS(CORNU_CELL_INITIALIZER_FIELDS_, (bool, unit_forget_bias, false), CORNU_CELL_REGULARIZER_FIELDS_)
};

/// A cell with a kernel for its input, one for its state, and a bias. The last axis of each holds the gates in turn.
/// Dropout drops the same features at every step of a sequence.
class KernelCell : public RNNCell {
 public:
  /// The size of one gate.
  int64_t units() const { return units_; }
  /// Each is undefined before the build, and the bias also without `use_bias`.
  const Variable& kernel() const { return kernel_; }
  const Variable& recurrent_kernel() const { return recurrent_kernel_; }
  const Variable& bias() const { return bias_; }

  /// By default one state of `units` values.
  std::vector<Shape> state_shapes() const override;

 protected:
  KernelCell(int64_t units, int64_t gates, const KernelCellOptions& options);

  /// By default, matrices for an input of (batch, features) and one bias.
  void build(const SpecTree& inputs) override;
  /// Makes the weights. `window` goes before the kernels' two axes, and `bias_rows` before the bias's one.
  void add_kernels(const Ints& window, int64_t features, const Ints& bias_rows = {});
  /// Makes matrices for an input of (batch, features).
  void add_matrices(const Shape& input, const Ints& bias_rows = {});

  /// The bias's value, or an undefined tensor.
  Tensor bias_value() const { return bias_.defined() ? bias_.value() : Tensor(); }
  double input_dropout(bool training) const { return training ? shared_.dropout : 0; }
  double state_dropout(bool training) const { return training ? shared_.recurrent_dropout : 0; }
  /// The number of dropout masks for a kernel. As in Keras, gates have their own only with recurrent dropout.
  int64_t mask_count() const { return shared_.recurrent_dropout > 0 ? gates_ : 1; }
  random::Seed seed() const { return generator_ ? random::Seed(*generator_) : random::Seed(); }

 private:
  int64_t units_;
  int64_t gates_;
  KernelCellOptions shared_;
  std::optional<random::SeedGenerator> generator_;
  Variable kernel_;
  Variable recurrent_kernel_;
  Variable bias_;
};

}  // namespace cornu::layers
