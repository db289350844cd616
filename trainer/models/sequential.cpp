#include <cornu/core/format.h>
#include <cornu/trainer/models/sequential.h>

#include <algorithm>

namespace cornu {

Sequential::Item::Item(const Tensor& input) : layer_(layers::InputLayer::of(input)) {
  if (!layer_) fail("a Sequential takes layers and an Input, but got another tensor");
}

Sequential::Sequential() : Sequential(LayerOptions()) {}

Sequential::Sequential(const LayerOptions& options) : Model(options) { set_autocast(false); }

Sequential::Sequential(std::initializer_list<Item> items, const LayerOptions& options) : Sequential(options) {
  for (const Item& item : items) add(item);
}

void Sequential::add(const Item& item) {
  const Ref<Layer>& layer = item.layer();
  if (!layer) fail("{}: add got an empty Ref", describe());
  if (const auto input = layer.as<layers::InputLayer>()) {
    if (built() || !stack_.empty()) fail("{}: an Input must come first, and only once", describe());
    input_layer_ = input;
    build_for(SpecTree(input->spec()));
    return;
  }
  const auto namesake = by_name_.find(layer->name());
  const bool repeated = namesake != by_name_.end();
  if ((repeated && namesake->second != layer.get()) || (input_layer_ && input_layer_->name() == layer->name())) {
    fail(R"({} already has a layer named "{}": names must differ)", describe(), layer->name());
  }
  add_layer(layer);
  try {
    if (built()) symbols_.push_back(layer(symbols_.back()));
  } catch (Error& error) {
    if (!repeated) remove_layer(*layer);
    error.add_context(strformat("added to {} as layer {}", describe(), stack_.size() + 1));
    throw;
  } catch (...) {
    if (!repeated) remove_layer(*layer);
    throw;
  }
  stack_.push_back(layer);
  by_name_.emplace(layer->name(), layer.get());
  clear_programs();
}

Ref<Layer> Sequential::pop() {
  if (stack_.empty()) fail<StateError>("{} has no layer to pop", describe());
  Ref<Layer> top = stack_.back();
  stack_.pop_back();
  if (built()) symbols_.pop_back();
  if (std::ranges::find(stack_, top) == stack_.end()) {
    by_name_.erase(top->name());
    remove_layer(*top);
  }
  clear_programs();
  return top;
}

void Sequential::build(const SpecTree& inputs) {
  if (input_layer_) {
    symbols_.assign(1, layers::InputLayer::symbol(input_layer_));
  } else if (stack_.empty()) {
    fail<StateError>("it has no layers: add some first");
  } else {
    symbols_.assign(1, inputs.map([](const TensorSpec& spec) {
      return layers::InputLayer::symbol(layers::InputLayer::from_spec(spec));
    }));
  }
  for (const Ref<Layer>& layer : stack_) symbols_.push_back(layer(symbols_.back()));
}

TensorTree Sequential::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  if (stack_.empty()) fail<StateError>("it has no layers: add some first");
  TensorTree x = inputs;
  if (input_layer_) {
    if (inputs.size() == 1 && (inputs.is_list() || inputs.keys().front() == input_layer_->name())) x = inputs[0];
    x = input_layer_(x);
  }
  for (const Ref<Layer>& layer : stack_) x = layer(x);
  return x;
}

const std::vector<TensorTree>& Sequential::symbols() const {
  if (!built()) fail<StateError>("{} is not built yet: start it with an Input, call it, or use build_for", describe());
  return symbols_;
}

TensorTree Sequential::inputs() const { return symbols().front(); }
TensorTree Sequential::outputs() const { return symbols().back(); }

TensorTree Sequential::output_of(std::string_view layer_name) const {
  const auto at = std::ranges::find(stack_, get_layer(layer_name)) - stack_.begin();
  return symbols()[static_cast<size_t>(at) + 1];
}

std::vector<Model::SummaryRow> Sequential::summary_rows() const {
  std::vector<SummaryRow> rows;
  rows.reserve(stack_.size());
  for (size_t i = 0; i < stack_.size(); ++i) {
    rows.push_back({stack_[i]->name(), stack_[i], built() ? specs_of(symbols_[i + 1]) : SpecTree()});
  }
  return rows;
}

}  // namespace cornu
