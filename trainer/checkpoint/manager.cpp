#include <cornu/trainer/checkpoint/folder.h>
#include <cornu/trainer/checkpoint/manager.h>
#include <cornu/trainer/checkpoint/model_state.h>
#include <cornu/trainer/saving/errors.h>

namespace cornu {
namespace {

constexpr std::string_view kManager = "CheckpointManager";

/// A model whose own step calls only its sublayers has weights without ever being built itself.
void require_weights(const Layer& layer) {
  if (!layer.built() && layer.weights().empty()) {
    fail<StateError>("{}: {} must be built first: give it an Input, or call build_for", kManager, layer.describe());
  }
}

void restore_from(const checkpoint::Loaded& loaded, Trainer& model) {
  require_weights(model.as_layer());
  saving::about_file(loaded.path, [&] { return checkpoint::ModelRestore(model, loaded.record); }).apply();
}

}  // namespace

CheckpointManager::CheckpointManager(std::string directory, const Options& options)
    : options_(checked(kManager, options)),
      folder_(std::make_shared<checkpoint::Folder>(std::move(directory), options.max_to_keep)) {
  if (folder_->path().empty()) fail("{}: the directory's name is empty", kManager);
}

std::string CheckpointManager::save(const Trainer& model, std::optional<int64_t> step) const {
  if (!step && !model.optimizer()) fail<StateError>("{}: the model has no optimizer to count its steps", kManager);
  const int64_t number = step ? *step : model.optimizer()->step_counter().value().item<int64_t>();
  check_argument(kManager, "step", number, rules::kNonNegative);
  require_weights(model.as_layer());
  folder_->save(number, checkpoint::record_of(model));
  return path(number);
}

std::optional<int64_t> CheckpointManager::restore_latest(Trainer& model) const {
  const std::optional<checkpoint::Loaded> loaded = folder_->load_latest();
  if (!loaded) return std::nullopt;
  restore_from(*loaded, model);
  return loaded->step;
}

void CheckpointManager::restore(Trainer& model, int64_t step) const { restore_from(folder_->load(step), model); }
void CheckpointManager::claim() const { folder_->claim(); }
const std::string& CheckpointManager::directory() const { return folder_->path(); }
Ints CheckpointManager::steps() const { return folder_->steps(); }
std::string CheckpointManager::path(int64_t step) const { return folder_->file(step); }

}  // namespace cornu
