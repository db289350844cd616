#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/rnn/bidirectional.h>

namespace cornu::layers {
namespace {

const Registration kBidirectional([] { register_builtin<Bidirectional>("keras.layers", "Bidirectional"); });

/// A new layer of the same config, whose name begins with `prefix`.
Ref<RNN> copy_for_direction(const Ref<RNN>& layer, const std::string& prefix, bool go_backwards) {
  Config object = write_config(Ref<Layer>(layer));
  Config config = object["config"];
  config.set("name", layer->name().starts_with(prefix) ? layer->name() : prefix + layer->name());
  config.set("go_backwards", go_backwards);
  object.set("config", std::move(config));
  return read_config<Ref<Layer>>(object).as<RNN>();
}

void check_directions(const RNNOptions& forward, const RNNOptions& backward) {
  if (forward.go_backwards == backward.go_backwards) {
    fail("Bidirectional: layer and backward_layer must differ in go_backwards, got {} for both", forward.go_backwards);
  }
  for (const auto& [name, field] : {std::pair{"stateful", &RNNOptions::stateful},
                                    {"return_sequences", &RNNOptions::return_sequences},
                                    {"return_state", &RNNOptions::return_state}}) {
    if (forward.*field != backward.*field) fail("Bidirectional: layer and backward_layer must agree in {}", name);
  }
}

Tensors merge_directions(const std::optional<std::string>& mode, const Tensor& forward, const Tensor& backward) {
  if (!mode) return {forward, backward};
  if (mode == "concat") return {ops::concatenate({forward, backward}, -1)};
  if (mode == "mul") return {forward * backward};
  return {mode == "sum" ? forward + backward : (forward + backward) / 2};
}

}  // namespace

Bidirectional::Bidirectional(const Ref<RNN>& layer, const Options& options)
    : Layer(options), merge_mode_(checked("Bidirectional", options).merge_mode) {
  if (!layer) fail("Bidirectional: layer must be a recurrent layer, such as an LSTM");
  const Ref<RNN> forward = copy_for_direction(layer, "forward_", layer->loop_options().go_backwards);
  const Ref<RNN> backward =
      options.backward_layer ? options.backward_layer.as<RNN>() : copy_for_direction(layer, "backward_", true);
  if (!backward) fail("Bidirectional: backward_layer must be a recurrent layer, such as an LSTM");
  check_directions(forward->options_, backward->options_);
  for (const Ref<RNN>& direction : {forward, backward}) {
    direction->options_.zero_output_for_mask = direction->options_.return_sequences;
  }
  forward_ = add_layer("forward_layer", forward);
  backward_ = add_layer("backward_layer", backward);
  set_supports_masking(true);
  set_input_spec({.min_rank = 3});
}

Bidirectional Bidirectional::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto layer = reader.take<Ref<Layer>>("layer");
  return Bidirectional(layer.as<RNN>(), reader.finish<Options>());
}

Config Bidirectional::get_config() const {
  Config config = Layer::get_config();
  config.set("merge_mode", write_config(merge_mode_));
  config.set("layer", write_config(Ref<Layer>(forward_)));
  config.set("backward_layer", write_config(Ref<Layer>(backward_)));
  return config;
}

std::vector<std::string_view> Bidirectional::call_parameters() const { return forward_->call_parameters(); }

void Bidirectional::reset_state() {
  forward_->reset_state();
  backward_->reset_state();
}

void Bidirectional::build(const SpecTree& inputs) {
  forward_->build_for(inputs);
  backward_->build_for(inputs);
}

TensorTree Bidirectional::call(const TensorTree& inputs, const CallOptions& options) {
  const Tensors given = options.tensor("initial_state").flatten();
  const size_t first = forward_->cell()->state_shapes().size();
  const size_t all = first + backward_->cell()->state_shapes().size();
  if (!given.empty() && given.size() != all) fail("expected {} states for both directions, got {}", all, given.size());
  const auto run = [&](const Ref<RNN>& layer, size_t begin, size_t end) {
    CallOptions own{.mask = options.mask};
    if (!given.empty())
      own.tensors = TensorTree::dict({{"initial_state", Tensors(given.data() + begin, given.data() + end)}});
    Tensors results = layer(inputs, own).flatten();
    for (Tensor& result : results) result = ops::cast(result, compute_dtype());
    return results;
  };
  const Tensors forward = run(forward_, 0, first);
  const Tensors backward = run(backward_, first, all);

  const bool sequences = forward_->loop_options().return_sequences;
  Tensors outputs = merge_directions(merge_mode_, forward[0], sequences ? ops::flip(backward[0], 1) : backward[0]);
  outputs.insert(outputs.end(), forward.begin() + 1, forward.end());
  outputs.insert(outputs.end(), backward.begin() + 1, backward.end());
  return outputs.size() == 1 ? TensorTree(outputs.front()) : TensorTree(outputs);
}

TensorTree Bidirectional::compute_mask(const TensorTree& /*inputs*/, const TensorTree& mask) {
  if (mask.is_none() || !forward_->loop_options().return_sequences) return {};
  return merge_mode_ ? mask : TensorTree::list({mask, mask});
}

}  // namespace cornu::layers
