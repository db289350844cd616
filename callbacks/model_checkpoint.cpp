#include <cornu/callbacks/model_checkpoint.h>
#include <cornu/callbacks/support/output.h>
#include <cornu/callbacks/support/path_pattern.h>
#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/trainer/trainer.h>

namespace cornu::callbacks {
namespace {

const Registration kModelCheckpoint([] { register_builtin<ModelCheckpoint>("keras.callbacks", "ModelCheckpoint"); });

std::string checkpoint_path(const std::string& pattern, FunctionRef<double(std::string_view)> value_of) {
  try {
    return fill_pattern(pattern, value_of);
  } catch (Error& error) {
    error.add_subject(strformat(R"(ModelCheckpoint: filepath "{}")", pattern));
    throw;
  }
}

constexpr auto kAnyValue = [](std::string_view /*name*/) { return 1.0; };

/// With its last slash; empty for the current folder.
std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

}  // namespace

ModelCheckpoint::ModelCheckpoint(std::string filepath, const Options& options)
    : filepath_(std::move(filepath)),
      options_(checked("ModelCheckpoint", options)),
      monitor_("ModelCheckpoint", options.monitor, options.mode) {
  const bool weights_only = options.save_weights_only;
  if (const std::string_view ending = weights_only ? ".weights.h5" : ".keras"; !filepath_.ends_with(ending)) {
    fail(R"(ModelCheckpoint: {} save_weights_only, filepath must end in "{}", got "{}")",
         weights_only ? "with" : "without", ending, filepath_);
  }
  checkpoint_path(filepath_, kAnyValue);
  monitor_.set_best(options.initial_value_threshold);
}

ModelCheckpoint ModelCheckpoint::from_config(const Config& config) {
  ConfigReader reader(config);
  auto filepath = reader.take<std::string>("filepath");
  return ModelCheckpoint(std::move(filepath), reader.finish<Options>());
}

void ModelCheckpoint::on_train_begin() {
  monitor_.begin();
  if (distribution::is_follower()) return;
  // A place that can't be written is found now rather than after an epoch.
  const size_t brace = filepath_.find_first_of("{}");
  const std::string folder = folder_of(filepath_.substr(0, brace));
  make_folders(folder);
  if (folder == folder_of(filepath_)) io::require_writable(checkpoint_path(filepath_, kAnyValue));
}

void ModelCheckpoint::on_epoch_begin(int64_t epoch) {
  epoch_ = epoch;
  batches_in_epoch_ = 0;
}

void ModelCheckpoint::on_epoch_end(int64_t epoch, Logs& logs) {
  epoch_ = epoch;
  if (options_.save_freq.by_epoch()) save_if_wanted(logs, std::nullopt);
}

void ModelCheckpoint::on_train_batch_end(int64_t batch, const Logs& logs) {
  if (options_.save_freq.by_epoch()) {
    mark_unused(BatchHook::TrainEnd);
    return;
  }
  unsaved_batches_ += batch + 1 - std::exchange(batches_in_epoch_, batch + 1);
  if (unsaved_batches_ < options_.save_freq.batches()) return;
  unsaved_batches_ = 0;
  save_if_wanted(logs, batch);
}

void ModelCheckpoint::save_if_wanted(const Logs& logs, std::optional<int64_t> batch) {
  std::optional<double> value;
  if (options_.save_best_only) {
    value = monitor_.read(model(), logs);
    if (!value) return;
    if (!monitor_.beats(*value, monitor_.best())) {
      if (options_.verbose > 0) say(strformat("Epoch {}: {} did not improve", epoch_ + 1, options_.monitor));
      return;
    }
  }
  const std::string path = checkpoint_path(filepath_, [&](std::string_view name) {
    if (name == "epoch") return static_cast<double>(epoch_ + 1);
    return name == "batch" && batch ? static_cast<double>(*batch + 1) : logs[name];
  });
  make_folders(folder_of(path));
  if (options_.save_weights_only) {
    model().save_weights(path);
  } else {
    model().save(path);
  }
  // Only now, since a model that could not be saved is no best to beat.
  if (value) monitor_.set_best(value);
  if (options_.verbose > 0) {
    const std::string reason = value ? strformat("{} improved to {:.5g}; ", options_.monitor, *value) : "";
    say(strformat("Epoch {}: {}saved {}", epoch_ + 1, reason, path));
  }
}

CallbackState ModelCheckpoint::get_state() const {
  return {Config::dict({{"best", write_config(monitor_.best())},
                        {"batches_in_epoch", batches_in_epoch_},
                        {"unsaved_batches", unsaved_batches_}})};
}

void ModelCheckpoint::set_state(const CallbackState& state) {
  monitor_.set_best(read_config<std::optional<double>>(state.config["best"]));
  batches_in_epoch_ = state.config["batches_in_epoch"].as_int();
  unsaved_batches_ = state.config["unsaved_batches"].as_int();
}

}  // namespace cornu::callbacks
