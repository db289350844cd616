#include <cornu/core/jit.h>
#include <cornu/layers/rnn/simple_rnn.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/sgd.h>
#include <cornu/trainer/predictor.h>

#include "tests/trainer/examples.h"

#include <atomic>
#include <thread>

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;

/// Its one output is the sum of its inputs, until it is trained.
Sequential summing(int64_t inputs) { return {Input({inputs}), layers::Dense(1, all_ones())}; }

float predicted(Predictor& predictor, const std::vector<float>& x) {
  std::array<float, 1> y{};
  predictor.predict(x, y);
  return y[0];
}

std::vector<Setting> compiling_settings() {
  std::vector<Setting> settings = all_settings();
  std::erase_if(settings, [](const Setting& setting) { return setting.mode == Mode::Eager; });
  return settings;
}

using PredictorTest = SettingTest;
INSTANTIATE_TEST_SUITE_P(All, PredictorTest, ::testing::ValuesIn(compiling_settings()),
                         ::testing::PrintToStringParamName());

TEST_P(PredictorTest, CompilesAheadAndGivesWhatTheModelDoes) {
  Sequential model{Input({5}), layers::Dense(70, {.activation = "tanh"}), layers::Dense(3, {.activation = "softmax"})};
  const Tensor x = random_tensor({200, 5}, 1);
  const Tensor expected = model(x);
  for (const int threads : {1, 2}) {
    const int64_t before = programs_compiled();
    Predictor predictor(model, {200, 5}, {.threads = threads});
    EXPECT_EQ(programs_compiled(), before + 1);
    EXPECT_EQ(predictor.inputs(), SpecTree(x.spec()));
    EXPECT_EQ(predictor.outputs(), SpecTree(expected.spec()));

    std::vector<float> y(602, -1);  // The output lies at an odd address, between two values that must stay.
    EXPECT_EQ(predictor.predict(x.data<float>(), std::span(y).subspan(1, 600)), 0);
    EXPECT_TRUE(all_close(Tensor(y.data() + 1, {200, 3}), expected));
    EXPECT_EQ(y.front(), -1);
    EXPECT_EQ(y.back(), -1);
    EXPECT_EQ(programs_compiled(), before + 1);
  }
}

TEST_P(PredictorTest, KeepsItsWeightsUntilTheyAreUpdated) {
  Sequential model = summing(2);
  model.compile({.optimizer = optimizers::SGD(0.25), .loss = "mse"});
  Predictor predictor(model, {1, 2});
  model.train_on_batch(Tensor({1.0F, 0.0F}, {1, 2}), column({5}));  // The first weight becomes 1 + 0.25 * 2 * 4.
  EXPECT_EQ(predicted(predictor, {10, 1}), 11);
  EXPECT_EQ(predictor.update(), 1);
  EXPECT_EQ(predicted(predictor, {10, 1}), 31);

  for (const float weight : {4.0F, 5.0F, 6.0F, 7.0F}) {
    model.set_weights({ops::full({2, 1}, weight)});
    predictor.update();
  }
  model.set_weights({ops::zeros({2, 1})});
  std::array<float, 1> y{};
  for (int again = 0; again < 3; ++again) {
    EXPECT_EQ(predictor.predict(std::array{10.0F, 1.0F}, y), 5);
    EXPECT_EQ(y[0], 77);
  }
}

TEST_P(PredictorTest, NeverSeesHalfAnUpdate) {
  // Step n leaves n in every weight of both layers, so an output of any other mixture shows.
  constexpr int64_t kWidth = 64;
  constexpr int64_t kVersionsToSee = 200;
  const layers::DenseOptions zeros{.use_bias = false, .kernel_initializer = "zeros"};
  const Tensor x = Input({kWidth});
  Functional model(x, ops::concatenate({layers::Dense(kWidth, zeros)(x), layers::Dense(kWidth, zeros)(x)}, 1));
  const auto step = jit([&](const Tensor& n) {
    for (const Variable& weight : model.weights()) weight.assign(ops::broadcast_to(n, weight.shape()));
  });
  const auto weight_of = [](int64_t version) { return static_cast<float>(version % 1000); };
  Predictor predictor(model, {1, kWidth});

  std::atomic<int64_t> seen = 0;
  int64_t wrong = 0;
  std::thread acting([&] {
    const std::vector<float> ones(kWidth, 1);
    std::vector<float> y(2 * kWidth);
    for (int64_t last = 0; seen < kVersionsToSee;) {
      const int64_t version = predictor.predict(ones, y);
      if (version < last || std::ranges::count(y, kWidth * weight_of(version)) != std::ssize(y)) ++wrong;
      if (std::exchange(last, version) != version) ++seen;
    }
  });
  for (int64_t version = 1; seen < kVersionsToSee; ++version) {
    step(Tensor::scalar(weight_of(version), DType::Float32));
    EXPECT_EQ(predictor.update(), version);
  }
  acting.join();
  EXPECT_EQ(wrong, 0);
}

TEST_P(PredictorTest, TakesSeveralInputsAndOutputsOfAnyType) {
  FunctionModel model([](const TensorTree& x) {
    return TensorTree::list({ops::cast(x[0].leaf() * 2, DType::BFloat16), x[1].leaf() + 1, x[0]});
  });
  Predictor predictor(model, SpecTree::list({TensorSpec{{2}, DType::Float32}, TensorSpec{{1}, DType::Int64}}));
  std::array<float, 2> doubled{};
  std::array<int64_t, 1> next{};
  std::array<float, 2> same{};
  predictor.predict({std::array{1.5F, 4.0F}, std::array<int64_t, 1>{41}}, {doubled, next, same});
  EXPECT_THAT(doubled, ElementsAre(3, 8));
  EXPECT_THAT(next, ElementsAre(42));
  EXPECT_THAT(same, ElementsAre(1.5, 4));
}

TEST_P(PredictorTest, AFloat64ModelTakesDoublesAndMayWriteOverThem) {
  Sequential model({Input({2}, {.dtype = DType::Float64}),
                    layers::Dense(2, {.use_bias = false, .kernel_initializer = "ones", .dtype = "float64"})},
                   {.dtype = "float64"});
  Predictor predictor(model, {1, 2});
  std::array values{1.0, 1e-12};
  predictor.predict(values, values);
  EXPECT_THAT(values, ElementsAre(1 + 1e-12, 1 + 1e-12));
}

TEST_P(PredictorTest, ARecurrentStateIsItsOwnAndOutlastsUpdates) {
  Sequential model{Input({1, 1}, {.batch_size = 1}),
                   layers::SimpleRNN(1, {.activation = "linear", .use_bias = false, .stateful = true})};
  model.set_weights({ops::ones({1, 1}), ops::full({1, 1}, 2)});  // h = x + 2 h
  model.predict_on_batch(ops::ones({1, 1, 1}));
  Predictor predictor(model, {1, 1, 1});
  EXPECT_EQ(predicted(predictor, {1}), 3);
  model.set_weights({ops::ones({1, 1}), ops::full({1, 1}, 10)});
  predictor.update();
  EXPECT_EQ(predicted(predictor, {1}), 31);
  EXPECT_TRUE(has_values(model.predict_on_batch(ops::ones({1, 1, 1})), {11}));
}

TEST_P(PredictorTest, BuildsOutlivesAndMoves) {
  Predictor first = [] {
    ExampleModel unbuilt(1);
    return Predictor(unbuilt, {1, 3});
  }();
  Predictor second = std::move(first);
  EXPECT_EQ(second.update(), 1);
  EXPECT_EQ(predicted(second, {1, 2, 3}), 6);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(throws_with([&] { first.update(); }, {"Predictor", "moved from"}));
}

TEST_P(PredictorTest, GoesOnAfterAFailedCheck) {
  FunctionModel model([](const TensorTree& x) {
    ops::check(x.leaf() > 0, x.leaf(), "{} is not positive");
    return ops::sqrt(x);
  });
  Predictor predictor(model, Shape{1});
  EXPECT_TRUE(throws_with([&] { predicted(predictor, {-4}); }, {"-4", "is not positive"}));
  EXPECT_EQ(predicted(predictor, {4}), 2);
}

TEST(Predictor, RefusesBuffersThatDoNotFit) {
  Sequential model = summing(2);
  Predictor predictor(model, {1, 2});
  std::vector<float> x{1, 2};
  std::vector<float> y{-1};
  std::vector<double> wide(1);
  EXPECT_TRUE(throws_with([&] { predictor.predict(y, y); }, {"input 0", "(1, 2)", "expected 2 values", "got 1"}));
  EXPECT_TRUE(throws_with([&] { predictor.predict(x, x); }, {"output 0", "expected 1 values", "got 2"}));
  EXPECT_TRUE(throws_with([&] { predictor.predict(x, wide); }, {"output 0", "float32", "float64"}));
  EXPECT_TRUE(throws_with([&] { predictor.predict({x, x}, {y}); }, {"expected 1 inputs, got 2"}));
  EXPECT_EQ(y[0], -1);
  static_assert(!std::is_constructible_v<Predictor::Output, const std::vector<float>&>);
  static_assert(!std::is_constructible_v<Predictor::Output, std::vector<float>>);
}

TEST(Predictor, RefusesWhatItCannotCompile) {
  Sequential model = summing(2);
  const auto refuses = [&](const SpecTree& inputs, const PredictorOptions& options, const std::string& cause) {
    return throws_with([&] { const Predictor unused(model, inputs, options); }, {cause});
  };
  const TensorSpec good{{1, 2}, DType::Float32};
  EXPECT_TRUE(refuses(TensorSpec{{1, 3}, DType::Float32}, {}, "(1, 3)"));
  EXPECT_TRUE(refuses(TensorSpec{{kUnknown, 2}, DType::Float32}, {}, "every size"));
  EXPECT_TRUE(refuses(TensorSpec{{1, 2}, DType::Float16}, {}, "float16"));
  EXPECT_TRUE(refuses({}, {}, "at least one input"));
  EXPECT_TRUE(refuses(good, {.threads = 0}, "thread count"));
  model.set_mode(Mode::Eager);
  EXPECT_TRUE(refuses(good, {}, "eager"));

  Predictor predictor(model, good, {.mode = Mode::Graph});
  EXPECT_TRUE(throws_with([&] { jit([&] { predictor.update(); })(); }, {"update()", "between steps"}));
}

TEST(Predictor, RefusesASecondCallerInPlaceOfWaiting) {
  Sequential model = summing(2);
  Predictor predictor(model, {1, 2});
  std::atomic<bool> refused = false;
  const auto call_until_refused = [&] {
    while (!refused) {
      try {
        EXPECT_EQ(predicted(predictor, {1, 2}), 3);
      } catch (const StateError& error) {
        EXPECT_THAT(error.what(), ::testing::HasSubstr("two threads"));
        refused = true;
      }
    }
  };
  std::thread other(call_until_refused);
  call_until_refused();
  other.join();
  EXPECT_EQ(predicted(predictor, {1, 2}), 3);
}

}  // namespace
}  // namespace cornu::testing
