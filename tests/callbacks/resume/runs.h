#pragma once
// A small run with every kind of state that a backup must hold.

#include <cornu/callbacks/backup_and_restore.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <gmock/gmock.h>

namespace cornu::testing {

/// The seed of a program's first start. A restart takes another, as it would from the system's entropy.
inline constexpr int64_t kFirstSeed = 7;

/// Dense, batch normalization, dropout, noise from the global generator and Dense, with Adam. It is not yet built.
Ref<Sequential> noisy_model(int64_t seed, int64_t units = 5, const char* activation = "tanh");

Tensor inputs(int64_t rows);
Tensor targets(int64_t rows);
/// Values of a sine, which are the same with any standard library. Stored samples were made from them.
Tensor wave(const Shape& shape, double phase, double height = 1);

/// Every bit of the variables of the model and its optimizer, as text.
std::string state_bits(const Sequential& model);
/// The same for a history, but for its times.
std::string history_bits(const History& history);
/// Whether the variables of the models and their optimizers differ by no more than machines do.
::testing::AssertionResult state_is_close(const Sequential& actual, const Sequential& expected);

/// Has state of both kinds, changes the learning rate by what that was, and adds to the logs.
class Meddler : public Callback {
 public:
  void on_train_begin() override;
  void on_epoch_begin(int64_t epoch) override;
  void on_epoch_end(int64_t epoch, Logs& logs) override;
  CallbackState get_state() const override;
  void set_state(const CallbackState& state) override;

 private:
  int64_t epochs_begun_ = 0;
  Tensor loss_sum_;
};

/// What ends a life of a run without leaving it time to do anything.
struct Crash {};

/// Acts after the nth execution that it sees.
class After : public Callback {
 public:
  After(int64_t executions, std::function<void(Trainer&)> action) : left_(executions), action_(std::move(action)) {}
  static After crash(int64_t executions);
  static After interrupt(int64_t executions);

 private:
  void on_train_batch_end(int64_t batch, const Logs& logs) override;

  int64_t left_;
  std::function<void(Trainer&)> action_;
};

}  // namespace cornu::testing
