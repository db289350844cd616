#pragma once

#include <cornu/core/options.h>
#include <cornu/trainer/callback.h>

namespace cornu::callbacks {

struct TerminateOnNaNOptions {
  CORNU_OPTIONS((bool, raise_error, false))
};

/// Stops training after a batch whose loss is NaN or infinite: with a warning, or with a StateError if `raise_error`.
class TerminateOnNaN : public Callback {
 public:
  using Options = TerminateOnNaNOptions;
  explicit TerminateOnNaN(const Options& options = {}) : options_(options) {}

 private:
  void on_train_batch_end(int64_t batch, const Logs& logs) override;

  Options options_;
};

}  // namespace cornu::callbacks
