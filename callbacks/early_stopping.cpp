#include <cornu/callbacks/early_stopping.h>
#include <cornu/callbacks/support/output.h>
#include <cornu/core/format.h>
#include <cornu/trainer/trainer.h>

namespace cornu::callbacks {
namespace {

const Registration kEarlyStopping([] { register_builtin<EarlyStopping>("keras.callbacks", "EarlyStopping"); });

}  // namespace

EarlyStopping::EarlyStopping(const Options& options)
    : options_(checked("EarlyStopping", options)),
      monitor_("EarlyStopping", options.monitor, options.mode, options.min_delta) {}

void EarlyStopping::on_train_begin() {
  monitor_.begin();
  monitor_.set_best(std::nullopt);
  wait_ = best_epoch_ = stopped_epoch_ = 0;
  best_weights_.clear();
}

void EarlyStopping::on_epoch_end(int64_t epoch, Logs& logs) {
  const std::optional<double> value = monitor_.read(model(), logs);
  if (!value || epoch < options_.start_from_epoch) return;
  ++wait_;
  if (monitor_.offer(*value)) {
    best_epoch_ = epoch;
    if (options_.restore_best_weights) best_weights_ = layer().get_weights();
    if (monitor_.beats(*value, options_.baseline)) wait_ = 0;
  } else if (wait_ >= options_.patience && epoch > 0) {
    stopped_epoch_ = epoch;
    model().stop_training = true;
  }
}

void EarlyStopping::on_train_end(const Logs& /*logs*/) {
  if (options_.verbose > 0 && stopped_epoch_ > 0) say(strformat("Epoch {}: stopping early", stopped_epoch_ + 1));
  if (best_weights_.empty()) return;
  if (options_.verbose > 0) say(strformat("Going back to the weights of the best epoch, {}", best_epoch_ + 1));
  layer().set_weights(std::exchange(best_weights_, {}));
}

CallbackState EarlyStopping::get_state() const {
  return {Config::dict({{"best", write_config(monitor_.best())},
                        {"wait", wait_},
                        {"best_epoch", best_epoch_},
                        {"stopped_epoch", stopped_epoch_}}),
          best_weights_};
}

void EarlyStopping::set_state(const CallbackState& state) {
  monitor_.set_best(read_config<std::optional<double>>(state.config["best"]));
  wait_ = state.config["wait"].as_int();
  best_epoch_ = state.config["best_epoch"].as_int();
  stopped_epoch_ = state.config["stopped_epoch"].as_int();
  best_weights_ = options_.restore_best_weights ? state.tensors : Tensors();
}

}  // namespace cornu::callbacks
