#pragma once

#include <cornu/trainer/callback.h>

#include <functional>

namespace cornu::callbacks {

/// A function for each hook of Callback that you need. Keras's six come first, in its order.
struct LambdaCallbackOptions {
  std::function<void(int64_t epoch)> on_epoch_begin = nullptr;
  std::function<void(int64_t epoch, Logs& logs)> on_epoch_end = nullptr;
  std::function<void()> on_train_begin = nullptr;
  std::function<void(const Logs& logs)> on_train_end = nullptr;
  std::function<void(int64_t batch)> on_train_batch_begin = nullptr;
  std::function<void(int64_t batch, const Logs& logs)> on_train_batch_end = nullptr;
  std::function<void()> on_test_begin = nullptr;
  std::function<void(const Logs& logs)> on_test_end = nullptr;
  std::function<void(int64_t batch)> on_test_batch_begin = nullptr;
  std::function<void(int64_t batch, const Logs& logs)> on_test_batch_end = nullptr;
  std::function<void()> on_predict_begin = nullptr;
  std::function<void()> on_predict_end = nullptr;
  std::function<void(int64_t batch)> on_predict_batch_begin = nullptr;
  std::function<void(int64_t batch, const TensorTree& outputs)> on_predict_batch_end = nullptr;
};

/// A callback made of functions: `LambdaCallback({.on_epoch_end = [&](int64_t epoch, Logs& logs) { ... }})`.
/// What they capture is not part of a backup.
class LambdaCallback : public Callback {
 public:
  using Options = LambdaCallbackOptions;
  explicit LambdaCallback(Options hooks = {}) : hooks_(std::move(hooks)) {}
  /// An error: a config can't hold functions.
  static LambdaCallback from_config(const Config& config);

  void on_train_begin() override;
  void on_train_end(const Logs& logs) override;
  void on_epoch_begin(int64_t epoch) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  void on_test_begin() override;
  void on_test_end(const Logs& logs) override;
  void on_predict_begin() override;
  void on_predict_end() override;

 private:
  void on_train_batch_begin(int64_t batch) override;
  void on_train_batch_end(int64_t batch, const Logs& logs) override;
  void on_test_batch_begin(int64_t batch) override;
  void on_test_batch_end(int64_t batch, const Logs& logs) override;
  void on_predict_batch_begin(int64_t batch) override;
  void on_predict_batch_end(int64_t batch, const TensorTree& outputs) override;

  Options hooks_;
};

}  // namespace cornu::callbacks
