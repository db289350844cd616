#include <cornu/callbacks/simple_checkpoint.h>
#include <cornu/core/format.h>
#include <cornu/trainer/trainer.h>

namespace cornu::callbacks {
namespace {

const Registration kSimpleCheckpoint([] { register_builtin<SimpleCheckpoint>("cornu.callbacks", "SimpleCheckpoint"); });

}  // namespace

SimpleCheckpoint SimpleCheckpoint::from_config(const Config& config) {
  ConfigReader reader(config);
  auto directory = reader.take<std::string>("directory");
  return SimpleCheckpoint(CheckpointManager(std::move(directory), reader.finish<CheckpointManager::Options>()));
}

// What would fail the first save is found before an epoch is spent.
void SimpleCheckpoint::on_train_begin() {
  if (!model().optimizer()) fail<StateError>("SimpleCheckpoint: the model has no optimizer to count its steps");
  manager_.claim();
}

void SimpleCheckpoint::on_epoch_end(int64_t /*epoch*/, Logs& /*logs*/) { manager_.save(model()); }

}  // namespace cornu::callbacks
