#include "tests/callbacks/resume/runs.h"

#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/regularization/dropout.h>

#include <cmath>
#include <sstream>

namespace cornu::testing {
namespace {

class GlobalNoise : public Layer {
 protected:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override {
    return x.leaf() + random::normal(x.leaf().shape(), 0.0, 0.1);
  }
  SpecTree compute_output_spec(const SpecTree& specs) const override { return specs; }
};

void print_bits(std::ostream& text, const std::string& name, std::span<const std::byte> bytes) {
  text << name << ':' << std::hex;
  for (const std::byte byte : bytes) text << ' ' << static_cast<int>(byte);
  text << std::dec << '\n';
}

}  // namespace

Ref<Sequential> noisy_model(int64_t seed, int64_t units, const char* activation) {
  set_random_seed(seed);
  const Ref model = Sequential{layers::Dense(units, {.activation = activation}), layers::BatchNormalization(),
                               layers::Dropout(0.25), GlobalNoise(), layers::Dense(1)};
  model->compile({.optimizer = "adam", .loss = "mse", .metrics = {"mae"}});
  return model;
}

Tensor inputs(int64_t rows) { return random_tensor({rows, 3}, 1); }
Tensor targets(int64_t rows) { return random_tensor({rows, 1}, 2); }

Tensor wave(const Shape& shape, double phase, double height) {
  std::vector<float> values(static_cast<size_t>(shape.numel()));
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(height * std::sin(phase + (1.7 * static_cast<double>(i))));
  }
  return Tensor(values, shape);
}

std::string state_bits(const Sequential& model) {
  std::ostringstream text;
  for (const Variables& group : {model.variables(), model.optimizer()->variables()}) {
    for (const Variable& variable : group) {
      print_bits(text, to_string(variable.spec()),
                 {variable.mutable_buffer().data(), variable.mutable_buffer().size()});
    }
  }
  const ShuffleState& shuffle = model.shuffle_state();
  text << "shuffle " << shuffle.seed.value_or(-1) << ' ' << shuffle.first_pass << ' ' << shuffle.next_pass << '\n';
  return text.str();
}

std::string history_bits(const History& history) {
  std::ostringstream text;
  text << history.steps << " steps, " << history.epoch_seconds.size() << " times\n";
  for (size_t i = 0; i < history.logs.size(); ++i) {
    text << "epoch " << history.epoch.at(i) << '\n';
    const Logs& logs = history.logs[i];
    for (size_t k = 0; k < logs.size(); ++k) print_bits(text, logs.names()[k], std::as_bytes(logs.values(k)));
  }
  return text.str();
}

::testing::AssertionResult state_is_close(const Sequential& actual, const Sequential& expected) {
  for (const auto& [got, wanted] : {std::pair(actual.variables(), expected.variables()),
                                    std::pair(actual.optimizer()->variables(), expected.optimizer()->variables())}) {
    if (got.size() != wanted.size()) {
      return ::testing::AssertionFailure() << got.size() << " variables in place of " << wanted.size();
    }
    for (size_t i = 0; i < got.size(); ++i) {
      ::testing::AssertionResult result =
          is_floating(got[i].dtype()) ? all_close(got[i], wanted[i]) : same_bits(got[i], wanted[i]);
      if (!result) return result << " in " << wanted[i].name();
    }
  }
  return ::testing::AssertionSuccess();
}

void Meddler::on_train_begin() {
  epochs_begun_ = 0;
  loss_sum_ = Tensor::scalar(0, DType::Float64);
}

void Meddler::on_epoch_begin(int64_t /*epoch*/) {
  ++epochs_begun_;
  model().optimizer()->set_learning_rate(model().optimizer()->learning_rate().item() * 1.1);
}

void Meddler::on_epoch_end(int64_t /*epoch*/, Logs& logs) {
  loss_sum_ = loss_sum_ + logs["loss"];
  logs.set("meddled", std::vector<double>{loss_sum_.item(), static_cast<double>(epochs_begun_),
                                          static_cast<double>(random::next_seed())});
}

CallbackState Meddler::get_state() const { return {epochs_begun_, {Tensor(), loss_sum_}}; }

void Meddler::set_state(const CallbackState& state) {
  EXPECT_TRUE(params().resumed);
  EXPECT_FALSE(state.tensors.at(0).defined());
  epochs_begun_ = state.config.as_int();
  loss_sum_ = state.tensors.at(1);
}

After After::crash(int64_t executions) {
  return {executions, [](Trainer&) { throw Crash(); }};
}

After After::interrupt(int64_t executions) {
  return {executions, [](Trainer& model) { model.interrupt_training = true; }};
}

void After::on_train_batch_end(int64_t /*batch*/, const Logs& /*logs*/) {
  if (--left_ == 0) action_(model());
}

}  // namespace cornu::testing
