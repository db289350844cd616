#pragma once

#include <cornu/core/options.h>
#include <cornu/core/variable.h>
#include <cornu/trainer/callback.h>

namespace cornu::callbacks {

struct SwapEMAWeightsOptions {
  CORNU_OPTIONS((bool, swap_on_epoch, false))
};

/// Gives the model its optimizer's moving averages for validation, `evaluate` and `predict`, and its own weights back
/// afterwards. With `swap_on_epoch`, the callbacks after this one see the averages at the end of each epoch too.
/// The optimizer needs `use_ema`.
class SwapEMAWeights : public Callback {
 public:
  using Options = SwapEMAWeightsOptions;
  explicit SwapEMAWeights(const Options& options = {}) : options_(options) {}

  void on_train_begin() override;
  void on_train_end(const Logs& logs) override;
  void on_epoch_begin(int64_t epoch) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_test_begin() override { swap_in(); }
  void on_test_end(const Logs& logs) override;
  void on_predict_begin() override { swap_in(); }
  void on_predict_end() override;
  void on_exception() override { swap_out(); }
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  void require_averages() const;
  void swap_in();
  void swap_out();
  void forget();

  Options options_;
  /// The variables that now hold their averages, and the values that they had before.
  Variables swapped_;
  Tensors own_values_;
  bool until_next_epoch_ = false;
};

}  // namespace cornu::callbacks
