// The model's own values wait here and not in the optimizer's slots, which so always hold the averages: for a
// checkpoint, and for the end of `fit`, however that comes.

#include <cornu/callbacks/support/learning_rate.h>
#include <cornu/callbacks/swap_ema_weights.h>
#include <cornu/core/format.h>

namespace cornu::callbacks {
namespace {

constexpr const char* kSwapName = "SwapEMAWeights";
const Registration kSwap([] { register_builtin<SwapEMAWeights>("keras.callbacks", kSwapName); });

}  // namespace

void SwapEMAWeights::require_averages() const {
  if (!optimizer_of(model(), kSwapName).keeps_averages()) {
    fail("{}: the optimizer keeps no averages, since it was made without use_ema", kSwapName);
  }
}

void SwapEMAWeights::swap_in() {
  require_averages();
  const Variables variables = layer().trainable_variables();
  if (swapped_ == variables) return;
  swap_out();
  Tensors values(variables.begin(), variables.end());
  model().optimizer()->finalize_variable_values(variables);
  swapped_ = variables;
  own_values_ = std::move(values);
}

void SwapEMAWeights::swap_out() {
  for (size_t i = 0; i < swapped_.size(); ++i) swapped_[i].assign(own_values_[i]);
  forget();
}

void SwapEMAWeights::forget() {
  swapped_.clear();
  own_values_.clear();
  until_next_epoch_ = false;
}

void SwapEMAWeights::on_train_begin() {
  require_averages();
  // An interruption may have ended the last call while the averages were in place.
  swap_out();
}

void SwapEMAWeights::on_train_end(const Logs& /*logs*/) { forget(); }

void SwapEMAWeights::on_epoch_begin(int64_t /*epoch*/) { swap_out(); }

void SwapEMAWeights::on_epoch_end(int64_t /*epoch*/, Logs& /*logs*/) {
  if (!options_.swap_on_epoch) return;
  swap_in();
  until_next_epoch_ = true;
}

void SwapEMAWeights::on_test_end(const Logs& /*logs*/) {
  if (!until_next_epoch_) swap_out();
}

void SwapEMAWeights::on_predict_end() {
  if (!until_next_epoch_) swap_out();
}

CallbackState SwapEMAWeights::get_state() const { return {.tensors = own_values_}; }

void SwapEMAWeights::set_state(const CallbackState& state) {
  forget();
  if (state.tensors.empty()) return;
  Variables variables = layer().trainable_variables();
  if (variables.size() != state.tensors.size()) {
    fail("{}: the backup has {} trainable weights, and the model {}", kSwapName, state.tensors.size(),
         variables.size());
  }
  swapped_ = std::move(variables);
  own_values_ = state.tensors;
  until_next_epoch_ = true;
}

}  // namespace cornu::callbacks
