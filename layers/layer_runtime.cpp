// Entering a layer: building it, recording a symbolic call, and saying where an error arose.

#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/lasting.h>
#include <cornu/core/scope.h>
#include <cornu/layers/layer_call.h>
#include <cornu/layers/layer_state.h>

#include <algorithm>

namespace cornu {
namespace {

thread_local LayerRuntime* innermost_frame = nullptr;

/// Builds are rare and they nest, so one lock serves all layers.
std::recursive_mutex& build_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

/// `specs_of`, with none for an undefined tensor.
SpecTree specs_or_none(const TensorTree& tree) {
  if (tree.is_none() || (tree.is_leaf() && !tree.leaf().defined())) return {};
  if (tree.is_leaf()) return tree.leaf().spec();
  std::vector<SpecTree> children;
  children.reserve(tree.size());
  for (const TensorTree& child : tree.children()) children.push_back(specs_or_none(child));
  if (tree.is_list()) return SpecTree::list(std::move(children));
  std::vector<SpecTree::Entry> entries;
  entries.reserve(children.size());
  for (size_t i = 0; i < children.size(); ++i) entries.emplace_back(tree.keys()[i], std::move(children[i]));
  return SpecTree::dict(std::move(entries));
}

/// The Ref that a recorded call holds.
Ref<Layer> shared_layer(Layer& layer, bool temporary) {
  if (std::shared_ptr<Layer> owner = layer.weak_from_this().lock()) return Ref<Layer>(std::move(owner));
  const std::string type = class_name_of(typeid(layer));
  if (!temporary) {
    fail(
        "{} was called on a symbolic tensor, but no Ref owns it, so it could end before the model does. "
        "Declare it as `Ref layer = {}(...);`",
        layer.describe(), type);
  }
  const detail::ClassInfo* info = detail::find_class(typeid(layer));
  if (info == nullptr || info->move_to_heap == nullptr) {
    fail(R"(a temporary {0} was called on a symbolic tensor, but it can't be kept unless its class is registered and )"
         R"(can be moved. Write `make<{0}>(...)(x)`, or first call register_class<{0}>("package>{0}"))",
         type);
  }
  return Ref<Layer>(std::static_pointer_cast<Layer>(info->move_to_heap(&layer)));
}

/// The mask on a symbolic tensor must be the one that its layer gave it, since only that one is there at run time.
void check_symbolic_mask(const Tensor& tensor) {
  const Tensor mask = tensor.mask();
  if (tensor.is_symbolic() && mask.defined() &&
      (!mask.is_symbolic() || symbol_of(mask).call != symbol_of(tensor).call)) {
    fail("with_mask has no effect on a symbolic tensor: give the mask to the layer as `{{.mask = mask}}`");
  }
}

}  // namespace

/// Notes the layers that are built while it lives, and puts them back as they were unless it is committed.
class LayerRuntime::Journal {
 public:
  Journal() : lock_(build_mutex()), start_(entries().size()) { ++depth(); }
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal() {
    for (; !committed_ && entries().size() > start_; entries().pop_back()) {
      auto& [state, before] = entries().back();
      state->built = false;
      state->sublayers_built = false;
      state->parts = std::move(before);
    }
    // An inner build's entries stay, since the outer one can still fail.
    if (--depth() == 0) entries().clear();
  }

  static void note(const Layer& layer) { entries().emplace_back(layer.state_, layer.state().parts); }
  void commit() { committed_ = true; }

 private:
  using Entries = std::vector<std::pair<std::shared_ptr<Layer::State>, Layer::State::Parts>>;

  // The lock guards both.
  static Entries& entries() { return lasting<Entries>(); }
  static int& depth() {
    static int count = 0;
    return count;
  }

  Lock<std::recursive_mutex> lock_;
  size_t start_;
  bool committed_ = false;
};

LayerRuntime::LayerRuntime(Layer& layer, Training training)
    : layer_(layer),
      state_(layer.state()),
      outer_(innermost_frame),
      training_(training.given() || outer_ == nullptr ? training : outer_->training_),
      inferring_(is_inferring()) {
  innermost_frame = this;
}

LayerRuntime::~LayerRuntime() { innermost_frame = outer_; }

bool LayerRuntime::is_calling(const Layer& layer) {
  return innermost_frame != nullptr && &innermost_frame->layer_ == &layer && !innermost_frame->building_;
}

bool LayerRuntime::is_inferring() {
  return innermost_frame != nullptr && (innermost_frame->inferring_ || innermost_frame->building_);
}

Training LayerRuntime::enclosing_training() {
  return innermost_frame != nullptr ? innermost_frame->training_ : Training();
}

void LayerRuntime::guarded(FunctionRef<void()> work) {
  try {
    const NameScope scope(layer_.name());
    work();
  } catch (Error& error) {
    if (failed_child_ != nullptr && std::string_view(error.what()).starts_with(failed_subject_)) {
      const std::vector<Layer::Child>& children = state_.parts.children;
      const auto at =
          std::ranges::find_if(children, [&](const Layer::Child& child) { return child.layer.get() == failed_child_; });
      const bool listed = at != children.end() && at->attribute.empty();
      error.add_context("called from " + layer_.describe() +
                        (listed ? strformat(", layer {} of {}", at - children.begin() + 1, children.size()) : ""));
    } else {
      failed_subject_ = layer_.describe();
      error.add_subject(failed_subject_);
    }
    if (outer_ != nullptr) {
      outer_->failed_child_ = &layer_;
      outer_->failed_subject_ = failed_subject_;
    }
    throw;
  }
}

void LayerRuntime::check_arguments(const CallOptions& options) const {
  if (options.tensors.is_none() && options.settings.is_null()) return;
  if (!(options.tensors.is_none() || options.tensors.is_dict()) ||
      !(options.settings.is_null() || options.settings.is_dict())) {
    fail("a call's `tensors` and `settings` must be dicts, whose keys name the arguments");
  }
  std::vector<std::string_view> known = layer_.call_parameters();
  if (!known.empty()) known.erase(known.begin());
  std::vector<std::string> given = options.tensors.keys();
  if (options.settings.is_dict())
    given.insert(given.end(), options.settings.keys().begin(), options.settings.keys().end());
  for (const std::string& key : given) {
    if (std::ranges::find(known, key) != known.end()) continue;
    known.insert(known.end(), {"training", "mask"});
    fail(R"(its call takes no argument "{}", only: {})", key, join(known));
  }
}

void LayerRuntime::check_held() const {
  if (outer_ == nullptr || outer_->building_ || outer_->state_.parts.child_set.contains(&layer_)) return;
  if (layer_.weights().empty()) return;
  const Lock lock(build_mutex());
  const std::vector<const Layer*> held = outer_->layer_.flatten_layers();
  if (std::ranges::find(held, &layer_) != held.end()) return;
  fail<StateError>(
      "it has weights, but {} calls it without holding it, so they would not be trained or saved. "
      "Make it with add_layer, in that layer's constructor or `build`",
      outer_->layer_.describe());
}

void LayerRuntime::build_own(const SpecTree& inputs, const SpecTree& arguments) {
  if (!state_.built) {
    Journal journal;
    // Another thread may have held the lock.
    if (!state_.built) {
      if (state_.parts.input_spec) state_.parts.input_spec->check(inputs);
      Journal::note(layer_);
      const OutsideTrace outside;
      building_ = true;
      layer_.build_with_arguments(inputs, arguments);
      building_ = false;
      state_.parts.build_inputs = inputs;
      state_.parts.build_arguments = arguments;
      state_.built = true;
    }
    journal.commit();
  }
  if (state_.parts.input_spec) state_.parts.input_spec->check(inputs);
}

TensorTree LayerRuntime::record(const Ref<Layer>& layer, const TensorTree& inputs, const CallOptions& options) {
  inferring_ = true;
  Tensors flat;
  const auto operation = std::make_shared<LayerCall>(layer, inputs, options, flat);

  // What is traced: each symbolic tensor, followed by its mask if it has one. Constants stay as they are.
  std::vector<TensorSpec> unknowns;
  for (const Tensor& tensor : flat) {
    if (tensor.is_traced()) fail("it got both symbolic tensors and tensors that are being traced");
    if (!tensor.is_symbolic()) continue;
    check_symbolic_mask(tensor);
    unknowns.push_back(tensor.spec());
    if (tensor.mask().defined()) unknowns.push_back(tensor.mask().spec());
  }

  std::vector<TensorSpec> specs;
  TensorTree structure;
  if (const SpecTree declared = layer_.compute_output_spec(specs_or_none(inputs)); !declared.is_none()) {
    specs = declared.flatten();
    structure = declared.map([](const TensorSpec&) { return Tensor(); });
    operation->note_outputs(structure.flatten());
  } else {
    const OutsideTrace outside;
    specs = infer_specs(unknowns, [&](std::span<const Tensor> traced) {
      Tensors values = flat;
      auto next = traced.begin();
      for (Tensor& value : values) {
        if (!value.is_symbolic()) continue;
        const bool masked = value.mask().defined();
        value = *next++;
        if (masked) value = value.with_mask(*next++);
      }
      const LayerCall::Arguments arguments = operation->arguments(values);
      const TensorTree outputs = compute(arguments.inputs, arguments.options);
      structure = outputs.map([](const Tensor& output) {
        if (!output.defined()) fail("its call returned an undefined tensor");
        return Tensor();
      });
      return operation->note_outputs(outputs.flatten());
    });
    state_.sublayers_built = true;
  }

  const Tensors symbols = symbolic_outputs({operation, std::move(flat), std::move(specs)});
  return symbols.empty() ? structure : structure.unflatten(outputs_of(symbol_of(symbols.front()).call));
}

TensorTree LayerRuntime::invoke(Layer& layer, const TensorTree& inputs, const CallOptions& options, bool temporary) {
  const bool symbolic = any_leaf(inputs, &Tensor::is_symbolic) || any_leaf(options.tensors, &Tensor::is_symbolic) ||
                        any_leaf(options.mask, &Tensor::is_symbolic);
  const Ref<Layer> owner = symbolic ? shared_layer(layer, temporary) : Ref<Layer>();
  LayerRuntime frame(symbolic ? *owner : layer, options.training);
  TensorTree outputs;
  frame.guarded([&] {
    frame.check_arguments(options);
    if (symbolic) {
      Journal journal;
      frame.build_own(specs_or_none(inputs), specs_or_none(options.tensors));
      outputs = frame.record(owner, inputs, options);
      journal.commit();
      return;
    }
    frame.build_own(specs_or_none(inputs), specs_or_none(options.tensors));
    if (frame.outer_ == nullptr) clear_losses(layer);
    outputs = frame.compute(inputs, options);
    // After the call, since only then do the layer's own sublayers have their weights.
    frame.check_held();
  });
  return outputs;
}

void LayerRuntime::build_all(Layer& layer, const SpecTree& inputs, const SpecTree& arguments) {
  if (layer.built() && layer.state().sublayers_built) return;
  LayerRuntime frame(layer, {});
  frame.inferring_ = true;
  frame.guarded([&] {
    Journal journal;
    frame.build_own(inputs, arguments);
    const std::vector<const Layer*> layers = layer.flatten_layers();
    if (!std::ranges::all_of(layers, [](const Layer* below) { return below->built(); })) {
      const SpecTree both = SpecTree::list({inputs, arguments});
      const OutsideTrace outside;
      infer_specs(both.flatten(), [&](std::span<const Tensor> traced) {
        const TensorTree tensors = both.unflatten(traced);
        frame.compute(tensors[0], {.tensors = tensors[1]});
        return Tensors();
      });
    }
    frame.state_.sublayers_built = true;
    journal.commit();
  });
}

TensorTree Layer::operator()(const TensorTree& inputs, const CallOptions& options) & {
  return LayerRuntime::invoke(*this, inputs, options, false);
}

TensorTree Layer::operator()(const TensorTree& inputs, const CallOptions& options) && {
  return LayerRuntime::invoke(*this, inputs, options, true);
}

void Layer::build_for(const SpecTree& inputs, const SpecTree& arguments) {
  LayerRuntime::build_all(*this, inputs, arguments);
}

void Layer::build_for(const Shape& input_shape) { build_for(SpecTree(TensorSpec{input_shape, compute_dtype()})); }

void Layer::build(const SpecTree& /*inputs*/) {}

void Layer::build_with_arguments(const SpecTree& inputs, const SpecTree& /*arguments*/) { build(inputs); }

SpecTree Layer::compute_output_spec(const SpecTree& /*inputs*/) const { return {}; }

}  // namespace cornu
