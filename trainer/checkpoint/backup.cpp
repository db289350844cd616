#include <cornu/core/distribution/group.h>
#include <cornu/core/log.h>
#include <cornu/trainer/checkpoint/backup.h>
#include <cornu/trainer/checkpoint/history_state.h>
#include <cornu/trainer/checkpoint/identity.h>
#include <cornu/trainer/saving/errors.h>

#include <algorithm>

namespace cornu::checkpoint {
namespace {

std::string class_of(const Ref<Callback>& callback) {
  const Callback& object = *callback;
  return class_name_of(typeid(object));
}

bool is_empty(const CallbackState& state) { return state.config.is_null() && state.tensors.empty(); }

CallbackState read_callback_state(const Config& saved, const Record& record) {
  return {saved["config"], record.get(saved["tensors"])};
}

Config write_progress(const Progress& progress, Record& record) {
  return Config::dict({{"epoch", progress.epoch},
                       {"within_epoch", progress.within_epoch},
                       {"step", progress.step},
                       {"seconds", progress.seconds},
                       {"logs", write_logs(std::span(&progress.logs, 1), record)},
                       {"stopped", progress.stopped}});
}

Progress read_progress(const Config& saved, const Record& record) {
  const std::vector<Logs> logs = read_logs(saved["logs"], record);
  if (logs.size() != 1) fail("it has the logs of {} steps", logs.size());
  return {.epoch = read_count(saved["epoch"]),
          .within_epoch = saved["within_epoch"].as_bool(),
          .step = read_count(saved["step"]),
          .seconds = saved["seconds"].as_real(),
          .logs = logs.front(),
          .stopped = saved["stopped"].as_bool()};
}

Config write_position(const DataPosition& position) {
  return Config::dict({{"first_pass", position.first_pass},
                       {"pass", position.pass},
                       {"batches", position.batches},
                       {"fingerprint", write_config(position.fingerprint)}});
}

DataPosition read_position(const Config& saved) {
  return {read_count(saved["first_pass"]), read_count(saved["pass"]), read_count(saved["batches"]),
          read_config<std::optional<uint32_t>>(saved["fingerprint"])};
}

Config write_callbacks(const Callbacks& callbacks, Record& record) {
  Config list = Config::list();
  for (const Ref<Callback>& callback : callbacks) {
    CallbackState state = callback->get_state();
    list.push_back(Config::dict(
        {{"class", class_of(callback)}, {"config", std::move(state.config)}, {"tensors", record.add(state.tensors)}}));
  }
  return list;
}

/// A callback may have frozen or thawed layers in an epoch that a resumed run never sees.
Config write_trainable(const Layer& model) {
  Config layers = Config::list();
  for (const Layer* layer : model.flatten_layers()) layers.push_back(layer->trainable());
  Config weights = Config::list();
  for (const Variable& weight : model.weights()) weights.push_back(weight.trainable());
  return Config::dict({{"layers", std::move(layers)}, {"weights", std::move(weights)}});
}

void check_trainable(const Config& saved, const Layer& model) {
  if (read_config<std::vector<bool>>(saved["layers"]).size() != model.flatten_layers().size() ||
      read_config<std::vector<bool>>(saved["weights"]).size() != model.weights().size()) {
    fail("the backup's trainable flags don't fit the model");
  }
}

/// Parents come first, and each sets all below it. Only a change is made, since one costs a new program.
void restore_trainable(const Config& saved, Layer& model) {
  check_trainable(saved, model);
  auto flag = saved["layers"].items().begin();
  for (const Layer* layer : model.flatten_layers()) {
    // The walk gives constant layers, but they are all parts of `model`.
    if (const bool wanted = (flag++)->as_bool(); layer->trainable() != wanted)
      const_cast<Layer*>(layer)->set_trainable(wanted);
  }
  flag = saved["weights"].items().begin();
  for (const Variable& weight : model.weights()) {
    if (const bool wanted = (flag++)->as_bool(); weight.trainable() != wanted) weight.set_trainable(wanted);
  }
}

/// Layers, losses, metrics and optimizers may all make variables in their first step.
void make_variables(const Run& run) {
  TrainerState& state = TrainerState::of(run.model);
  if (const Mode mode = run.model.mode(); mode != Mode::Eager) {
    state.program(run.model, run.step, mode, run.feed.peek_specs());
  } else {
    const Transaction dropped;
    state.run_step(run.model, run.step, run.feed.peek());
  }
}

}  // namespace

Resumption::Resumption(const Run& run, const Record& record) : run_(&run) {
  const Config* section = record.sections.find("run");
  if (section == nullptr) fail("it is a plain checkpoint, not the backup of a run");
  const Config& saved = *section;
  progress_ = read_progress(saved["progress"], record);
  history_ = read_history(saved["history"], record);
  if (const int64_t begun = progress_.epoch + (progress_.within_epoch ? 1 : 0); begun > run.options.epochs) {
    fail("its run has reached epoch {}, but epochs is now {}", begun, run.options.epochs);
  }

  const DataPosition position = read_position(saved["position"]);
  run.feed.reseed(run.model.shuffle_state().seed);
  run.passes.reopen(position);
  require_same_data(saved["data"], data_identity(run.feed, run.options));
  // A setting may have changed in training, so a model that is as the saved one began is the same one too.
  const bool starts_alike = is_same_model(saved["initial_identity"], model_identity(run.model));
  make_variables(run);
  if (!starts_alike) require_same_model(saved["identity"], model_identity(run.model));
  model_.emplace(run.model, record);
  metrics_.add(run.model.as_layer().metrics_variables(), record.get(saved["metrics"]), "set of metrics");
  trainable_ = saved["trainable"];
  check_trainable(trainable_, run.model.as_layer());
  run.passes.catch_up(position, progress_.within_epoch);
  match_callbacks(saved["callbacks"], record);
}

// Each callback takes the first state of its class that is left, so others may be added, removed or moved.
void Resumption::match_callbacks(const Config& saved, const Record& record) {
  std::vector<Config> left = saved.items();
  for (const Ref<Callback>& callback : run_->options.callbacks) {
    const Config name = class_of(callback);
    const auto found = std::ranges::find_if(left, [&](const Config& entry) { return entry["class"] == name; });
    if (found == left.end()) continue;
    callbacks_.emplace_back(callback, read_callback_state(*found, record));
    CallbackList::mark_resumed(*callback);
    left.erase(found);
  }
  for (const Config& entry : left) {
    if (is_empty(read_callback_state(entry, record))) continue;
    write_log(LogLevel::Warning,
              strformat("the backup has the state of a callback {}, which this run lacks", entry["class"]));
  }
}

void Resumption::apply() const {
  // Callbacks may look at what is frozen, and may fail. Nothing after them can.
  Layer& layer = run_->model.as_layer();
  const Config before = write_trainable(layer);
  restore_trainable(trainable_, layer);
  try {
    for (const auto& entry : callbacks_) {
      saving::about(strformat("restoring {}", class_of(entry.first)), [&] { entry.first->set_state(entry.second); });
    }
  } catch (...) {
    restore_trainable(before, layer);
    throw;
  }
  if (model_) model_->apply();
  metrics_.apply();
  TrainerState::of(run_->model).history = history_;
}

std::unique_ptr<Backups> Backups::of(const Run& run) {
  const BackupKeeper* keeper = nullptr;
  for (const Ref<Callback>& callback : run.options.callbacks) {
    const auto* found = dynamic_cast<const BackupKeeper*>(callback.get());
    if (found == nullptr) continue;
    if (keeper != nullptr) fail("fit: only one callback can keep backups");
    keeper = found;
  }
  return keeper != nullptr ? std::make_unique<Backups>(run, keeper->backup_policy()) : nullptr;
}

Backups::Backups(const Run& run, BackupPolicy policy)
    : run_(&run),
      policy_(std::move(policy)),
      folder_(policy_.directory, policy_.keep),
      initial_identity_(model_identity(run.model)) {
  check_argument("BackupPolicy", "every_steps", write_config(policy_.every_steps), rules::kPositive);
  check_argument("BackupPolicy", "keep", policy_.keep, rules::kPositive);
  folder_.claim();
}

// A run that went back over several epochs would have a ModelCheckpoint, for one, replace its best with earlier bests.
bool Backups::due_after_epoch() const {
  const auto has_state = [](const Ref<Callback>& callback) { return !is_empty(callback->get_state()); };
  return policy_.every_epoch || (policy_.every_steps && std::ranges::any_of(run_->options.callbacks, has_state));
}

std::optional<Resumption> Backups::find() const {
  const std::optional<Loaded> loaded = folder_.load_latest();
  if (distribution::Group* group = distribution::current_group()) {
    group->agree("the search for a backup", {{"backups, so they must be given one folder that all can read",
                                              loaded ? strformat("that of step {}", loaded->step) : "none"}});
  }
  if (!loaded) return std::nullopt;
  try {
    run_->model.set_shuffle_state(shuffle_state_in(loaded->record));
    return Resumption(*run_, loaded->record);
  } catch (const ArgumentError& error) {
    fail<FileError>("cannot resume from {}: {}\n  To start afresh, empty that folder or name another.", loaded->path,
                    error.what());
  }
}

void Backups::save(const Progress& progress) {
  const Trainer& model = run_->model;
  const int64_t steps = model.history().steps + progress.step;
  // Before its first step a run has nothing to lose, and its model may not even be built.
  if (steps == 0) return;
  Record record = record_of(model);
  Config section = Config::dict({{"data", data_identity(run_->feed, run_->options)},
                                 {"initial_identity", initial_identity_},
                                 {"identity", model_identity(model)},
                                 {"progress", write_progress(progress, record)},
                                 {"position", write_position(run_->passes.position())},
                                 {"history", write_history(model.history(), record)},
                                 {"metrics", record.borrow(model.as_layer().metrics_variables())},
                                 {"trainable", write_trainable(model.as_layer())},
                                 {"callbacks", write_callbacks(run_->options.callbacks, record)}});
  const auto has_tensors = [](const Config& entry) { return !entry["tensors"].items().empty(); };
  if (!model.optimizer() && std::ranges::none_of(section["callbacks"].items(), has_tensors) &&
      !std::exchange(warned_, true)) {
    write_log(LogLevel::Warning,
              "compile() was given no optimizer, so the backup holds none. If train_step has its own, keep their "
              "variables in a callback's state.");
  }
  record.sections.set("run", std::move(section));
  folder_.save(steps, record);
}

void Backups::finish() {
  if (policy_.remove_at_end) folder_.remove();
}

}  // namespace cornu::checkpoint
