// The flows of Keras's own trainer tests, under their names and with their figures.

#include <cornu/trainer/losses/regression.h>
#include <cornu/trainer/metrics/regression.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/trainer/examples.h"

namespace cornu::testing {
namespace {

constexpr double kFlowTolerance = 1e-4;

class StructModel : public Layer, public Trainer {
 public:
  explicit StructModel(int64_t units)
      : one_(add_layer(layers::Dense(units, all_ones()))), two_(add_layer(layers::Dense(units, all_ones()))) {}

 protected:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override {
    return {{"y_one", one_(x["x_one"])}, {"y_two", two_(x["x_two"])}};
  }

 private:
  Ref<layers::Dense> one_;
  Ref<layers::Dense> two_;
};

class TrainingTestingLayer : public Layer, public Trainer {
 protected:
  TensorTree call(const TensorTree& x, const CallOptions& options) override {
    return options.training ? x.leaf() : x * 0;
  }
};

class ModelWithMetric : public ExampleModel {
 public:
  using ExampleModel::ExampleModel;
  Ref<Metric> my_metric = add_metric(metrics::MeanSquaredError({.name = "my_metric"}));
};

/// How the flows ask for a mode.
struct Flags {
  bool run_eagerly;
  bool jit_compile;
  Mode mode;
};
constexpr Flags kEagerFlags{true, false, Mode::Eager};
constexpr Flags kGraphFlags{false, false, Mode::Graph};
constexpr Flags kJitFlags{false, true, Mode::Jit};

void compile_for_flow(Trainer& model, const Flags& flags) {
  model.compile({.optimizer = optimizers::SGD(),
                 .loss = losses::MeanSquaredError(),
                 .metrics = {metrics::MeanSquaredError()},
                 .run_eagerly = flags.run_eagerly,
                 .jit_compile = flags.jit_compile});
  EXPECT_EQ(model.mode(), flags.mode);
}

class TrainerTest : public ::testing::TestWithParam<std::string> {
 protected:
  void fit_flow(const Flags& flags, bool use_steps_per_epoch) {
    ExampleModel model(3);
    compile_for_flow(model, flags);
    // Five batches, so that seven steps run out of data in each epoch.
    const History history = model.fit(
        ops::ones({100, 4}, DType::Float64), ops::zeros({100, 3}, DType::Float64),
        {.batch_size = 20, .epochs = 3, .steps_per_epoch = use_steps_per_epoch ? std::optional(7) : std::nullopt});
    EXPECT_THAT(history["loss"], near({14.402393, 10.991339, 8.388159}, kFlowTolerance));
    EXPECT_THAT(history["mean_squared_error"], near({14.402393, 10.991339, 8.388159}, kFlowTolerance));
    EXPECT_EQ(log_.warnings.size(), use_steps_per_epoch ? 3 : 0);
    EXPECT_EQ(history.steps, 15);
  }

  static void evaluate_flow(const Flags& flags) {
    ExampleModel model(3);
    compile_for_flow(model, flags);
    for (int repeat = 0; repeat < 2; ++repeat) {
      const Logs output = model.evaluate(ops::ones({100, 4}), ops::zeros({100, 3}), {.batch_size = 16});
      EXPECT_THAT(output.names(), ::testing::ElementsAre("loss", "mean_squared_error"));
      EXPECT_THAT((std::vector{output[0], output[1], output["mean_squared_error"]}),
                  near({16, 16, 16}, kFlowTolerance));
    }
  }

  static void predict_flow(const Flags& flags) {
    const Tensor x = ops::ones({100, 4});
    const Tensor expected = ops::full({100, 3}, 4);
    ExampleModel model(3);
    model.run_eagerly = flags.run_eagerly;
    model.jit_compile = flags.jit_compile;
    EXPECT_EQ(model.mode(), flags.mode);
    EXPECT_TRUE(all_close(model.predict(x, {.batch_size = 16}), expected));

    StructModel structured(3);
    structured.run_eagerly = flags.run_eagerly;
    structured.jit_compile = flags.jit_compile;
    const TensorTree outputs = structured.predict({{"x_one", x}, {"x_two", x}}, {.batch_size = 16});
    ASSERT_THAT(outputs.keys(), ::testing::ElementsAre("y_one", "y_two"));
    EXPECT_TRUE(all_close(outputs["y_one"], expected));
    EXPECT_TRUE(all_close(outputs["y_two"], expected));
  }

 private:
  ScopedSetting setting_{{.backend = GetParam()}};
  CapturedLog log_;
};

INSTANTIATE_TEST_SUITE_P(All, TrainerTest, ::testing::ValuesIn(tested_backends()),
                         [](const auto& test) { return test.param; });

TEST_P(TrainerTest, test_metric_tracking) {
  ModelWithMetric model(3);
  model.compile(
      {.optimizer = optimizers::SGD(), .loss = losses::MeanSquaredError(), .metrics = {metrics::MeanSquaredError()}});
  model.fit(ops::ones({2, 4}), ops::zeros({2, 3}), {.batch_size = 2, .epochs = 1});

  const std::vector<Ref<Metric>> tracked = model.metrics();
  ASSERT_EQ(tracked.size(), 3);
  EXPECT_EQ(tracked[0].get(), model.loss_tracker().get());
  EXPECT_EQ(tracked[1].get(), model.my_metric.get());
  EXPECT_EQ(tracked[2].get(), model.compile_metrics().get());
  for (const Ref<Metric>& metric : tracked) EXPECT_EQ(metric->variables().size(), 2);
  EXPECT_EQ(model.metrics_variables().size(), 6);
}

TEST_P(TrainerTest, test_fit_flow_eager) { fit_flow(kEagerFlags, false); }
TEST_P(TrainerTest, test_fit_flow_graph_fn) { fit_flow(kGraphFlags, false); }
TEST_P(TrainerTest, test_fit_flow_jit) { fit_flow(kJitFlags, false); }
TEST_P(TrainerTest, test_fit_steps_per_epoch_flow_eager) { fit_flow(kEagerFlags, true); }
TEST_P(TrainerTest, test_fit_steps_per_epoch_flow_graph_fn) { fit_flow(kGraphFlags, true); }
TEST_P(TrainerTest, test_fit_steps_per_epoch_flow_jit) { fit_flow(kJitFlags, true); }
TEST_P(TrainerTest, test_evaluate_flow_eager) { evaluate_flow(kEagerFlags); }
TEST_P(TrainerTest, test_evaluate_flow_graph_fn) { evaluate_flow(kGraphFlags); }
TEST_P(TrainerTest, test_evaluate_flow_jit) { evaluate_flow(kJitFlags); }
TEST_P(TrainerTest, test_predict_flow_eager) { predict_flow(kEagerFlags); }
TEST_P(TrainerTest, test_predict_flow_graph_fn) { predict_flow(kGraphFlags); }
TEST_P(TrainerTest, test_predict_flow_jit) { predict_flow(kJitFlags); }

TEST_P(TrainerTest, test_steps_per_execution_steps_count) {
  struct StepCount : Callback {
    void on_batch_begin(int64_t batch) override { batches.push_back(batch); }
    Ints batches;
  };
  const Tensor x = ops::ones({100, 4});
  const Tensor y = ops::ones({100, 1});
  ExampleModel model(1);
  model.compile({.optimizer = "adam", .loss = "mse", .steps_per_execution = 3});
  const Ref step_count = StepCount();
  model.fit(x, y, {.batch_size = 16, .verbose = 0, .callbacks = {step_count}});
  EXPECT_EQ(step_count->batches, (Ints{0, 3, 6}));

  ExampleModel single(1);
  single.compile({.optimizer = "adam", .loss = "mse", .steps_per_execution = 1});
  single.fit(x, y, {.batch_size = 16, .verbose = 0});
  EXPECT_TRUE(same_weights(model, single.get_weights()));
  EXPECT_TRUE(same_bits(model.predict(x, {.batch_size = 16}), single.predict(x, {.batch_size = 16})));
  EXPECT_EQ(model.evaluate(x, y)[0], single.evaluate(x, y)[0]);
}

TEST_P(TrainerTest, test_training_arg) {
  TrainingTestingLayer model;
  model.compile({.optimizer = "rmsprop", .loss = "mse"});
  const Tensor x = ops::ones({128, 1});
  const Tensor y = ops::zeros({128, 1});
  EXPECT_THAT(model.fit(x, y, {.batch_size = 32})["loss"], near({1.0}, kFlowTolerance));
  EXPECT_EQ(model.evaluate(x, y, {.batch_size = 32})[0], 0.0);
  EXPECT_TRUE(all_close(model.predict(x), y));
}

}  // namespace
}  // namespace cornu::testing
