// Models that are made here, saved and loaded.

#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/layers/rnn/lstm.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/adam.h>

#include "tests/trainer/saving/helpers.h"

#include <cmath>
#include <limits>
#include <thread>

namespace cornu::testing {
namespace {

using layers::Dense;

Ref<Model> reloaded(const Layer& model) { return load_model(model_to_bytes(model)); }

void expect_same_model(Model& copy, Model& model, const TensorTree& x) {
  EXPECT_EQ(to_string(copy.get_config()), to_string(model.get_config()));
  EXPECT_TRUE(same_values(copy.weights(), model.get_weights()));
  const Tensors expected = model(x).flatten();
  const Tensors actual = copy(x).flatten();
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(same_bits(actual[i], expected[i]));
}

class Resuming : public SettingTest {};
CORNU_IN_EVERY_SETTING(Resuming);

TEST_P(Resuming, GivesTheBitsOfNotStopping) {
  const auto fresh = [] {
    set_random_seed(5);
    Ref<Model> model = Sequential{Input({4}), Dense(6), layers::BatchNormalization(), layers::Dropout(0.3), Dense(2)};
    model->compile({.optimizer = optimizers::Adam(0.02), .loss = "mse"});
    return model;
  };
  const Tensor x = random_tensor({22, 4}, 1);
  const Tensor y = random_tensor({22, 2}, 2);
  const Ref<Model> whole = fresh();
  whole->fit(x, y, {.batch_size = 8, .epochs = 4, .verbose = 0});

  const TemporaryFolder folder;
  const Ref<Model> half = fresh();
  half->fit(x, y, {.batch_size = 8, .epochs = 2, .verbose = 0});
  half->save(folder.file("half.keras"));
  for (const int64_t initial_epoch : {0, 2}) {
    set_random_seed(99);
    const Ref<Model> resumed = load_model(folder.file("half.keras"));
    resumed->fit(x, y, {.batch_size = 8, .epochs = initial_epoch + 2, .verbose = 0, .initial_epoch = initial_epoch});
    EXPECT_TRUE(same_values(resumed->variables(), values_of(whole->variables())));
    EXPECT_TRUE(same_values(resumed->optimizer()->variables(), values_of(whole->optimizer()->variables())));
  }
}

TEST(RoundTrip, KeepsAGraphWithSharingOpsAndConstants) {
  const Tensor a = Input({4}, {.name = "a"});
  const Tensor b = Input({4}, {.name = "b"});
  const Ref shared = Dense(4);
  const Ref<Model> nested = small_model();
  const Tensor mixed = Tensor(shared(shared(a))) * Tensor({1.F, 2.F, 3.F, 4.F}, {4}) - 0.5;
  const Tensor picked = ops::where(Tensor({true, false, true, true}, {4}), mixed, b);
  Functional model({{"a", a}, {"b", b}},
                   {{"y", nested(picked)}, {"x", nested(b)}, {"op", ops::clip(mixed, 0, INFINITY)[{Slice{}, 0}]}});
  expect_same_model(*reloaded(model), model, {{"a", small_x()}, {"b", random_tensor({8, 4}, 3)}});
}

// With no named argument here, Keras would put the mask's ops in the graph and give the layers another order.
// tools/keras_check opens such models in Keras.
TEST(RoundTrip, MarksEachCallThatAMaskReaches) {
  const Tensor inner = Input({3, 2});
  const std::vector<std::pair<Ref<Layer>, Config>> readers{
      {layers::LSTM(3), Config::dict({{"training", {}}})},
      {Sequential{layers::LSTM(3)}, Config::dict({{"training", {}}})},
      {Functional(inner, layers::LSTM(3)(inner)), Config::dict({{"mask", Config::list({Config()})}})}};
  const auto last_arguments = [](const Functional& model) {
    return model.get_config()["layers"].items().back()["inbound_nodes"].items().front()["kwargs"];
  };
  for (const auto& [reader, arguments] : readers) {
    const Tensor x = Input({3, 2});
    EXPECT_EQ(last_arguments(Functional(x, reader(x))), Config::dict());
    Functional model(x, reader(layers::Masking()(x)));
    EXPECT_EQ(last_arguments(model), arguments);
    expect_same_model(*reloaded(model), model, Tensor({1.F, 2.F, 0.F, 0.F, 0.F, 0.F}, {1, 3, 2}));
  }
}

TEST(RoundTrip, KeepsALayerThatIsUsedTwiceAsOne) {
  const Ref twice = Dense(4);
  const Ref inner = Sequential{Input({4}), twice};
  Sequential model{Input({4}), inner, twice, twice};
  const Ref<Model> copy = reloaded(model);
  EXPECT_EQ(copy->weights().size(), 2);
  expect_same_model(*copy, model, small_x());
}

TEST(RoundTrip, BuildsAModelWithoutAnInputForItsOwnTypes) {
  Sequential model{layers::Embedding(5, 3), Dense(2, {.dtype = "float64"})};
  const Tensor ids({1, 4, 0, 2}, {2, 2});
  model(ids);
  const Ref<Model> copy = reloaded(model);
  EXPECT_EQ(copy->build_inputs(), model.build_inputs());
  expect_same_model(*copy, model, ids);
}

TEST(RoundTrip, WarnsOfAModelThatIsNotBuilt) {
  const CapturedLog log;
  const Sequential model{Dense(2)};
  const Ref<Model> copy = reloaded(model);
  EXPECT_EQ(log.warnings.size(), 1);
  EXPECT_FALSE(copy->built());
  (*copy)(small_x());
  EXPECT_GT(ops::max(ops::abs(copy->weights()[0])).item(), 0);
  EXPECT_TRUE(throws_with([&] { weights_to_bytes(model); }, {"not built"}));
}

TEST(RoundTrip, KeepsWhatIsFrozen) {
  const Ref<Model> base = small_model();
  base->set_trainable(false);
  base->get_layer("second")->set_trainable(true);
  const Tensor x = Input({4});
  const Ref head = Dense(2);
  const Functional model(x, head(base(x)));
  head->weights()[1].set_trainable(false);

  const Ref<Model> copy = reloaded(model);
  std::vector<bool> flags;
  for (const Variable& weight : copy->weights()) flags.push_back(weight.trainable());
  EXPECT_EQ(flags, (std::vector<bool>{false, false, true, true, true, false}));
  EXPECT_FALSE(copy->get_layer(base->name())->trainable());
}

TEST(RoundTrip, WritesTheLiveModel) {
  const Ref<Model> model = load_model(sample("stack.keras"));
  model.as<Sequential>()->add(Dense(7, {.name = "added"}));
  model->optimizer()->set_learning_rate(0.25);
  const Ref<Model> copy = reloaded(*model);
  EXPECT_EQ(copy->get_layer(-1)->name(), "added");
  EXPECT_EQ(copy->optimizer()->get_config()["learning_rate"], Config(0.25));
  EXPECT_NO_THROW(copy->train_on_batch(small_x(), ops::zeros({8, 7})));
}

TEST(RoundTrip, KeepsCompileSettingsUnlessToldNotTo) {
  const Ref<Model> model = trained_small_model();
  const Ref<Model> copy = reloaded(*model);
  EXPECT_EQ(copy->get_compile_config(), model->get_compile_config());
  EXPECT_TRUE(same_values(copy->optimizer()->variables(), values_of(model->optimizer()->variables())));
  EXPECT_FALSE(load_model(model_to_bytes(*model), {.compile = false})->compiled());
  EXPECT_FALSE(load_model(model_to_bytes(*model, {.compile = false}))->compiled());
}

TEST(RoundTrip, KeepsTheOptimizerOfANestedModel) {
  const Ref<Model> inner = trained_small_model();
  const Ref<Model> copy = reloaded(Sequential{Input({4}), inner})->get_layer(0).as<Model>();
  EXPECT_TRUE(same_values(copy->optimizer()->variables(), values_of(inner->optimizer()->variables())));
}

TEST(RoundTrip, WritesSlotsWithoutBuildingTheOptimizer) {
  const Ref<Model> model = small_model();
  model->compile({.optimizer = "adam", .loss = "mse"});
  EXPECT_EQ(reloaded(*model)->optimizer()->variables().size(), 2 + (2 * 4));
  EXPECT_FALSE(model->optimizer()->built());
}

TEST(RoundTrip, KeepsMetadata) {
  const Ref<Model> model = small_model();
  model->metadata = Config::dict({{"text", "caf\u00e9 \"NaN\" \\ null\n"},
                                  {"numbers", Config::list({1, 1.0, 0.1, 1e-300, -INFINITY, Config(), NAN,
                                                            std::numeric_limits<int64_t>::min()})}});
  EXPECT_EQ(to_string(reloaded(*model)->metadata), to_string(model->metadata));
}

TEST(RoundTrip, TakesAVeryLongGraph) {
  const Tensor x = Input({1});
  Tensor y = x;
  for (int i = 0; i < 2000; ++i) y = y + 1;
  const Ref<Model> copy = reloaded(Functional(x, y));
  EXPECT_TRUE(has_values((*copy)(ops::zeros({1, 1})), {2000}));
}

TEST(RoundTrip, WorksOnSeveralThreadsAtOnce) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([model = small_model()] {
      for (int round = 0; round < 5; ++round)
        EXPECT_TRUE(same_values(reloaded(*model)->weights(), model->get_weights()));
    });
  }
}

TEST(Weights, GoThroughFilesAndMemory) {
  const TemporaryFolder folder;
  const Ref<Model> model = trained_small_model();
  model->save_weights(folder.file("a.weights.h5"));
  model->save(folder.file("a.keras"));
  const std::vector<std::function<void(Model&)>> loaders{
      [&](Model& into) { into.load_weights(folder.file("a.weights.h5")); },
      [&](Model& into) { into.load_weights(folder.file("a.keras")); },
      [&](Model& into) { load_weights(into, weights_to_bytes(*model)); },
      [&](Model& into) { load_weights(into, model_to_bytes(*model)); }};
  for (const auto& load : loaders) {
    const Ref<Model> other = small_model();
    other->compile({.optimizer = "adam", .loss = "mse"});
    other->predict_on_batch(small_x());
    load(*other);
    EXPECT_TRUE(same_bits(other->predict_on_batch(small_x()), model->predict_on_batch(small_x())));
    EXPECT_TRUE(same_values(other->optimizer()->variables(), values_of(model->optimizer()->variables())));
  }
}

TEST(Weights, FromBeforeTheFirstStepResetTheOptimizer) {
  const Ref<Model> model = small_model();
  model->compile({.optimizer = "adam", .loss = "mse"});
  const std::vector<std::byte> start = weights_to_bytes(*model);
  model->train_on_batch(small_x(), small_y());
  const Tensors after_one_step = model->get_weights();
  load_weights(*model, start);
  model->train_on_batch(small_x(), small_y());
  EXPECT_TRUE(same_values(model->weights(), after_one_step));
}

TEST(Weights, ThatTheModelHasNoPlaceForGiveAWarning) {
  const CapturedLog log;
  Sequential shorter{Input({4}), Dense(3)};
  load_weights(shorter, weights_to_bytes(*small_model()));
  ASSERT_EQ(log.warnings.size(), 1);
  EXPECT_NE(log.warnings[0].find("layers/dense_1/vars/0"), std::string::npos);
}

TEST(Clone, HasTheConfigButNewWeights) {
  const Ref<Model> model = trained_small_model();
  const Ref<Model> clone = clone_model(*model);
  EXPECT_EQ(clone->get_config(), model->get_config());
  EXPECT_FALSE(clone->compiled());
  EXPECT_FALSE(same_bits(clone->weights()[0], model->weights()[0]));
  EXPECT_GT(ops::max(ops::abs(clone->weights()[0])).item(), 0);
  EXPECT_TRUE(has_values(clone->weights()[1], {0, 0, 0}));
}

// The archive was written once and stays as it is: files that users have must go on loading.
TEST(Extras, OfVersionOneLoad) {
  const Ref<Model> model = load_model(sample("extras_version_1.keras"));
  EXPECT_EQ(model->metadata, Config::dict({{"classes", Config::list({"cat", "dog"})}}));
  EXPECT_EQ(model->shuffle_state(), (ShuffleState{.seed = 7, .first_pass = 1, .next_pass = 3}));
  EXPECT_TRUE(has_values(model->get_layer(1)->own_seed_states().at(0), {11, 5}));
  EXPECT_EQ(model->trainable_weights().size(), 1);
  EXPECT_EQ(model->build_inputs(), SpecTree(TensorSpec{{kUnknown, 4}, DType::Float32}));
}

}  // namespace
}  // namespace cornu::testing
