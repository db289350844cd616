#include <cornu/core/format.h>
#include <cornu/layers/sublayer_config.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/saving/layer_config.h>
#include <cornu/trainer/saving/limits.h>
#include <cornu/trainer/saving/training_state.h>
#include <cornu/trainer/tree_config.h>

#include <algorithm>
#include <unordered_set>

namespace cornu::saving {
namespace {

thread_local const LayerWriter* first_writer = nullptr;
thread_local LayerReader* first_reader = nullptr;

constexpr std::string_view kSharedId = "shared_object_id";
constexpr std::string_view kShapeSuffix = "_shape";

/// The layers that a layer's config can name, with repeats.
std::vector<Ref<Layer>> uses_in(const Layer& layer) {
  if (const auto* sequential = dynamic_cast<const Sequential*>(&layer)) return sequential->stack();
  std::vector<Ref<Layer>> uses;
  for (const Layer::Child& child : layer.children()) uses.push_back(child.layer);
  return uses;
}

Config write_shapes(const SpecTree& specs) {
  return write_tree(specs, [](const TensorSpec& spec) { return write_config(spec.shape); });
}

SpecTree read_shapes(const Config& config, DType dtype) {
  const auto is_shape = [](const Config& item) {
    return item.is_list() &&
           std::ranges::all_of(item.items(), [](const Config& size) { return size.is_null() || size.is_number(); });
  };
  return read_tree<TensorSpec>(config, is_shape,
                               [&](const Config& shape) { return TensorSpec{read_config<Shape>(shape), dtype}; });
}

}  // namespace

LayerWriter::LayerWriter(const Layer& outermost, bool with_compile) : with_compile_(with_compile) {
  if (first_writer != nullptr) return;
  std::unordered_set<const Layer*> seen;
  for (const Layer* parent : outermost.flatten_layers()) {
    for (const Ref<Layer>& layer : uses_in(*parent)) {
      if (!seen.insert(layer.get()).second) shared_ids_.emplace(layer.get(), std::ssize(shared_ids_) + 1);
    }
  }
  first_writer = this;
  detail::sublayer_hooks().write = [this](const Layer& layer) { return write(layer); };
}

LayerWriter::~LayerWriter() {
  if (first_writer != this) return;
  first_writer = nullptr;
  detail::sublayer_hooks().write = nullptr;
}

Config LayerWriter::write(const Layer& layer) const {
  if (this != first_writer) return first_writer->write(layer);
  Config object = detail::object_to_config(typeid(layer), layer.get_config());
  if (const auto id = shared_ids_.find(&layer); id != shared_ids_.end()) object.set(kSharedId, id->second);
  if (const auto* model = dynamic_cast<const Trainer*>(&layer); model != nullptr && with_compile_) {
    Config settings = compile_config_to_save(*model);
    if (!settings.keys().empty()) object.set("compile_config", std::move(settings));
  }
  return object;
}

LayerReader::LayerReader() : first_(first_reader != nullptr ? first_reader : this) {
  if (first_ != this) return;
  first_reader = this;
  detail::sublayer_hooks().read = [this](const Config& object) { return read(object); };
}

LayerReader::~LayerReader() {
  if (first_ != this) return;
  first_reader = nullptr;
  detail::sublayer_hooks().read = nullptr;
}

LayerReader::Notes& LayerReader::notes_of(const Ref<Layer>& layer) const {
  Notes& notes = first_->notes_[layer.get()];
  notes.layer = layer;
  return notes;
}

Ref<Layer> LayerReader::read(const Config& object) const {
  if (is_tagged(object, "function")) fail("expected a layer, got the function {}", object["config"]);
  const Config* id = object.find(kSharedId);
  if (id != nullptr) {
    if (const auto known = first_->shared_.find(id->as_int()); known != first_->shared_.end()) {
      if (object["config"]["name"] != known->second->name()) {
        fail("{} and the layer {} have one {}", known->second->describe(), object["config"]["name"], kSharedId);
      }
      return known->second;
    }
  }
  const auto layer = read_config<Ref<Layer>>(object);
  if (id != nullptr) first_->shared_.emplace(id->as_int(), layer);
  const Config* settings = object.find("compile_config");
  if (settings != nullptr && !settings->is_null() && *settings != Config::dict()) {
    notes_of(layer).compile_config = *settings;
  }
  return layer;
}

const Config* LayerReader::compile_config(const Layer& layer) const {
  const auto found = first_->notes_.find(&layer);
  const bool present = found != first_->notes_.end() && !found->second.compile_config.is_null();
  return present ? &found->second.compile_config : nullptr;
}

uint64_t LayerReader::calls_of(const Layer& layer) const {
  const auto found = first_->notes_.find(&layer);
  if (found != first_->notes_.end() && found->second.calls != 0) return found->second.calls;
  uint64_t calls = 1;
  for (const Layer::Child& child : layer.children()) count_calls(child.layer.get(), 1, calls);
  return calls;
}

void LayerReader::count_calls(const Layer* layer, uint64_t times, uint64_t& total) const {
  total += times * (layer != nullptr ? calls_of(*layer) : 1);
  if (total > limits::kCalls) fail("one run would call more layers and ops than the limit of {}", limits::kCalls);
}

void LayerReader::note_calls(const Ref<Layer>& model, uint64_t total) const { notes_of(model).calls = total; }

LayerOptions read_model_options(const Config& config, std::initializer_list<std::string_view> structure) {
  std::vector<Config::Entry> options;
  for (size_t i = 0; i < config.keys().size(); ++i) {
    if (std::ranges::count(structure, config.keys()[i]) == 0) options.emplace_back(config.keys()[i], config.items()[i]);
  }
  return ConfigReader(Config::dict(std::move(options))).finish<LayerOptions>();
}

void freeze_alone(Layer& model) {
  std::unordered_set<const Layer*> thawed;
  const std::vector<const Layer*> layers = model.flatten_layers();
  for (const Layer* layer : layers) {
    if (layer != &model && layer->trainable()) thawed.insert(layer);
  }
  // Parents come first, so each layer has the last word on itself.
  for (const Layer* layer : layers) const_cast<Layer*>(layer)->set_trainable(thawed.contains(layer));
}

Config write_build_config(const Layer& layer) {
  if (!layer.built()) return {};
  const SpecTree& arguments = layer.build_arguments();
  if (arguments.size() == 0) return Config::dict({{"input_shape", write_shapes(layer.build_inputs())}});
  Config shapes = Config::dict();
  shapes.set(strformat("{}{}", layer.call_parameters().at(0), kShapeSuffix), write_shapes(layer.build_inputs()));
  for (size_t i = 0; i < arguments.size(); ++i) {
    shapes.set(strformat("{}{}", arguments.keys()[i], kShapeSuffix), write_shapes(arguments[i]));
  }
  return Config::dict({{"shapes_dict", shapes}});
}

void build_from_config(Layer& layer, const Config& config) {
  if (config.is_null()) return;
  const Config* shapes = config.find("shapes_dict");
  const Config* input = config.find("input_shape");
  std::vector<SpecTree::Entry> arguments;
  if (shapes != nullptr) {
    const std::vector<std::string_view> parameters = layer.call_parameters();
    for (size_t i = 0; i < parameters.size(); ++i) {
      const Config* shape = shapes->find(strformat("{}{}", parameters[i], kShapeSuffix));
      if (i == 0) {
        input = shape;
      } else if (shape != nullptr) {
        arguments.emplace_back(parameters[i], read_shapes(*shape, layer.compute_dtype()));
      }
    }
  }
  if (input == nullptr || input->is_null()) return;
  layer.build_for(read_shapes(*input, layer.compute_dtype()),
                  arguments.empty() ? SpecTree() : SpecTree::dict(arguments));
}

}  // namespace cornu::saving
