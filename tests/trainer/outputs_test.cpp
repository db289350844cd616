// Weights, masks, and models with several outputs.

#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/losses/regression.h>
#include <cornu/trainer/metrics/regression.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/trainer/examples.h"

#include <cmath>

namespace cornu::testing {
namespace {

using Names = std::vector<std::string>;

class Binding : public SettingTest {
  CapturedLog log_;
};
CORNU_IN_EVERY_SETTING(Binding);

/// Outputs x and 3x, whose names are not in sorted order.
FunctionModel two_heads() {
  return FunctionModel([](const TensorTree& x) { return TensorTree{x.leaf(), x * 3}; }, {"z", "a"});
}

std::vector<double> numbers(const Logs& logs) {
  std::vector<double> all;
  for (size_t i = 0; i < logs.size(); ++i) all.push_back(logs[i]);
  return all;
}

TEST_P(Binding, AClassMissingFromClassWeightWeighsOne) {
  FunctionModel model;
  model.compile({.loss = [](const Tensor&, const Tensor& y_pred) { return ops::mean(y_pred, -1); }});
  const Tensor x = column({1, 10, 100, 1000});
  const Tensor labels({0, 1, 2, 1}, {4});
  const ClassWeight weights{{0, 2}, {2, 0.5}};
  const double expected = (2 + 10 + 50 + 1000) / 4.0;
  for (const Tensor& y : {labels, column({0, 1, 2, 1}), ops::one_hot(labels, 3)}) {
    const History history = model.fit(x, y, {.batch_size = 3, .validation_data = {x, y}, .class_weight = weights});
    EXPECT_THAT(numbers(history.logs[0]), near({expected, 1111 / 4.0}));
    EXPECT_THAT(model.fit(RowSource(x, y, 3), {.class_weight = weights})["loss"], near({expected}));
    EXPECT_NEAR(model.train_on_batch(x, y, {.class_weight = weights})[0], expected, 1e-4);
  }
  EXPECT_NEAR(model.train_on_batch(x, labels, {.class_weight = {{1, 0}, {7, 3}}})[0], 101 / 4.0, 1e-4);
  EXPECT_NEAR(model.train_on_batch(x, labels, {.class_weight = {{2, 0}}})[0], 1011 / 4.0, 1e-4);
  EXPECT_NEAR(model.train_on_batch(x, labels)[0], 1111 / 4.0, 1e-4);
}

TEST_P(Binding, OnlyWeightedMetricsSeeSampleWeights) {
  FunctionModel model;
  model.compile({.loss = "mae", .metrics = {"mae"}, .weighted_metrics = {"mae", "mse"}});
  const Logs logs = model.evaluate(column({1, 3}), column({0, 0}), {.sample_weight = Tensor({3.0, 1.0}, {2})});
  EXPECT_EQ(logs.names(), (Names{"loss", "mae", "mse", "weighted_mae"}));
  EXPECT_THAT(numbers(logs), near({3, 2, 3, 1.5}));
}

TEST_P(Binding, AMaskReachesTheLossAndTheMetrics) {
  const Tensor x({1.0F, 3.0F, 0.0F, 0.0F, 0.0F, 0.0F}, {2, 3, 1});
  const Tensor mask = ops::not_equal(ops::squeeze(x, -1), 0);
  FunctionModel masking(
      [](const TensorTree& in) { return (in + 1).with_mask(ops::not_equal(ops::squeeze(in, -1), 0)); });
  FunctionModel passing([](const TensorTree& in) { return (in + 1).with_mask(in.leaf().mask()); });
  for (FunctionModel* model : {&masking, &passing}) {
    model->compile({.loss = "mse", .metrics = {"mae"}});
    const Tensor input = model == &passing ? x.with_mask(mask) : x;
    EXPECT_THAT(numbers(model->evaluate(input, ops::zeros({2, 3, 1}))), near({10, 3}));
    EXPECT_THAT(numbers(model->evaluate(input, ops::zeros({2, 3}))), near({10, 3}));
    // The second batch is all masked, and adds a loss of 0.
    EXPECT_THAT(numbers(model->evaluate(input, ops::zeros({2, 3, 1}), {.batch_size = 1})), near({5, 3}));
  }
}

TEST_P(Binding, FlatTargetsPairWithAColumnOfOutputs) {
  FunctionModel model;
  model.compile({.loss = "mse", .metrics = {"mae", "accuracy", metrics::RootMeanSquaredError()}});
  EXPECT_THAT(numbers(model.evaluate(column({0, 1, 1}), Tensor({0, 1, 1}, {3}))), near({0, 0, 1, 0}));
}

TEST_P(Binding, NamesBindByNameAndListsByPosition) {
  const Tensor x = column({2});
  const Tensor for_z = column({0});
  const Tensor for_a = column({1});
  const auto check = [&](FunctionModel model, const CompileOptions& options, const TensorTree& y) {
    model.compile(options);
    const Names before = model.metrics_names();
    const Logs logs = model.evaluate(x, y);
    EXPECT_THAT((std::vector{logs["loss"], logs["z_loss"], logs["a_loss"], logs["z_mae"], logs["a_mse"]}),
                near({52, 4, 5, 2, 25}));
    EXPECT_EQ(before, logs.names());
    EXPECT_EQ(model.metrics_names(), logs.names());
    return logs.names();
  };
  const CompileOptions by_name{.loss = {{"a", "mae"}, {"z", losses::MeanSquaredError()}},
                               .loss_weights = {{"a", 10}, {"z", 0.5}},
                               .metrics = {{"a", "mse"}, {"z", {"mae"}}}};
  const CompileOptions by_position{.loss = {"mse", "mae"}, .loss_weights = {0.5, 10}, .metrics = {{"mae"}, {"mse"}}};
  const TensorTree named{{"a", for_a}, {"z", for_z}};
  EXPECT_EQ(check(two_heads(), by_name, named), (Names{"loss", "z_loss", "a_loss", "a_mse", "z_mae"}));
  check(two_heads(), by_name, {for_z, for_a});
  check(two_heads(), by_position, named);
  check(FunctionModel([](const TensorTree& in) { return TensorTree{{"z", in}, {"a", in * 3}}; }, {"a", "z"}), by_name,
        named);
}

TEST_P(Binding, NestedDictsNameTheirLossesBeforeTheFirstBatch) {
  const auto nested = [](const TensorTree& x) {
    return TensorTree::dict({{"heads", TensorTree::dict({{"a", x}, {"b", x * 2}})}, {"side", x * 3}});
  };
  const auto heads = PerOutput<Loss>::dict({{"a", "mse"}, {"b", "mae"}});
  for (const Names& declared : {Names{"heads/a", "heads/b", "side"}, Names{}}) {
    FunctionModel model(nested, declared);
    model.compile({.loss = PerOutput<Loss>::dict({{"heads", heads}, {"side", "mse"}})});
    const Names before = model.metrics_names();
    EXPECT_EQ(before, (Names{"loss", "heads/a_loss", "heads/b_loss", "side_loss"}));
    EXPECT_EQ(model.evaluate(column({1}), nested(column({0}))).names(), before);
  }
}

TEST_P(Binding, SampleWeightsServeAllOutputsOrOneEach) {
  FunctionModel model = two_heads();
  model.compile({.loss = "mae"});
  const Tensor one = column({1});
  const TensorTree y{one * 0, one * 0};
  EXPECT_THAT(numbers(model.evaluate(one, y, {.sample_weight = one * 2})), near({8, 2, 6}));
  EXPECT_THAT(numbers(model.evaluate(one, y, {.sample_weight = {{"a", one * 2}}})), near({7, 1, 6}));
}

TEST_P(Binding, AnOutputWithoutALossNeedsNoTarget) {
  FunctionModel model = two_heads();
  model.compile({.loss = {{}, "mae"}, .metrics = {{"a", {"mse"}}}});
  EXPECT_THAT(numbers(model.evaluate(column({1}), column({0}))), near({3, 9}));
  EXPECT_THAT(numbers(model.evaluate(column({1}), {{"a", column({1})}})), near({2, 4}));
}

TEST_P(Binding, OutputsWithoutNamesGetKeysOfTheirOwn) {
  FunctionModel model([](const TensorTree& x) { return TensorTree{x.leaf(), x * 3}; });
  model.compile({.loss = "mae", .metrics = {{"mse", "mae"}, {"mse", "mae"}}});
  const Logs logs = model.evaluate(column({1}), {column({0}), column({0})});
  EXPECT_EQ(logs.names(), (Names{"loss", "mse", "mae", "mae_loss", "mae_loss_1", "mae_1", "mse_1"}));
  EXPECT_THAT(numbers(logs), near({4, 1, 1, 1, 3, 3, 9}));
}

TEST_P(Binding, CrossEntropyIsComputedFromTheLogits) {
  // Clipped probabilities could give no more than 16.2.
  FunctionModel softmax([](const TensorTree& x) { return ops::softmax(x); });
  const Tensor logits({0.0F, 100.0F}, {1, 2});
  softmax.compile({.loss = "sparse_categorical_crossentropy"});
  EXPECT_NEAR(softmax.evaluate(logits, Tensor({0}, {1}))[0], 100, 1e-3);
  softmax.compile({.loss = losses::CategoricalCrossentropy({.dtype = DType::Float64})});
  EXPECT_NEAR(softmax.evaluate(logits, Tensor({1, 0}, {1, 2}))[0], 100, 1e-3);
  FunctionModel sigmoid([](const TensorTree& x) { return ops::sigmoid(x); });
  sigmoid.compile({.loss = "binary_crossentropy"});
  EXPECT_NEAR(sigmoid.evaluate(column({100}), Tensor({0}, {1}))[0], 100, 1e-3);
  EXPECT_NEAR(sigmoid.evaluate(ops::full({1, 2, 1}, 100), ops::zeros({1, 2}))[0], 100, 1e-3);
}

TEST_P(Binding, AccuracyAndCrossentropyAreChosenFromTheShapes) {
  FunctionModel model;
  model.compile({.loss = "crossentropy", .metrics = {"acc"}});
  const Tensor p({0.25F, 0.75F, 0.25F, 0.75F}, {2, 2});
  const std::vector expected{-std::log(0.25 * 0.75) / 2, 0.5};
  EXPECT_THAT(numbers(model.evaluate(p, Tensor({0, 1}, {2}))), near(expected));
  EXPECT_THAT(numbers(model.evaluate(p, column({0, 1}))), near(expected));
  EXPECT_THAT(numbers(model.evaluate(p, ops::eye(2))), near(expected));
  EXPECT_THAT(numbers(model.evaluate(column({0.75, 0.75}), column({0, 1}))), near(expected));
}

TEST_P(Binding, NoCachedProgramHidesAChangeOfTrainableOrOfTheRate) {
  ExampleModel model(1);
  model.compile({.optimizer = optimizers::SGD(0.25, {.momentum = 1e-9}), .loss = "mse"});
  const Ref spy = BatchSpy();
  std::vector<double> weights;
  spy->after = [&](Trainer& trainer, int64_t batch, const Logs&) {
    weights.push_back(model.kernel().value().item());
    trainer.as_layer().set_trainable(batch != 0);
    if (batch == 2) trainer.optimizer()->set_learning_rate(0.125);
  };
  model.fit(ops::ones({4, 1}), ops::zeros({4, 1}), {.batch_size = 1, .callbacks = {spy}});
  EXPECT_THAT(weights, near({0.5, 0.5, 0.25, 0.1875}));
}

TEST_P(Binding, ALayerThatIsThawedLaterGetsItsSlots) {
  struct Pair : Layer, Trainer {
    TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return first(x) + second(x); }
    Ref<layers::Dense> first = add_layer(layers::Dense(1, all_ones()));
    Ref<layers::Dense> second = add_layer(layers::Dense(1, all_ones()));
  };
  Pair model;
  model.first->set_trainable(false);
  model.compile({.optimizer = optimizers::SGD(0.125, {.momentum = 0.5}), .loss = "mse"});
  model.train_on_batch(column({1}), column({0}));
  model.first->set_trainable(true);
  model.train_on_batch(column({1}), column({0}));
  EXPECT_TRUE(has_values(model.first->kernel(), {1 - 0.375}));
  EXPECT_TRUE(has_values(model.second->kernel(), {0.5 - 0.25 - 0.375}));
}

}  // namespace
}  // namespace cornu::testing
