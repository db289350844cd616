#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/joining.h>
#include <cornu/layers/kernel_options.h>
#include <cornu/layers/rnn/kernel_cell.h>

namespace cornu::layers {
namespace {

/// Starts the bias of the second of four gates, the forget gate, at 1, so that a cell remembers until it learns not to.
class UnitForgetBias : public Initializer {
 public:
  explicit UnitForgetBias(Ref<Initializer> others) : others_(std::move(others)) {}

 protected:
  Tensor call(const Shape& shape, DType dtype) const override {
    const int64_t units = shape[0] / 4;
    return ops::concatenate({(*others_)({units}, dtype), ops::ones({units}, dtype), (*others_)({2 * units}, dtype)});
  }

 private:
  Ref<Initializer> others_;
};

Shape followed_by(Ints first, const Ints& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

}  // namespace

KernelCell::KernelCell(int64_t units, int64_t gates, const KernelCellOptions& options)
    : RNNCell(options), units_(units), gates_(gates), shared_(options) {
  if (options.dropout > 0 || options.recurrent_dropout > 0) generator_ = add_seed_generator(options.seed);
  set_input_spec({.rank = 2});
}

std::vector<Shape> KernelCell::state_shapes() const { return {Shape{units_}}; }

void KernelCell::build(const SpecTree& inputs) { add_matrices(inputs.leaf().shape); }

void KernelCell::add_matrices(const Shape& input, const Ints& bias_rows) {
  if (input[-1] == kUnknown) fail("the last axis of its input must be known, got shape {}", input);
  add_kernels({}, input[-1], bias_rows);
  set_input_spec({.rank = 2, .axes = {{-1, input[-1]}}});
}

void KernelCell::add_kernels(const Ints& window, int64_t features, const Ints& bias_rows) {
  const int64_t width = Shape{gates_, units_}.numel();
  kernel_ = add_weight("kernel", followed_by(window, {features, width}), kernel_options(shared_));
  recurrent_kernel_ = add_weight("recurrent_kernel", followed_by(window, {units_, width}),
                                 {.initializer = shared_.recurrent_initializer,
                                  .regularizer = shared_.recurrent_regularizer,
                                  .constraint = shared_.recurrent_constraint});
  if (!shared_.use_bias) return;
  WeightOptions how = bias_options(shared_);
  if (shared_.unit_forget_bias) how.initializer = UnitForgetBias(how.initializer);
  bias_ = add_weight("bias", followed_by(bias_rows, {width}), how);
}

}  // namespace cornu::layers
