#include <cornu/core/ops/logic.h>
#include <cornu/core/ops/reduction.h>
#include <cornu/core/ops/shaping.h>
#include <cornu/layers/core/masking.h>

namespace cornu::layers {
namespace {
const Registration kIdentityAndMasking([] {
  register_builtin<Identity>("keras.layers", "Identity");
  register_builtin<Masking>("keras.layers", "Masking");
});
}  // namespace

Identity::Identity(const LayerOptions& options) : Layer(options) { set_supports_masking(true); }

TensorTree Identity::call(const TensorTree& inputs, const CallOptions& /*options*/) { return inputs; }

Masking::Masking(const Options& options) : Layer(options), options_(options) {
  set_supports_masking(true);
  set_input_spec({.min_rank = 2});
}

Config Masking::get_config() const { return write_options(options_, Layer::get_config()); }

Tensor Masking::kept_steps(const Tensor& x) const { return ops::any(ops::not_equal(x, options_.mask_value), -1); }

TensorTree Masking::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  return ops::where(ops::expand_dims(kept_steps(inputs), -1), inputs, 0);
}

TensorTree Masking::compute_mask(const TensorTree& inputs, const TensorTree& /*mask*/) { return kept_steps(inputs); }

}  // namespace cornu::layers
