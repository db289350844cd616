// Checkpoints that format version 1 stored, one for each optimizer. Slots are stored by position, so these hold their
// order and meaning. A sample is never written again: add a case, and run DISABLED_Write from the folder "tests".

#include <cornu/layers/core/dense.h>
#include <cornu/trainer/checkpoint/manager.h>
#include <cornu/trainer/optimizers/adam.h>
#include <cornu/trainer/optimizers/loss_scale_optimizer.h>
#include <cornu/trainer/optimizers/multi_optimizer.h>
#include <cornu/trainer/optimizers/rmsprop.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/callbacks/resume/runs.h"

#include <filesystem>

namespace cornu::testing {
namespace {

constexpr int64_t kStoredSteps = 5;

struct OptimizerSample {
  std::string name;
  /// With every slot that the class can have. Without this, the optimizer of that name.
  std::function<Ref<Optimizer>()> make = nullptr;

  std::string path() const { return "callbacks/resume/version_1/optimizers/" + name + ".ckpt"; }
};

void PrintTo(const OptimizerSample& sample, std::ostream* stream) { *stream << sample.name; }

std::vector<OptimizerSample> optimizer_samples() {
  using namespace optimizers;
  // A short memory lets the velocity fall below its maximum.
  return {{"adadelta"},
          {"adafactor"},
          {"adagrad"},
          {"adam", [] { return Adam({.beta_2 = 0.5, .amsgrad = true}); }},
          {"adamax"},
          {"adamw", [] { return AdamW({.beta_2 = 0.5, .amsgrad = true}); }},
          {"ftrl"},
          {"lamb"},
          {"lion"},
          {"muon"},
          {"nadam"},
          {"rmsprop", [] { return RMSprop({.momentum = 0.5, .centered = true}); }},
          {"schedulefreeadamw"},
          {"sgd", [] { return SGD({.momentum = 0.5}); }},
          {"averages_and_accumulators",
           [] { return Adam(0.1, {.use_ema = true, .ema_momentum = 0.5, .gradient_accumulation_steps = 2}); }},
          {"loss_scale", [] { return LossScaleOptimizer("adam", {.initial_scale = 2, .dynamic_growth_steps = 3}); }},
          {"multi", [] { return MultiOptimizer(OptimizerMap("adam", {{".*bias", SGD({.momentum = 0.5})}})); }}};
}

/// Its kernel is square, so that slots for rows and for columns have one shape.
Ref<Sequential> model_of(const OptimizerSample& sample) {
  const Ref model = Sequential{Input({2}), layers::Dense(2)};
  model->set_weights({wave({2, 2}, 1), wave({2}, 2)});
  model->compile({.optimizer = sample.make ? sample.make() : Ref<Optimizer>(sample.name.c_str()), .loss = "mse"});
  return model;
}

/// The gradients shrink from step to step.
void take_steps(Sequential& model, int64_t first, int64_t end) {
  for (int64_t step = first; step < end; ++step) {
    const auto time = static_cast<double>(step);
    model.optimizer()->apply({wave({2, 2}, time, 8 / (time + 1)), wave({2}, time + 0.5, 6 / (time + 1))},
                             model.trainable_variables());
  }
}

class StoredOptimizer : public ::testing::TestWithParam<OptimizerSample> {
  ScopedSetting setting_{{.mode = Mode::Eager}};
};

INSTANTIATE_TEST_SUITE_P(Each, StoredOptimizer, ::testing::ValuesIn(optimizer_samples()),
                         ::testing::PrintToStringParamName());

TEST_P(StoredOptimizer, HasEachSlotInItsPlaceAndGoesOn) {
  const TemporaryFolder folder;
  const CheckpointManager manager(folder.path());
  std::filesystem::copy_file(GetParam().path(), manager.path(kStoredSteps));
  const Ref<Sequential> restored = model_of(GetParam());
  manager.restore(*restored, kStoredSteps);
  const Ref<Sequential> uncut = model_of(GetParam());
  take_steps(*uncut, 0, kStoredSteps);
  EXPECT_TRUE(state_is_close(*restored, *uncut));

  take_steps(*restored, kStoredSteps, kStoredSteps + 3);
  take_steps(*uncut, kStoredSteps, kStoredSteps + 3);
  EXPECT_TRUE(state_is_close(*restored, *uncut));
}

// Or else two of them could change places unseen.
TEST_P(StoredOptimizer, HasNoTwoSlotsAlike) {
  const Ref<Sequential> model = model_of(GetParam());
  take_steps(*model, 0, kStoredSteps);
  Variables slots = model->optimizer()->variables();
  std::erase_if(slots, [](const Variable& slot) { return slot.shape().rank() == 0; });
  ASSERT_GE(slots.size(), 2);
  for (size_t i = 0; i < slots.size(); ++i) {
    for (size_t k = 0; k < i; ++k) {
      EXPECT_FALSE(all_close(slots[i], slots[k], 1e-3)) << slots[i].name() << " and " << slots[k].name();
    }
  }
}

TEST_P(StoredOptimizer, DISABLED_Write) {
  const std::filesystem::path path = GetParam().path();
  if (exists(path)) GTEST_SKIP() << path << " is stored already";
  const Ref<Sequential> model = model_of(GetParam());
  take_steps(*model, 0, kStoredSteps);
  const TemporaryFolder folder;
  create_directories(path.parent_path());
  EXPECT_TRUE(copy_file(CheckpointManager(folder.path()).save(*model, kStoredSteps), path));
}

}  // namespace
}  // namespace cornu::testing
