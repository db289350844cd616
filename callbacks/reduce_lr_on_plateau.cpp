#include <cornu/callbacks/reduce_lr_on_plateau.h>
#include <cornu/callbacks/support/learning_rate.h>
#include <cornu/callbacks/support/output.h>
#include <cornu/core/format.h>

#include <algorithm>

namespace cornu::callbacks {
namespace {

constexpr const char* kPlateauName = "ReduceLROnPlateau";
const Registration kPlateau([] { register_builtin<ReduceLROnPlateau>("keras.callbacks", kPlateauName); });

}  // namespace

ReduceLROnPlateau::ReduceLROnPlateau(const Options& options)
    : options_(checked(kPlateauName, options)),
      monitor_(kPlateauName, options.monitor, options.mode, options.min_delta) {}

void ReduceLROnPlateau::on_train_begin() {
  optimizer_of(model(), kPlateauName);
  monitor_.begin();
  monitor_.set_best(std::nullopt);
  wait_ = cooldown_left_ = 0;
}

void ReduceLROnPlateau::on_epoch_end(int64_t epoch, Logs& logs) {
  Optimizer& optimizer = optimizer_of(model(), kPlateauName);
  const double rate = rate_of(optimizer);
  logs.set(kLearningRateKey, rate);
  const std::optional<double> value = monitor_.read(model(), logs);
  if (!value) return;
  if (cooldown_left_ > 0) --cooldown_left_;
  if (monitor_.offer(*value) || cooldown_left_ > 0) {
    wait_ = 0;
    return;
  }
  ++wait_;
  // The rate is a float32, and so is compared with the floor as it would be stored.
  if (wait_ < options_.patience || rate <= static_cast<float>(options_.min_lr)) return;
  const double reduced = std::max(rate * options_.factor, options_.min_lr);
  optimizer.set_learning_rate(reduced);
  cooldown_left_ = options_.cooldown;
  wait_ = 0;
  if (options_.verbose > 0) say(strformat("Epoch {}: reducing the learning rate to {:.6g}", epoch + 1, reduced));
}

CallbackState ReduceLROnPlateau::get_state() const {
  return {Config::dict({{"best", write_config(monitor_.best())}, {"wait", wait_}, {"cooldown_left", cooldown_left_}})};
}

void ReduceLROnPlateau::set_state(const CallbackState& state) {
  monitor_.set_best(read_config<std::optional<double>>(state.config["best"]));
  wait_ = state.config["wait"].as_int();
  cooldown_left_ = state.config["cooldown_left"].as_int();
}

}  // namespace cornu::callbacks
