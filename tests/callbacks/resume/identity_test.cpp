// Which changes to a model make a backup another run's, and which do not.

#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/leaky_units.h>
#include <cornu/layers/constraints.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/initializers.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/layers/regularizers.h>
#include <cornu/trainer/checkpoint/manager.h>
#include <cornu/trainer/optimizers/adam.h>
#include <cornu/trainer/optimizers/multi_optimizer.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/callbacks/resume/runs.h"

namespace cornu::testing {
namespace {

/// Has whatever settings it is given, as the same class may in another release. Training changes one more, "heat".
class Configurable : public Layer {
 public:
  explicit Configurable(Config settings) : settings_(std::move(settings)) {}
  Config get_config() const override {
    Config config = settings_;
    config.set("heat", heat_.value().item());
    return config;
  }

 private:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x.leaf() * heat_; }

  Config settings_;
  Variable heat_ = add_weight("heat", {}, {.initializer = "ones"});
};

class Identity : public ::testing::Test {
 protected:
  static Ref<Sequential> around(const Ref<Layer>& layer, const CompileOptions& options = {"adam", "mse"}) {
    const Ref model = Sequential{layer, layers::Dense(1)};
    model->compile(options);
    return model;
  }
  static Ref<Sequential> dense(const layers::Dense::Options& options) { return around(layers::Dense(2, options)); }
  static Ref<Sequential> compiled(const CompileOptions& options) { return around(layers::Dense(2), options); }
  static Ref<Sequential> mixed(const Ref<Optimizer>& optimizer) {
    set_dtype_policy("mixed_float16");
    Ref<Sequential> model = compiled({optimizer, "mse"});
    set_dtype_policy("float32");
    return model;
  }

  /// Interrupts a run of `first` after one of its three steps, and returns how many steps `second` takes to end it.
  static int64_t steps_left(const Ref<Sequential>& first, const Ref<Sequential>& second) {
    const TemporaryFolder folder;
    const auto fit = [&](Sequential& model, int64_t interrupt_after) {
      const Ref counter = StepCounter();
      model.fit(
          inputs(6), targets(6),
          {.batch_size = 2,
           .verbose = 0,
           .callbacks = {callbacks::BackupAndRestore(folder.path()), After::interrupt(interrupt_after), counter}});
      return counter->steps;
    };
    fit(*first, 1);
    return fit(*second, 0);
  }
  static ::testing::AssertionResult refused(const Ref<Sequential>& first, const Ref<Sequential>& second,
                                            const std::string& cause) {
    return throws_with([&] { steps_left(first, second); }, {"another model", cause});
  }

 private:
  struct StepCounter : Callback {
    void on_train_batch_end(int64_t /*batch*/, const Logs& /*logs*/) override { ++steps; }
    int64_t steps = 0;
  };

  ScopedSetting setting_{{.mode = Mode::Graph}};
};

TEST_F(Identity, CoversRegularizersAndConstraints) {
  EXPECT_TRUE(refused(dense({.kernel_regularizer = regularizers::L2(0.5)}),
                      dense({.kernel_regularizer = regularizers::L2(0.25)}),
                      "(Dense), kernel_regularizer.l2 was 0.5, but is now 0.25"));
  EXPECT_TRUE(refused(dense({.bias_regularizer = "l1"}), dense({.bias_regularizer = "l2"}),
                      R"(bias_regularizer.class was "L1", but is now "L2")"));
  EXPECT_TRUE(refused(dense({.kernel_constraint = "non_neg"}), dense({.kernel_constraint = "unit_norm"}),
                      R"(kernel_constraint.class was "NonNeg", but is now "UnitNorm")"));
  EXPECT_TRUE(refused(dense({}), dense({.kernel_constraint = "non_neg"}), "kernel_constraint was null"));
  EXPECT_TRUE(refused(dense({}), dense({.activity_regularizer = "l2"}), "activity_regularizer was null"));
  EXPECT_TRUE(refused(dense({.activity_regularizer = "l2"}), dense({}), "but is now null"));
}

TEST_F(Identity, CoversTheDTypePolicy) {
  EXPECT_TRUE(
      refused(dense({}), dense({.dtype = "mixed_bfloat16"}), R"(dtype was "float32", but is now "mixed_bfloat16")"));
}

TEST_F(Identity, CoversAnActivationThatIsALayer) {
  const auto leaky = [](double slope) { return dense({.activation = layers::LeakyReLU({.negative_slope = slope})}); };
  EXPECT_TRUE(refused(leaky(0.5), leaky(0.25), "negative_slope was 0.5, but is now 0.25"));
  EXPECT_EQ(steps_left(leaky(0.5), leaky(0.5)), 2);
}

TEST_F(Identity, CoversTheLossWeights) {
  const auto weighted = [](const Tree<double>& weights) { return compiled({"adam", "mse", weights}); };
  EXPECT_TRUE(refused(weighted(0.5), weighted(0.25), "loss_weights was [0.5], but is now [0.25]"));
  EXPECT_TRUE(refused(weighted({}), weighted(0.25), "loss_weights was null, but is now [0.25]"));
  EXPECT_EQ(steps_left(weighted(0.5), weighted(0.5)), 2);
  EXPECT_EQ(steps_left(weighted({}), weighted(1.0)), 2);
}

TEST_F(Identity, CoversTheMetricsOfAModelThatIsNotYetBuilt) {
  EXPECT_TRUE(refused(compiled({"adam", "mse", {}, {"mae"}}), compiled({"adam", "mse", {}, {"mse"}}), "in metric"));
}

TEST_F(Identity, CoversInnerOptimizers) {
  EXPECT_TRUE(refused(mixed("adam"), mixed("adamw"), R"(class was "Adam", but is now "AdamW")"));
  EXPECT_TRUE(refused(mixed("adam"), mixed(optimizers::Adam({.beta_1 = 0.5})), "beta_1 was 0.9, but is now 0.5"));
  EXPECT_EQ(steps_left(mixed(optimizers::Adam(0.1)), mixed(optimizers::Adam(0.2))), 2);

  const auto mapped = [](double momentum) {
    const optimizers::OptimizerMap map("adam", {{".*bias", optimizers::SGD({.momentum = momentum})}});
    return compiled({optimizers::MultiOptimizer(map), "mse"});
  };
  EXPECT_TRUE(refused(mapped(0.5), mapped(0.25), "(SGD), momentum was 0.5, but is now 0.25"));
  EXPECT_EQ(steps_left(mapped(0.5), mapped(0.5)), 2);
}

TEST_F(Identity, APlainCheckpointKnowsTheClassOfAnInnerOptimizer) {
  const auto built = [](const char* optimizer) {
    Ref<Sequential> model = mixed(optimizer);
    model->build_for({kUnknown, 3});
    return model;
  };
  const TemporaryFolder folder;
  const CheckpointManager manager(folder.path());
  manager.save(*built("adam"), 4);
  EXPECT_TRUE(throws_with([&] { manager.restore_latest(*built("adamw")); },
                          {"it has LossScaleOptimizer(Adam), but the model has LossScaleOptimizer(AdamW)"}));
  EXPECT_EQ(manager.restore_latest(*built("adam")), 4);
}

// Each model has other automatic names than the one before.
TEST_F(Identity, LeavesOutNamesSeedsAndFirstValues) {
  const auto made = [](int64_t seed) {
    const Ref inner =
        Sequential{layers::Dense(2, {.kernel_initializer = initializers::HeNormal({.seed = seed}),
                                     .bias_initializer = initializers::Constant(0.1 * static_cast<double>(seed))}),
                   layers::Lambda([](const TensorTree& x, const CallOptions&) -> TensorTree { return x.leaf() * 2.0; }),
                   layers::Dropout(0.25, {.seed = seed})};
    return around(inner);
  };
  EXPECT_EQ(steps_left(made(1), made(2)), 2);

  const auto holding = [](int64_t seed) {
    const Ref<Layer> part = layers::Dropout(0.25, {.seed = seed});
    const Ref<Initializer> start = initializers::Constant(static_cast<double>(seed));
    return around(
        Configurable(Config::dict({{"part", write_config(part)},
                                   {"start", write_config(start)},
                                   {"sources", Config::list({part->name()})},
                                   {"bounds", Config::list({0, std::numeric_limits<double>::quiet_NaN()})}})));
  };
  EXPECT_EQ(steps_left(holding(1), holding(2)), 2);
}

// Training has changed the heat, so the second model matches only what the first was at its start.
TEST_F(Identity, AReleaseMayAddOrDropSettingsAtAnyDepth) {
  const auto with = [](const Config& settings) { return around(Configurable(settings)); };
  const Config few = Config::dict({{"inner", Config::dict({{"old", 1}})}});
  const Config more = Config::dict({{"inner", Config::dict({{"old", 1}, {"new", 2}})}, {"new", 3}});
  EXPECT_EQ(steps_left(with(few), with(more)), 2);
  EXPECT_EQ(steps_left(with(more), with(few)), 2);
  EXPECT_TRUE(refused(with(more), with(Config::dict({{"inner", Config::dict({{"old", 2}})}})),
                      "inner.old was 1, but is now 2"));
}

}  // namespace
}  // namespace cornu::testing
