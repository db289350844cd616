#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/rnn/simple_rnn.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/loss_scale_optimizer.h>
#include <cornu/trainer/optimizers/sgd.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/support/support.h"

namespace cornu::testing {
namespace {

class MixedPrecision : public SettingTest {
 protected:
  void TearDown() override { set_dtype_policy("float32"); }

  /// y = w x with w = 1, and SGD.
  static Ref<Sequential> scaling_model(const DTypePolicy& policy, double rate, bool auto_scale_loss = true) {
    set_dtype_policy(policy);
    const Ref<Sequential> model =
        Sequential{Input({1}), layers::Dense(1, {.use_bias = false, .kernel_initializer = "ones"})};
    set_dtype_policy("float32");
    model->compile({.optimizer = optimizers::SGD(rate), .loss = "mae", .auto_scale_loss = auto_scale_loss});
    return model;
  }

  const Tensor one_ = ops::ones({1, 1});
};
CORNU_IN_EVERY_SETTING(MixedPrecision);

TEST_P(MixedPrecision, WeightsKeepStepsThatTheComputeTypeWouldLose) {
  const Ref<Sequential> model = scaling_model("mixed_bfloat16", 0x1p-12);
  model->train_on_batch(one_, one_ * 2);
  EXPECT_EQ(model->get_weights()[0].item(), 1 + 0x1p-12);
  const Tensor y = model->predict_on_batch(one_);
  EXPECT_EQ(y.dtype(), DType::BFloat16);
  EXPECT_EQ(y.item(), 1);
}

TEST_P(MixedPrecision, LossScalingSavesAGradientThatFloat16WouldLose) {
  const Tensor weight = ops::ones({1}) * 0x1p-28;
  for (const bool scales : {false, true}) {
    const Ref<Sequential> model = scaling_model("mixed_float16", 0x1p26, scales);
    model->train_on_batch(one_, one_ * 2, {.sample_weight = weight});
    EXPECT_EQ(model->get_weights()[0].item(), scales ? 1.25 : 1);
  }
}

TEST_P(MixedPrecision, ThePolicyAndTheScaleAreSaved) {
  const TemporaryFolder folder;
  scaling_model("mixed_float16", 0.1)->save(folder.file("mixed.keras"));
  const Ref<Model> loaded = load_model(folder.file("mixed.keras"));
  EXPECT_EQ(loaded->predict_on_batch(one_).leaf().dtype(), DType::Float16);
  EXPECT_NE(dynamic_cast<const optimizers::LossScaleOptimizer*>(&*loaded->optimizer()), nullptr);
}

TEST_P(MixedPrecision, ABranchAndACellReadWeightsByTheirOwnPolicy) {
  const Variable weight(Tensor(257.0F), {.autocast = true});
  const auto read = jit([&](const Tensor& taken) {
    const AutocastScope autocast(DType::BFloat16);
    return ops::cond(taken, [&] { return weight.value(); }, [&] { return weight * 2; }).leaf();
  });
  EXPECT_TRUE(same_bits(read(Tensor(true)), Tensor::scalar(256, DType::BFloat16)));

  layers::RNN layer(layers::SimpleRNNCell(2, {.dtype = "mixed_bfloat16"}));
  EXPECT_EQ(layer(ops::ones({1, 3, 2})).leaf().dtype(), DType::Float32);
}

TEST_P(MixedPrecision, BatchStatisticsDoNotOverflow) {
  layers::BatchNormalization layer({.momentum = 0, .dtype = "mixed_float16"});
  const Tensor y = layer(Tensor({-1000.0F, 1000.0F}, {2, 1}), {.training = true});
  EXPECT_EQ(y.dtype(), DType::Float16);
  EXPECT_TRUE(has_values(y, {-1, 1}));
  EXPECT_EQ(layer.weights().back().value().item(), 1e6);
}

}  // namespace
}  // namespace cornu::testing
