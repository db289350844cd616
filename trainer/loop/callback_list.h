#pragma once

#include <cornu/trainer/callback.h>

#include <exception>

namespace cornu {

/// Which step runs, and so which hooks.
enum class Phase : uint8_t { Train, Test, Predict };

/// The callbacks of one call. They know the model while this lives.
class CallbackList {
 public:
  CallbackList(const Callbacks& callbacks, Trainer& model, const CallbackParams& params);
  ~CallbackList();
  CallbackList(const CallbackList&) = delete;
  CallbackList& operator=(const CallbackList&) = delete;

  /// Calls a public hook of each callback.
  template <class Hook, class... Args>
  void call(Hook hook, Args&... args) const {
    for (const Entry& entry : entries_) (entry.callback.get()->*hook)(args...);
  }

  /// Tells one of the callbacks that `set_state` will follow.
  static void mark_resumed(Callback& callback) { callback.params_.resumed = true; }

  /// Whether some callback may override that hook. A callback is known not to once the hook has been called.
  bool wants_batch_begin(Phase phase) const;
  bool wants_batch_end(Phase phase) const;

  void batch_begin(Phase phase, int64_t batch) const;
  void batch_end(Phase phase, int64_t batch, const Logs& logs) const;
  void predict_batch_end(int64_t batch, const TensorTree& outputs) const;

 private:
  /// A hook may itself call `evaluate` with the same callback, so what that knew before is put back.
  struct Entry {
    Ref<Callback> callback;
    Trainer* outer_model;
    CallbackParams outer_params;
  };

  bool wants(unsigned hook) const;

  std::vector<Entry> entries_;
  int exceptions_before_ = std::uncaught_exceptions();
};

}  // namespace cornu
