// What docs/embedding.md promises about threads and exceptions. `tools/test --sanitize=thread` runs it too.

#include <cornu/callbacks/lambda_callback.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/trainer/data/dataset.h>
#include <cornu/trainer/predictor.h>

#include "tests/support/classifier.h"
#include "tests/support/support.h"

#include <latch>
#include <thread>

namespace cornu::testing {
namespace {

void on_threads(int count, FunctionRef<void(int)> work) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      work(i);
    });
  }
}

class Contract : public SettingTest {
 protected:
  Batch data = classifier_data();
  TemporaryFolder folder;
};
CORNU_IN_EVERY_SETTING(Contract);

TEST_P(Contract, ManyThreadsPredictOnOneModelFromItsFirstCall) {
  Sequential model = classifier();
  Tensors answers(4);
  on_threads(4, [&](int i) {
    for (int round = 0; round < 3; ++round)
      answers[i] = model.predict(data.x, {.batch_size = 16 << (i % 2), .verbose = 0});
  });
  for (const Tensor& answer : answers) EXPECT_TRUE(all_close(answer, model.predict_on_batch(data.x)));
}

TEST_P(Contract, SeparateModelsTrainAndSaveAtOnce) {
  on_threads(3, [&](int i) {
    Sequential model = classifier();
    EXPECT_TRUE(trains_and_reloads(model, folder.file(std::to_string(i) + ".keras")));
  });
}

TEST_P(Contract, AnotherThreadStopsTrainingOnBackgroundData) {
  Sequential model = classifier();
  std::atomic<int> made = 0;
  const auto count = [&](Batch batch) {
    ++made;
    return batch;
  };
  const Dataset endless =
      Dataset::from_tensors(data.x, data.y).batch(16).repeat().map(count, {.threads = 2}).prefetch();
  const std::jthread stopper([&] {
    while (made < 20) std::this_thread::yield();
    model.interrupt_training = true;
  });
  EXPECT_TRUE(model.fit(endless, {.verbose = 0, .steps_per_epoch = 1'000'000'000}).interrupted);
}

TEST(PredictorContract, OneThreadActsWhileAnotherTrains) {
  const ScopedSetting setting({.backend = "cpu"});
  const Batch data = classifier_data(4);
  Sequential model = classifier();
  Predictor predictor(model, data.x.leaf().shape());
  const std::vector<float> input = data.x.leaf().to_vector();
  std::vector<float> output(8);
  on_threads(2, [&](int i) {
    for (int step = 0; i == 0 && step < 50; ++step) {
      model.train_on_batch(data.x, data.y);
      predictor.update();
    }
    while (i == 1 && predictor.predict(input, output) < 50) std::this_thread::yield();
  });
  EXPECT_TRUE(all_close(Tensor(output, {4, 2}), model.predict_on_batch(data.x)));
}

TEST_P(Contract, AnExceptionOfTheUsersLeavesTheModelUsable) {
  struct Own {};
  enum class Place : uint8_t { Layer, Callback, Source, Nowhere };
  std::atomic<Place> failing = Place::Nowhere;
  const auto pass = [&](Place place, const auto& value) { return failing == place ? throw Own() : value; };

  Sequential model{Input({3}), layers::Dense(1),
                   layers::Lambda([&](const Tensor& x) { return pass(Place::Layer, x); })};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const Tensor x = random_tensor({32, 3}, 1);
  const Dataset source = Dataset::from_tensors(x, x[{Slice{}, 0}])
                             .batch(8)
                             .map([&](const Batch& batch) { return pass(Place::Source, batch); })
                             .prefetch();
  const auto fit = [&] {
    const auto hook = [&](int64_t epoch, const Logs&) { pass(Place::Callback, epoch); };
    return model.fit(source,
                     {.epochs = 3, .verbose = 0, .callbacks = {callbacks::LambdaCallback({.on_epoch_end = hook})}});
  };
  for (const Place place : {Place::Layer, Place::Callback, Place::Source}) {
    failing = place;
    EXPECT_THROW(fit(), Own);
    failing = Place::Nowhere;
    const History history = fit();
    EXPECT_LT(history["loss"].back(), history["loss"].front());
  }
}

}  // namespace
}  // namespace cornu::testing
