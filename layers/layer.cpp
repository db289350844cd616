// What a layer holds: its settings, weights, sublayers and metrics.

#include <cornu/core/format.h>
#include <cornu/core/scope.h>
#include <cornu/layers/layer_state.h>
#include <cornu/layers/metric_owner.h>

#include <algorithm>

namespace cornu {
namespace {

/// Variables in the order of their first appearance.
class VariableSet {
 public:
  void add(const Variables& variables) {
    for (const Variable& variable : variables) {
      if (seen_.insert(variable.id()).second) list_.push_back(variable);
    }
  }
  Variables take() { return std::move(list_); }

 private:
  Variables list_;
  std::unordered_set<const void*> seen_;
};

Variables where_trainable(Variables variables, bool trainable) {
  std::erase_if(variables, [&](const Variable& variable) { return variable.trainable() != trainable; });
  return variables;
}

void refuse_in_call(const Layer& layer, std::string_view function) {
  if (LayerRuntime::is_calling(layer)) {
    fail<StateError>("{} can't be used in `call`, which runs again and again: use it in the constructor or in `build`",
                     function);
  }
}

/// "model/dense/kernel". A build has the layer's name in scope already, and a constructor has not.
std::string path_in(const Layer& layer, std::string_view name) {
  const std::string& scope = NameScope::path();
  const bool in_scope = scope == layer.name() || scope.ends_with("/" + layer.name());
  return strformat("{}/{}", in_scope ? scope : layer.name(), name);
}

}  // namespace

Layer::Layer(const LayerOptions& options) : state_(std::make_shared<State>()) {
  if (options.name.find('/') != std::string::npos) fail(R"(a layer's name can't contain "/", got "{}")", options.name);
  state_->name = options.name;
  state_->policy = options.dtype;
  state_->trainable.set(options.trainable);
  state_->activity_regularizer = options.activity_regularizer;
}

Layer::Layer(Layer&&) noexcept = default;
Layer& Layer::operator=(Layer&&) noexcept = default;
Layer::~Layer() = default;

Layer::State& Layer::state() const {
  if (!state_) fail<StateError>("a layer was used after it was moved from; to keep using it, share it through a Ref");
  return *state_;
}

const std::string& Layer::name() const {
  State& self = state();
  std::call_once(self.named, [&] {
    if (self.name.empty()) self.name = unique_name(snake_name_of(typeid(*this)));
  });
  return self.name;
}

std::string Layer::describe() const { return strformat(R"({} "{}")", class_name_of(typeid(*this)), name()); }
bool Layer::built() const { return state().built; }
const SpecTree& Layer::build_inputs() const { return state().parts.build_inputs; }
const SpecTree& Layer::build_arguments() const { return state().parts.build_arguments; }
const DTypePolicy& Layer::dtype_policy() const { return state().policy; }
const Ref<Regularizer>& Layer::activity_regularizer() const { return state().activity_regularizer; }
bool Layer::supports_masking() const { return state().supports_masking; }
void Layer::set_supports_masking(bool supports) { state().supports_masking = supports; }
void Layer::set_autocast(bool autocast) { state().autocast = autocast; }
void Layer::set_full_precision() { state().full_precision = true; }
void Layer::set_input_spec(InputSpec spec) { state().parts.input_spec = std::move(spec); }
bool Layer::trainable() const { return state().trainable.get(); }

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the state that the layer points to.
void Layer::set_trainable(bool trainable) {
  for (const Layer* layer : flatten_layers()) {
    layer->state().trainable.set(trainable);
    for (const Variable& weight : layer->state().parts.trainable_weights) weight.set_trainable(trainable);
  }
}

const std::vector<Layer::Child>& Layer::children() const { return state().parts.children; }

std::vector<const Layer*> Layer::flatten_layers() const {
  std::vector<const Layer*> layers;
  std::unordered_set<const Layer*> seen;
  std::vector<const Layer*> pending{this};
  while (!pending.empty()) {
    const Layer* layer = pending.back();
    pending.pop_back();
    if (!seen.insert(layer).second) continue;
    layers.push_back(layer);
    const std::vector<Child>& below = layer->children();
    for (size_t i = below.size(); i-- > 0;) pending.push_back(below[i].layer.get());
  }
  return layers;
}

Variables Layer::own_weights() const {
  const State::Parts& parts = state().parts;
  Variables weights = parts.trainable_weights;
  weights.insert(weights.end(), parts.other_weights.begin(), parts.other_weights.end());
  return weights;
}

Variables Layer::own_seed_states() const { return state().parts.seed_states; }

Variables Layer::weights() const {
  VariableSet weights;
  for (const Layer* layer : flatten_layers()) weights.add(layer->own_weights());
  return weights.take();
}

Variables Layer::variables() const {
  VariableSet variables;
  for (const Layer* layer : flatten_layers()) {
    variables.add(layer->own_weights());
    variables.add(layer->own_seed_states());
  }
  return variables.take();
}

Variables Layer::trainable_weights() const { return trainable() ? where_trainable(weights(), true) : Variables(); }
Variables Layer::non_trainable_weights() const { return trainable() ? where_trainable(weights(), false) : weights(); }
Variables Layer::trainable_variables() const { return where_trainable(variables(), true); }
Variables Layer::non_trainable_variables() const { return where_trainable(variables(), false); }

std::vector<Ref<Metric>> Layer::tracked_metrics() const {
  std::vector<Ref<Metric>> metrics;
  std::unordered_set<const Metric*> seen;
  for (const Layer* layer : flatten_layers()) {
    for (const Ref<Metric>& metric : layer->state().parts.metrics) {
      if (seen.insert(metric.get()).second) metrics.push_back(metric);
    }
  }
  return metrics;
}

Variables Layer::metrics_variables() const {
  VariableSet variables;
  const auto* owner = dynamic_cast<const MetricOwner*>(this);
  for (const Ref<Metric>& metric : owner != nullptr ? owner->metrics() : tracked_metrics())
    variables.add(metric->variables());
  return variables.take();
}

Tensors Layer::get_weights() const {
  Tensors values;
  for (const Variable& weight : weights()) values.push_back(weight.value());
  return values;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the state that the layer points to.
void Layer::set_weights(const Tensors& values) {
  const Variables targets = weights();
  if (values.size() != targets.size()) {
    fail("{}: set_weights expected {} weights, got {}{}", describe(), targets.size(), values.size(),
         built() ? "" : "; it is not built yet");
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    if (!values[i].defined() || values[i].is_symbolic() || values[i].shape() != targets[i].shape()) {
      fail(R"({}: set_weights expected values of shape {} for "{}", got {})", describe(), targets[i].shape(),
           targets[i].name(), values[i].defined() ? to_string(values[i].spec()) : "no tensor");
    }
  }
  for (size_t i = 0; i < targets.size(); ++i) targets[i].assign(values[i]);
}

int64_t Layer::count_params() const {
  int64_t count = 0;
  for (const Variable& weight : weights()) count += weight.shape().numel();
  if (!built()) fail<StateError>("{} is not built yet, so it has no count: call it, or use build_for", describe());
  return count;
}

Config Layer::get_config() const {
  Config config = Config::dict({{"name", name()}, {"trainable", trainable()}, {"dtype", write_config(dtype_policy())}});
  if (activity_regularizer()) config.set("activity_regularizer", write_config(activity_regularizer()));
  return config;
}

void Layer::restore_base_config(const Config& config) {
  const auto options = ConfigReader(config).finish<LayerOptions>();
  if (!options.name.empty()) state().name = options.name;
  state().policy = options.dtype;
  state().activity_regularizer = options.activity_regularizer;
  if (!options.trainable) set_trainable(false);
}

std::vector<std::string_view> Layer::call_parameters() const { return {"inputs"}; }

Variable Layer::add_weight(std::string_view name, const Shape& shape, const WeightOptions& options) {
  refuse_in_call(*this, "add_weight");
  State& self = state();
  Variable weight =
      make_weight(path_in(*this, name), {shape, options.dtype.value_or(self.policy.variable_dtype())}, options);
  (options.trainable ? self.parts.trainable_weights : self.parts.other_weights).push_back(weight);
  if (!self.trainable.peek()) weight.set_trainable(false);
  return weight;
}

void Layer::share_weight(const Variable& weight) {
  refuse_in_call(*this, "share_weight");
  state().parts.trainable_weights.push_back(weight);
}

random::SeedGenerator Layer::add_seed_generator(std::optional<int64_t> seed) {
  refuse_in_call(*this, "add_seed_generator");
  random::SeedGenerator generator(seed);
  state().parts.seed_states.push_back(generator.state());
  return generator;
}

void Layer::hold(Child child) {
  refuse_in_call(*this, "add_layer");
  if (!child.layer) fail("add_layer got an empty Ref");
  const std::vector<const Layer*> below = child.layer->flatten_layers();
  if (std::ranges::find(below, this) != below.end()) fail("{} can't hold itself", describe());
  State::Parts& parts = state().parts;
  if (!child.attribute.empty()) {
    const auto same_attribute = [&](const Child& other) { return other.attribute == child.attribute; };
    if (std::ranges::any_of(parts.children, same_attribute)) {
      fail(R"(add_layer got the attribute name "{}" twice)", child.attribute);
    }
  }
  if (!parts.child_set.insert(child.layer.get()).second && child.attribute.empty()) return;
  if (!state().trainable.peek()) child.layer->set_trainable(false);
  parts.children.push_back(std::move(child));
}

void Layer::remove_layer(const Layer& layer) {
  State::Parts& parts = state().parts;
  parts.child_set.erase(&layer);
  std::erase_if(parts.children, [gone = &layer](const Child& child) { return child.layer.get() == gone; });
}

void Layer::hold_metric(const Ref<Metric>& metric) {
  refuse_in_call(*this, "add_metric");
  if (!metric) fail("add_metric got an empty Ref");
  state().parts.metrics.push_back(metric);
}

}  // namespace cornu
