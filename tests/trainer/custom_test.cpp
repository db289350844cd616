// Overridden steps, custom loops, callbacks, and the settings of compile.

#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/trainer/loop/progress_bar.h>
#include <cornu/trainer/losses/regression.h>
#include <cornu/trainer/metrics/regression.h>
#include <cornu/trainer/optimizers/adam.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/trainer/examples.h"

#include <thread>

namespace cornu::testing {
namespace {

class Custom : public SettingTest {
 protected:
  CapturedLog log_;
  const Tensor ones_ = ops::ones({4, 1});
  const Tensor zeros_ = ops::zeros({4, 1});
};
CORNU_IN_EVERY_SETTING(Custom);

TEST_P(Custom, EachStepCanBeOverridden) {
  struct Ascent : ExampleModel {
    Ascent() : ExampleModel(1) {}
    TensorTree train_step(const Batch& data) override {
      const auto [loss, gradients] = value_and_grad([&] { return -ops::mean((*this)(data.x)); }, trainable_variables());
      optimizer()->apply(gradients, trainable_variables());
      return {{"gain", -loss}};
    }
    TensorTree test_step(const Batch& data) override {
      return {{"top", ops::max((*this)(data.x))}, {"rows", Tensor(4)}};
    }
    TensorTree predict_step(const Batch& data) override { return Trainer::predict_step(data) * 10; }
  };
  Ascent model;
  model.compile({.optimizer = optimizers::SGD(0.5)});
  const History history = model.fit(ones_, {}, {.epochs = 2, .validation_data = {ones_, {}}});
  EXPECT_THAT(history["gain"], near({1, 1.5}));
  EXPECT_THAT(history["val_top"], near({1.5, 2}));
  EXPECT_THAT(model.metrics_names(), ::testing::ElementsAre("rows", "top"));
  EXPECT_TRUE(all_close(model.predict(ones_), ones_ * 20));
}

TEST_P(Custom, ComputeLossAndAddLossJoinTheObjective) {
  struct Penalised : ExampleModel {
    Penalised() : ExampleModel(1) {}
    TensorTree call(const TensorTree& x, const CallOptions& options) override {
      add_loss(kernel() * 2);
      return Dense::call(x, options);
    }
    Tensor compute_loss(const TensorTree& x, const TensorTree& y, const TensorTree& y_pred, const TensorTree& weights,
                        bool training) override {
      return Trainer::compute_loss(x, y, y_pred, weights, training) * (training ? 2 : 1);
    }
  };
  Penalised model;
  model.compile({.optimizer = optimizers::SGD(0.0625), .loss = "mse"});
  // 2 (w^2 + 2w) at 1, and then w^2 + 2w at 0.5.
  EXPECT_NEAR(model.train_on_batch(ones_, zeros_)[0], 6, 1e-5);
  EXPECT_NEAR(model.test_on_batch(ones_, zeros_)[0], 1.25, 1e-5);
}

TEST_P(Custom, AStepMustReturnADictAndMakeNoWeights) {
  struct Careless : ExampleModel {
    explicit Careless(bool late) : ExampleModel(1), late_(late) {}
    TensorTree train_step(const Batch& data) override {
      const Tensor output = late_ ? spare_(data.x) : data.x;
      return late_ ? TensorTree{{"loss", output}} : TensorTree(output);
    }
    bool late_;
    Ref<layers::Dense> spare_ = add_layer(layers::Dense(1));
  };
  for (const bool late : {false, true}) {
    Careless model(late);
    model.compile();
    EXPECT_TRUE(throws_with([&] { model.fit(ones_); }, {"train_step", late ? "made new weights" : "dict"}));
  }
}

TEST_P(Custom, ALoopOfOnesOwnTrainsAsFitDoes) {
  const Tensor x = random_tensor({8, 3}, 1);
  const Tensor y = random_tensor({8, 2}, 2);
  ExampleModel fitted(2);
  fitted.compile({.optimizer = optimizers::Adam(0.1), .loss = "mse"});
  const History history = fitted.fit(x, y, {.epochs = 3, .shuffle = false});

  layers::Dense dense(2, all_ones());
  dense.build_for(x.shape());
  optimizers::Adam optimizer(0.1);
  const losses::MeanSquaredError loss_fn;
  const auto step = jit([&](const Tensor& inputs, const Tensor& targets) {
    auto [loss, gradients] = value_and_grad([&] { return loss_fn(targets, dense(inputs, {.training = true})); },
                                            dense.trainable_variables());
    optimizer.apply(gradients, dense.trainable_variables());
    return loss;
  });
  for (const double expected : history["loss"]) EXPECT_NEAR(step(x, y).item(), expected, 1e-5);
  EXPECT_TRUE(all_close(dense.kernel(), fitted.kernel()));
}

TEST_P(Custom, FitEndsWithTheMovingAverages) {
  ExampleModel model(1);
  model.compile({.optimizer = optimizers::SGD(0.25, {.use_ema = true, .ema_momentum = 0.5}), .loss = "mse"});
  model.fit(ones_, zeros_, {.batch_size = 2});
  EXPECT_TRUE(has_values(model.kernel(), {(0.5 + 0.25) / 2}));
}

TEST_P(Custom, SeveralThreadsPredictAtOnce) {
  ExampleModel model(1);
  std::vector<Tensor> outputs(3);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 3; ++i) {
      threads.emplace_back(
          [&, i] { outputs[i] = model.predict(row_numbers(50) + i, {.batch_size = 4, .verbose = 0}); });
    }
  }
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(all_close(outputs[i], row_numbers(50) + i));
}

class Diary : public Callback {
 public:
  void on_train_begin() override { note("train", params().steps.value_or(-1)); }
  void on_train_end(const Logs& logs) override { note("/train", std::ssize(logs)); }
  void on_epoch_begin(int64_t epoch) override { note("epoch", epoch); }
  void on_epoch_end(int64_t epoch, Logs& logs) override {
    note("/epoch", epoch);
    logs.set("weights", static_cast<double>(layer().count_params()));
  }
  void on_batch_begin(int64_t batch) override { note("batch", batch); }
  void on_batch_end(int64_t batch, const Logs& /*logs*/) override { note("/batch", batch); }
  void on_test_begin() override { note("test", params().epochs); }
  void on_test_end(const Logs& logs) override { note("/test", std::ssize(logs)); }
  void on_test_batch_begin(int64_t batch) override { note("t", batch); }
  void on_test_batch_end(int64_t batch, const Logs& /*logs*/) override { note("/t", batch); }
  void on_predict_begin() override { note("predict", params().steps.value_or(-1)); }
  void on_predict_end() override { note("/predict", params().verbose); }
  void on_predict_batch_begin(int64_t batch) override { note("p", batch); }
  void on_predict_batch_end(int64_t /*batch*/, const TensorTree& outputs) override {
    note("/p", outputs.leaf().dim(0));
  }

  using Callback::model;
  std::string text;

 private:
  void note(const std::string& what, int64_t number) { text += what + std::to_string(number) + " "; }
};

TEST_P(Custom, HooksComeInOrder) {
  ExampleModel model(1);
  model.compile({.loss = "mse"});
  const Ref diary = Diary();
  const History history =
      model.fit(ones_, zeros_, {.batch_size = 3, .callbacks = {Callback(), diary}, .validation_data = {ones_, zeros_}});
  EXPECT_EQ(std::exchange(diary->text, ""),
            "train2 epoch0 batch0 /batch0 batch1 /batch1 test1 t0 /t0 t1 /t1 /test1 /epoch0 /train3 ");
  EXPECT_THAT(history["weights"], ::testing::ElementsAre(1));
  model.predict(ones_, {.batch_size = 3, .verbose = 2, .callbacks = {diary}});
  EXPECT_EQ(diary->text, "predict2 p0 /p3 p1 /p1 /predict2 ");
  EXPECT_TRUE(throws_with([&] { diary->model(); }, {"only while"}));
}

TEST_P(Custom, AStopEndsTheCallAfterTheExecution) {
  struct Stopper : Callback {
    void on_epoch_begin(int64_t epoch) override { model().stop_training = epoch == 2; }
    void on_test_begin() override { model().stop_evaluating = true; }
    void on_predict_batch_end(int64_t batch, const TensorTree& /*outputs*/) override {
      model().stop_predicting = batch == 1;
    }
  };
  const Tensor x = row_numbers(40);
  FunctionModel model;
  model.compile({.loss = "mae"});
  EXPECT_EQ(model.fit(x, x, {.batch_size = 1, .epochs = 5, .callbacks = {Stopper()}}).steps, 81);
  EXPECT_EQ(model.evaluate(x, x * 0, {.batch_size = 3, .callbacks = {Stopper()}})[0], 1);
  EXPECT_TRUE(has_values(model.predict(x, {.batch_size = 2, .callbacks = {Stopper()}}), {0, 1, 2, 3}));

  const Ref spy = BatchSpy();
  spy->after = [](Trainer& trainer, int64_t batch, const Logs&) { trainer.stop_training = batch == 2; };
  const History history = model.fit(x, x, {.batch_size = 1, .epochs = 5, .callbacks = {spy}});
  EXPECT_EQ(history.steps, 3);
  EXPECT_EQ(history.epoch, Ints{0});
}

TEST_P(Custom, AHookMayCompileTheModelAgain) {
  FunctionModel model;
  model.compile({.loss = "mae"});
  const Ref spy = BatchSpy();
  spy->after = [](Trainer& trainer, int64_t, const Logs&) { trainer.compile({.loss = "mse", .metrics = {"mae"}}); };
  const History history = model.fit(ones_ * 3, zeros_, {.batch_size = 2, .callbacks = {spy}});
  EXPECT_THAT((std::vector{history["loss"][0], history["mae"][0]}), near({9, 3}));
}

TEST_P(Custom, TheFlagsChooseTheModeAndLeaveTheRestToTheDefault) {
  const Mode usual = GetParam().mode;
  const std::optional<bool> unset;
  const std::vector<std::tuple<std::optional<bool>, std::optional<bool>, Mode>> cases{
      {unset, unset, usual},
      {true, unset, Mode::Eager},
      {true, true, Mode::Eager},
      {unset, true, Mode::Jit},
      {false, false, Mode::Graph},
      {false, unset, usual == Mode::Eager ? Mode::Graph : usual},
      {unset, false, usual == Mode::Jit ? Mode::Graph : usual}};
  ExampleModel model(1);
  for (const auto& [eager, compiled, mode] : cases) {
    model.compile({.loss = "mse", .run_eagerly = eager, .jit_compile = compiled});
    EXPECT_EQ(model.mode(), mode);
    const auto program = [&] { return model.train_program(ones_.spec(), ones_.spec()); };
    if (mode == Mode::Eager) {
      EXPECT_TRUE(throws_with([&] { program(); }, {"eager"}));
    } else {
      EXPECT_EQ(program()->mode(), mode);
      const int64_t programs = programs_compiled();
      model.fit(ones_, zeros_);
      EXPECT_EQ(programs_compiled(), programs);
    }
  }
  EXPECT_EQ(log_.warnings.size(), 1);
}

TEST(CompileConfig, HasKerasFormAndComesBack) {
  FunctionModel model;
  EXPECT_EQ(model.get_compile_config(), Config::dict());
  model.compile({.optimizer = optimizers::SGD(0.5),
                 .loss = {{"price", "mse"}, {"grade", losses::Huber()}},
                 .loss_weights = {0.5, 2},
                 .metrics = {{"price", {"mae"}}},
                 .weighted_metrics = "accuracy",
                 .steps_per_execution = 3});
  const Config huber =
      Config::dict({{"module", "keras.losses"},
                    {"class_name", "Huber"},
                    {"config", Config::dict({{"name", "huber_loss"}, {"reduction", "sum_over_batch_size"}})},
                    {"registered_name", {}}});
  const Config expected = Config::dict({{"optimizer", write_config(model.optimizer())},
                                        {"loss", Config::dict({{"price", "mse"}, {"grade", huber}})},
                                        {"loss_weights", Config::list({0.5, 2.0})},
                                        {"metrics", Config::dict({{"price", Config::list({"mae"})}})},
                                        {"weighted_metrics", Config::list({"accuracy"})},
                                        {"run_eagerly", false},
                                        {"steps_per_execution", 3},
                                        {"jit_compile", true}});
  EXPECT_EQ(model.get_compile_config(), expected);
  FunctionModel loaded;
  loaded.compile_from_config(expected);
  EXPECT_EQ(loaded.get_compile_config(), expected);
  EXPECT_EQ(loaded.jit_compile, std::nullopt);

  Config changed = expected;
  changed.set("loss", Config::dict({{"module", "builtins"}, {"class_name", "function"}, {"config", "huber"}}));
  loaded.compile_from_config(changed);
  EXPECT_EQ(loaded.get_compile_config()["loss"], "huber");
  changed.set("distribute", true);
  EXPECT_TRUE(throws_with([&] { loaded.compile_from_config(changed); }, {"distribute"}));
  loaded.compile({.loss = losses::mean_squared_error});
  EXPECT_TRUE(throws_with([&] { loaded.get_compile_config(); }, {"function", "can't be saved"}));
}

TEST_P(Custom, PredictionsAreConstantsToAGradient) {
  ExampleModel model(1);
  model.compile({.loss = "mse"});
  model.build_for(ones_.shape());
  const auto product = [&] { return ops::sum(model(ones_).leaf() * model.predict(ones_).leaf()); };
  EXPECT_THAT(value_and_grad(product, model.trainable_variables()).gradients[0].to_vector<double>(), near({4}));
}

TEST(ProgressBarTest, RedrawsOneLineThatFitsTheTerminal) {
  const CapturedLog log;
  Logs logs;
  logs.set("loss", 0.25);
  logs.set("rate", 1e-5);
  ProgressBar bar(1, 20, 32);
  EXPECT_TRUE(bar.due());
  bar.update(5, logs);
  EXPECT_THAT(log.text, ::testing::StartsWith("\r\033[K 5/20 [=====               ] "));
  EXPECT_EQ(log.text.size(), 4 + 31);
  bar.finish(20, logs);
  EXPECT_THAT(log.text, ::testing::HasSubstr("\r\033[K20/20 [====================] "));
  EXPECT_THAT(log.text, ::testing::EndsWith("/step - loss: 0.2500 - rate: 1.0000e-05\n"));
}

}  // namespace
}  // namespace cornu::testing
