#include <cornu/core/format.h>
#include <cornu/core/io/zip.h>
#include <cornu/tools/cli/compiling.h>
#include <cornu/trainer/saving/json.h>
#include <cornu/trainer/saving/members.h>
#include <cornu/trainer/saving/saving.h>
#include <cornu/trainer/saving/training_state.h>

#include <algorithm>

namespace cornu::cli {
namespace {

PerOutput<Metric> for_every_output(const std::vector<std::string>& metrics, const Model& model) {
  if (metrics.empty()) return {};
  const Ports outputs = outputs_of(model);
  if (outputs.names.size() == 1) return metrics;
  std::vector<std::pair<std::string, PerOutput<Metric>>> entries;
  entries.reserve(outputs.names.size());
  for (const std::string& name : outputs.names) entries.emplace_back(name, metrics);
  return PerOutput<Metric>::dict(entries);
}

/// The flag that lets the request do without an entry of the saved compile settings; empty if it can already.
std::string_view flag_needed_for(std::string_view key, const Request& request) {
  if (key == "optimizer") return request.trains && request.optimizer.empty() ? "--optimizer" : "";
  if (key == "metrics" || key == "weighted_metrics") return request.metrics ? "" : "--metrics";
  return request.loss.empty() ? "--loss" : "";
}

/// Compiles the model with those of its saved settings that are sound, and returns the keys of the others.
std::vector<std::string> compile_sound_settings(Model& model, const Request& request) {
  const Config saved = saving::compile_config_to_save(model);
  Config sound = Config::dict();
  std::vector<std::string> unsound;
  std::vector<std::string_view> flags;
  std::string faults;
  for (const std::string& key : saved.keys()) {
    Config more = sound;
    more.set(key, saved[key]);
    try {
      model.compile_from_config(more);
      sound = more;
    } catch (const Error& error) {
      unsound.push_back(key);
      // The loss weights are sound only beside a loss. This one never runs: --loss replaces it, or is asked for.
      if (key == "loss") sound.set(key, "mse");
      const std::string_view flag = flag_needed_for(key, request);
      if (flag.empty()) continue;
      faults += strformat("\n  {}", error.what());
      if (std::ranges::count(flags, flag) == 0) flags.push_back(flag);
    }
  }
  if (!flags.empty()) {
    fail("{}: some of its compile settings could not be restored; replace them with {}:{}", request.model,
         join(flags, " and "), faults);
  }
  model.compile_from_config(sound);
  return unsound;
}

/// Loads the archive as if it lacked those settings. Only loading can match the optimizer's state to the weights,
/// since their order depends on what wrote the archive.
Ref<Model> load_without(const std::vector<std::string>& keys, const Request& request) {
  const io::ZipReader archive{io::InputFile(request.model)};
  Config object = saving::parse_json(archive.text(saving::kConfigMember));
  Config settings = object["compile_config"];
  for (const std::string& key : keys) settings.take(key);
  if (!request.loss.empty()) settings.set("loss", request.loss);
  object.set("compile_config", settings);
  io::ZipWriter mended;
  mended.add(std::string(saving::kConfigMember), saving::to_json(object));
  for (const std::string& member : archive.members()) {
    if (member != saving::kConfigMember) mended.add(member, archive.open(member));
  }
  return load_model(mended.to_bytes());
}

/// The model, with all of its saved settings that can be restored.
Ref<Model> open_with_sound_settings(const Request& request) {
  Ref<Model> model = open_model(request);
  // One that lacks only its optimizer is compiled, and serves a request that needs none.
  const bool serves = model->compiled() && (model->optimizer() || !request.trains);
  if (serves || restore_failure(*model).empty()) return model;
  const std::vector<std::string> unsound = compile_sound_settings(*model, request);
  const bool needs_saved_state = request.trains && request.optimizer.empty();
  return needs_saved_state ? load_without(unsound, request) : model;
}

/// Regularizers are the only losses that a built-in layer adds. An unbuilt model's are not known yet.
bool may_add_losses(const Model& model) {
  const auto regularizes = [](const Layer* layer) { return static_cast<bool>(layer->activity_regularizer()); };
  return !model.built() || std::ranges::any_of(model.flatten_layers(), regularizes) || !model.losses().empty();
}

void require_settings(const Model& model, const Request& request) {
  if (const std::string failure = restore_failure(model); request.trains && !failure.empty()) {
    fail("{}\n  --optimizer names another optimizer", failure);
  }
  const bool lacks_loss = !has_loss(model) && !may_add_losses(model);
  const bool lacks_optimizer = request.trains && !model.optimizer();
  if (lacks_loss && lacks_optimizer) {
    fail("{}: the model was saved with no loss and no optimizer; name them with --loss and --optimizer", request.model);
  }
  if (lacks_loss || lacks_optimizer) {
    fail("{0}: the model was saved with no {1}; name one with --{1}", request.model, lacks_loss ? "loss" : "optimizer");
  }
}

void apply_flags(Model& model, const Request& request) {
  // A model whose layers add all its losses needs only an optimizer.
  if (!model.compiled() && request.loss.empty() && request.optimizer.empty()) {
    fail("{}: the model was saved with no loss; name one with --loss", request.model);
  }
  if (!request.optimizer.empty() || !request.loss.empty() || request.metrics) {
    CompileOptions options = model.compiled() ? model.compile_options() : CompileOptions();
    if (!request.optimizer.empty()) options.optimizer = request.optimizer;
    if (!request.loss.empty()) options.loss = request.loss;
    if (request.metrics) options.metrics = for_every_output(*request.metrics, model);
    model.compile(options);
  }
  require_settings(model, request);
  if (request.learning_rate) model.optimizer()->set_learning_rate(*request.learning_rate);
}

}  // namespace

Ref<Model> open_compiled_model(const Request& request) {
  Ref<Model> model = open_with_sound_settings(request);
  apply_flags(*model, request);
  return model;
}

}  // namespace cornu::cli
