#pragma once

#include <cornu/core/config.h>
#include <cornu/core/ref.h>
#include <cornu/core/tree.h>
#include <cornu/trainer/logs.h>

#include <optional>

namespace cornu {

class Layer;
class Trainer;

/// What a callback is told of the call that it serves.
struct CallbackParams {
  int verbose = 0;
  int64_t epochs = 1;
  /// The batches in an epoch, if that is known.
  std::optional<int64_t> steps = std::nullopt;
  /// Whether this `fit` takes up a run from a backup, so that `set_state` will follow `on_train_begin`.
  bool resumed = false;
};

/// What a callback must remember for a resumed run to go on as if it had never stopped. A backup keeps every bit of it.
struct CallbackState {
  Config config = {};
  Tensors tensors = {};
};

/// Code that runs at fixed points of `fit`, `evaluate` and `predict`. Override the hooks that you need. Epochs and
/// batches count from 0. The test hooks run for validation too.
class Callback {
 public:
  using Family = Callback;
  static constexpr std::string_view kFamily = "callback";

  virtual ~Callback() = default;

  virtual void on_train_begin() {}
  /// With the last epoch's logs.
  virtual void on_train_end(const Logs& /*logs*/) {}
  /// In place of `on_train_end`, when `Trainer::interrupt_training` ends the call. Any backup has been written.
  virtual void on_train_interrupted() {}
  /// When an exception ends `fit`, `evaluate` or `predict`: the place to undo changes to the model. What this throws
  /// is dropped.
  virtual void on_exception() {}
  virtual void on_epoch_begin(int64_t /*epoch*/) {}
  /// What this adds to the logs reaches later callbacks, the progress bar and the History.
  virtual void on_epoch_end(int64_t /*epoch*/, Logs& /*logs*/) {}
  virtual void on_test_begin() {}
  virtual void on_test_end(const Logs& /*logs*/) {}
  virtual void on_predict_begin() {}
  virtual void on_predict_end() {}

  /// Its state for a backup. This is asked once all callbacks have had the hook that ends a batch or an epoch.
  virtual CallbackState get_state() const { return {}; }
  /// Goes back to such a state, after `on_train_begin`. A run that resumes within an epoch then has `on_epoch_begin`
  /// and this call once more, which undoes what that hook did a second time. Both may use `model()` and `params()`.
  virtual void set_state(const CallbackState& /*state*/) {}

 protected:
  /// The model, as a Trainer and as a Layer. Outside a hook these are errors.
  Trainer& model() const;
  Layer& layer() const;
  const CallbackParams& params() const { return params_; }

  enum class BatchHook : uint8_t { TrainBegin, TrainEnd, TestBegin, TestEnd, PredictBegin, PredictEnd };
  /// For an override that will never have work with this object's settings: steps need not pause for it again.
  void mark_unused(BatchHook hook);

 private:
  friend class CallbackList;

  // The batch hooks see the first and the last batch of each execution, and the logs so far in the epoch. They are
  // overridden like any other. They are private because the default of each notes that the hook is unused, so that
  // steps can run without a pause; an override must not call it.
  virtual void on_train_batch_begin(int64_t batch);
  virtual void on_train_batch_end(int64_t batch, const Logs& logs);
  /// Other names for the two above.
  virtual void on_batch_begin(int64_t batch);
  virtual void on_batch_end(int64_t batch, const Logs& logs);
  virtual void on_test_batch_begin(int64_t batch);
  virtual void on_test_batch_end(int64_t batch, const Logs& logs);
  virtual void on_predict_batch_begin(int64_t batch);
  /// With the outputs of that execution.
  virtual void on_predict_batch_end(int64_t batch, const TensorTree& outputs);

  Trainer* model_ = nullptr;
  CallbackParams params_;
  unsigned unused_hooks_ = 0;
};

using Callbacks = std::vector<Ref<Callback>>;

namespace callbacks {
using cornu::Callback;
}

}  // namespace cornu
