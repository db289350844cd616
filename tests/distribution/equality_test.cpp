// Several ranks give the results of one process.

#include "tests/distribution/ranks.h"

#include <gmock/gmock.h>

namespace cornu::testing {
namespace {

using Equality = Ranks;

// Batches of 10 are uneven for 3 and 4 ranks, and the last has one row.
TEST_F(Equality, WeightsHistoryAucAndPredictions) {
  const Tensor x = features(41);
  const Tensor y = random_tensor({41, 1}, 2, 0, 2, DType::Int32);
  for (const Mode mode : {Mode::Jit, Mode::Graph}) {
    expect_as_alone([&] {
      Sequential model{Input({6}), layers::Dense(8, {.activation = "tanh", .kernel_regularizer = "l2"}),
                       layers::Dropout(0.25), layers::Dense(1, {.activation = "sigmoid"})};
      model.compile({.optimizer = optimizers::Adam({.learning_rate = 0.01, .global_clipnorm = 0.5}),
                     .loss = "binary_crossentropy",
                     .metrics = {metrics::AUC(), "accuracy"}});
      model.set_mode(mode);
      model.fit(x, y,
                {.batch_size = 10,
                 .epochs = 3,
                 .verbose = 0,
                 .validation_data = {x, y},
                 .sample_weight = random_tensor({41}, 3, 0, 2)});
      Tensors results = outcome(model);
      append(results, model.evaluate(x, y, {.batch_size = 13, .verbose = 0}));
      results.push_back(model.predict(x, {.batch_size = 13, .verbose = 0}));
      return results;
    });
  }
}

TEST_F(Equality, ConvolutionsAndSynchronizedNormalization) {
  expect_as_alone([] {
    Sequential model{Input({8, 8, 2}),
                     layers::RandomFlip(),
                     layers::Conv2D(8, 3, {.padding = "same", .use_bias = false}),
                     layers::BatchNormalization({.synchronized = true}),
                     layers::ReLU(),
                     layers::MaxPooling2D(),
                     layers::Flatten(),
                     layers::Dense(3, {.activation = "softmax"})};
    model.compile({.optimizer = optimizers::SGD(0.05), .loss = "sparse_categorical_crossentropy"});
    model.fit(random_tensor({18, 8, 8, 2}, 1), labels(18), {.batch_size = 9, .epochs = 2, .verbose = 0});
    return outcome(model);
  });
}

TEST_F(Equality, MaskedSequences) {
  expect_as_alone([] {
    Sequential model{Input({5}, {.dtype = DType::Int32}), layers::Embedding(4, 6, {.mask_zero = true}),
                     layers::LSTM(4, {.dropout = 0.2, .return_sequences = true}),
                     layers::GRU(3, {.return_sequences = true}), layers::Dense(2)};
    model.compile({.optimizer = optimizers::SGD(0.1), .loss = "mse", .metrics = {"mae"}});
    model.fit(random_tensor({22, 5}, 1, 0, 4, DType::Int32), random_tensor({22, 5, 2}, 2),
              {.batch_size = 11, .epochs = 2, .verbose = 0});
    return outcome(model);
  });
}

TEST_F(Equality, Attention) {
  expect_as_alone([] {
    const Tensor tokens = Input({5, 4});
    const Tensor mixed = layers::MultiHeadAttention(2, 3, {.dropout = 0.1})(tokens, tokens);
    Functional model(tokens, layers::Dense(2)(layers::LayerNormalization()(mixed + tokens)));
    model.compile({.optimizer = optimizers::SGD(0.01), .loss = losses::MeanSquaredError({.reduction = "sum"})});
    model.fit(random_tensor({14, 5, 4}, 1), random_tensor({14, 5, 2}, 2), {.batch_size = 7, .verbose = 0});
    return outcome(model);
  });
}

TEST_F(Equality, ACustomLoopEvenIfItMixesSamples) {
  expect_as_alone([] {
    Sequential model{Input({6}), layers::Dense(4)};
    optimizers::SGD optimizer(0.1);
    const auto step = jit([&](const Tensor& x, const Tensor& temperature) {
      const auto contrast = [&] {
        const Tensor z = model(x + random::normal(x.shape(), 0, 0.1));
        return -ops::mean(ops::diagonal(ops::log_softmax(ops::matmul(z, ops::transpose(z)) / temperature)));
      };
      const auto [loss, gradients] = value_and_grad(contrast, model.trainable_variables());
      optimizer.apply(gradients, model.trainable_variables());
      return Tensors{loss, ops::argmax(model(x), -1), ops::max(x, 0)};
    });
    Tensors results;
    for (const int64_t rows : {9, 9, 1}) std::ranges::copy(step(features(rows), 0.5), std::back_inserter(results));
    std::ranges::copy(model.get_weights(), std::back_inserter(results));
    return results;
  });
}

TEST_F(Equality, ADatasetOfWhichARankReadsOnlyItsShare) {
  std::vector<int64_t> mapped;
  expect_as_alone([&] {
    mapped.push_back(0);
    const auto count = [&](Batch batch) {
      mapped.back() += batch.x.leaf().dim(0);
      return batch;
    };
    Sequential model = classifier();
    const Dataset rows = Dataset::from_tensors(features(25), labels(25));
    model.fit(rows.shuffle().batch(12).map(count, {.by_sample = true}), {.epochs = 2, .verbose = 0});
    Tensors results = outcome(model);
    results.push_back(model.predict(rows.batch(12).prefetch(), {.verbose = 0}));
    return results;
  });
  // One whole batch is read to compare the ranks' data, and a batch with too few rows is read whole.
  EXPECT_EQ(mapped, (std::vector<int64_t>{12 + (2 * ((24 / size()) + 1)), 50}));
}

TEST_F(Equality, AStepThatOverflowsOnOneRankIsSkippedOnAll) {
  expect_as_alone([] {
    Sequential model{Input({1}), layers::Dense(1)};
    model.compile({.optimizer = optimizers::LossScaleOptimizer(optimizers::SGD(0.01)), .loss = "mse"});
    const Tensor x({1.0F, 2.0F, 3.0F, 1e30F, 1.0F, 2.0F, 3.0F, 4.0F}, {8, 1});
    model.fit(x, ops::ones({8, 1}), {.batch_size = 4, .verbose = 0, .shuffle = false});
    return Tensors{model.get_weights()[0], model.optimizer()->iterations()};
  });
}

TEST_F(Equality, UnsynchronizedNormalizationTakesEachShareAlone) {
  constexpr int64_t kRows = 13;
  const Tensor x = random_tensor({kRows, 4, 3}, 1);
  const auto job = [&](bool by_hand) {
    layers::BatchNormalization layer({.momentum = 0.5});
    layer(x);
    const auto normalized = [&](const Tensor& all) -> Tensor {
      if (!by_hand) return layer(all, {.training = true});
      Tensors parts;
      for (Share share{0, size()}; share.rank < size(); ++share.rank) {
        parts.push_back(
            layer(all[Slice{share.first(kRows), share.first(kRows) + share.count(kRows)}], {.training = true}));
      }
      return ops::concatenate(parts);
    };
    const auto step = jit([&](const Tensor& all) {
      const auto loss = [&] { return ops::sum(ops::sin(normalized(all) + all)); };
      Tensors results = value_and_grad(loss, layer.trainable_variables()).gradients;
      const auto steepness = [&] { return ops::sum(ops::square(value_and_grad(loss, Tensors{all}).gradients[0])); };
      results.push_back(value_and_grad(steepness, Tensors{all}).gradients[0]);
      return results;
    });
    return step(x);
  };
  bool by_hand = false;
  expect_as_alone([&] { return job(std::exchange(by_hand, true)); });

  layers::BatchNormalization layer({.momentum = 0});
  jit([&](const Tensor& all) { return layer(all, {.training = true}); })(x);
  EXPECT_TRUE(all_close(layer.get_weights()[2], ops::mean(x, {0, 1})));
}

TEST_F(Equality, LargeGradientsTravelInBucketsDuringTheBackwardPass) {
  const auto wide = [] {
    Sequential model{Input({6}), layers::Dense(520), layers::Dense(520), layers::Dense(520), layers::Dense(3)};
    model.compile({.optimizer = optimizers::SGD(0.01), .loss = "mse"});
    return model;
  };
  const std::string plan = wide().train_program(TensorSpec{{12, 6}}, TensorSpec{{12, 3}})->explain();
  const size_t first = plan.find("start_sum_across_ranks");
  const size_t last = plan.rfind("start_sum_across_ranks");
  EXPECT_LT(plan.find("matmul", first), last) << plan;
  EXPECT_LT(last, plan.find("end_sum_across_ranks")) << plan;
  expect_as_alone([&] {
    Sequential model = wide();
    model.fit(features(24), random_tensor({24, 3}, 2), {.batch_size = 12, .verbose = 0});
    return outcome(model);
  });
}

}  // namespace
}  // namespace cornu::testing
