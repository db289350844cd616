#include <cornu/core/format.h>
#include <cornu/layers/regularization/activity_regularization.h>
#include <cornu/layers/regularizers.h>

namespace cornu::layers {
namespace {

const Registration kActivityRegularization([] {
  register_builtin<ActivityRegularization>("keras.layers", "ActivityRegularization");
});

LayerOptions with_penalty(const ActivityRegularizationOptions& options) {
  LayerOptions base = checked("ActivityRegularization", options);
  if (base.activity_regularizer) fail("ActivityRegularization: give l1 and l2, not an activity_regularizer");
  base.activity_regularizer = regularizers::L1L2({.l1 = options.l1, .l2 = options.l2});
  return base;
}

}  // namespace

ActivityRegularization::ActivityRegularization(const Options& options)
    : Layer(with_penalty(options)), options_(options) {
  set_supports_masking(true);
}

Config ActivityRegularization::get_config() const {
  Config config = write_options(options_, Layer::get_config());
  config.take("activity_regularizer");
  return config;
}

TensorTree ActivityRegularization::call(const TensorTree& inputs, const CallOptions& /*options*/) { return inputs; }

}  // namespace cornu::layers
