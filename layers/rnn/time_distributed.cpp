#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/layer_state.h>
#include <cornu/layers/rnn/steps.h>
#include <cornu/layers/rnn/time_distributed.h>
#include <cornu/layers/sublayer_config.h>

namespace cornu::layers {
namespace {
const Registration kTimeDistributed([] { register_builtin<TimeDistributed>("keras.layers", "TimeDistributed"); });
}  // namespace

TimeDistributed::TimeDistributed(const Ref<Layer>& layer, const LayerOptions& options) : Layer(options) {
  if (!layer) fail("TimeDistributed: layer must be a layer, got none");
  layer_ = add_layer("layer", layer);
  set_supports_masking(true);
  set_input_spec({.min_rank = 3});
}

TimeDistributed TimeDistributed::from_config(const Config& config) {
  ConfigReader reader(config);
  const Ref<Layer> layer = detail::read_sublayer(reader.take<Config>("layer"));
  return TimeDistributed(layer, reader.finish<LayerOptions>());
}

Config TimeDistributed::get_config() const {
  Config config = Layer::get_config();
  config.set("layer", detail::write_sublayer(layer_));
  return config;
}

void TimeDistributed::build(const SpecTree& inputs) {
  layer_->build_for(SpecTree(TensorSpec{detail::without_steps(inputs.leaf().shape), inputs.leaf().dtype}));
}

TensorTree TimeDistributed::call(const TensorTree& inputs, const CallOptions& options) {
  const Tensor& x = inputs;
  Tensors xs = {ops::swapaxes(x, 0, 1)};
  if (!options.mask.is_none()) {
    const Tensor mask = detail::mask_by_step(options.mask, x.shape());
    // A mask of whole steps outlives a layer that takes none, which so has nothing to warn of.
    if (mask.rank() > 2 || layer_->supports_masking()) xs.push_back(mask);
  }
  const auto step = [&](const TensorTree& /*carry*/, const TensorTree& row) -> ops::ScanResult {
    TensorTree y;
    // What the layer adds to the loss can leave the loop only as one of its outputs.
    const Tensors losses = LayerRuntime::divert_losses(
        *layer_, [&] { y = layer_(row[0], {.mask = row.size() > 1 ? row[1] : TensorTree()}); });
    return {{}, TensorTree::list({y, losses})};
  };
  const TensorTree ys = ops::scan(step, {}, xs).ys;
  ys[1].for_each([&](const Tensor& loss) { add_loss(loss); });
  return ys[0].map([](const Tensor& y) { return ops::swapaxes(y, 0, 1); });
}

}  // namespace cornu::layers
