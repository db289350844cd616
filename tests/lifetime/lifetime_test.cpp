// Nothing dangles. These tests are meant to run under AddressSanitizer too.

#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/support/support.h"

namespace cornu::testing {
namespace {

using layers::Dense;

static_assert(!std::is_copy_constructible_v<Dense> && !std::is_copy_constructible_v<Sequential>);
static_assert(std::is_nothrow_move_constructible_v<Dense> && std::is_move_constructible_v<Functional>);
static_assert(!std::is_convertible_v<Dense&, Ref<Layer>> && !std::is_convertible_v<const Dense&, Ref<Layer>>);
static_assert(!std::is_convertible_v<Dense&, Sequential::Item> && std::is_convertible_v<Dense, Sequential::Item>);

/// y = w x, from w = 1.
layers::DenseOptions unit_weight() { return {.use_bias = false, .kernel_initializer = "ones"}; }

/// A Dense that adds numbers that it keeps on the heap.
class Offset : public Dense {
 public:
  explicit Offset(float by) : Dense(1, unit_weight()), by_(1, by) {}

 private:
  TensorTree call(const TensorTree& x, const CallOptions& options) override {
    return Dense::call(x, options) + Tensor(by_, {1});
  }
  std::vector<float> by_;
};

class Regressor : public Dense, public Trainer {
 public:
  Regressor() : Dense(1, unit_weight()) {}
};

class Composed : public Model {
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return dense_(x); }
  Ref<Dense> dense_ = add_layer("dense", Dense(1, unit_weight()));
};

class EpochCounter : public Callback {
 public:
  void on_epoch_end(int64_t /*epoch*/, Logs& /*logs*/) override { weights.push_back(layer().get_weights().front()); }
  Tensors weights;
};

Tensor one() { return ops::ones({1, 1}); }

/// With this rate, a step of MSE on x = 1 and y = 0 halves w.
void compile_halving(Trainer& model) { model.compile({.optimizer = optimizers::SGD(0.25), .loss = "mse"}); }
void halve(Trainer& model) { model.fit(one(), ops::zeros({1, 1}), {.verbose = 0}); }
double predicted(Trainer& model) { return model.predict_on_batch(one()).leaf().item(); }

Functional make_functional() {
  const Tensor x = Input({1});
  return {x, Dense(1, unit_weight())(x)};
}

/// Trains a model on the heap, moves it out, frees where it was, and trains on.
template <class M>
void expect_survives_moves(M model) {
  auto first = std::make_unique<M>(std::move(model));
  compile_halving(*first);
  halve(*first);
  EXPECT_EQ(predicted(*first), 0.5);
  M second = std::move(*first);
  first.reset();
  halve(second);
  EXPECT_EQ(predicted(second), 0.25);
  // A new batch size is traced afresh, at the new address.
  second.fit(ops::ones({2, 1}), ops::zeros({2, 1}), {.verbose = 0});
  EXPECT_EQ(predicted(second), 0.125);
}

class Lifetime : public SettingTest {};
CORNU_IN_EVERY_SETTING(Lifetime);

TEST_P(Lifetime, ModelsTrainBeforeAndAfterAMove) {
  expect_survives_moves(Sequential{Input({1}), Dense(1, unit_weight())});
  expect_survives_moves(Sequential{Dense(1, unit_weight())});
  expect_survives_moves(make_functional());
  expect_survives_moves(Regressor());
  expect_survives_moves(Composed());
}

TEST_P(Lifetime, ASubclassKeepsItsTypeInsideModels) {
  register_class<Offset>("test>Offset");
  Sequential stack{Input({1}), Offset(10), make_functional()};
  EXPECT_EQ(predicted(stack), 11);
  EXPECT_TRUE(stack.get_layer(0).as<Offset>());

  const Tensor x = Input({1});
  // Through a reference to its base, the registry still knows what it is.
  Functional graph(x, static_cast<Dense&&>(Offset(20))(x));
  EXPECT_EQ(predicted(graph), 21);
}

TEST_P(Lifetime, AModelCanBeAMember) {
  struct Owner {
    Sequential model{Input({1}), Dense(1, unit_weight())};
  };
  std::vector<Owner> owners(1);
  compile_halving(owners.front().model);
  halve(owners.front().model);
  owners.resize(owners.capacity() + 1);
  halve(owners.front().model);
  owners.back().model = std::move(owners.front().model);
  EXPECT_EQ(predicted(owners.back().model), 0.25);
}

TEST_P(Lifetime, WhatTheUserKeepsOutlivesTheModel) {
  const Ref dense = Dense(1, unit_weight());
  const Ref optimizer = optimizers::SGD(0.25);
  const Ref counter = EpochCounter();
  {
    Sequential model{Input({1}), dense};
    model.compile({.optimizer = optimizer, .loss = "mse"});
    model.fit(one(), ops::zeros({1, 1}), {.epochs = 2, .verbose = 0, .callbacks = {counter, EpochCounter()}});
  }
  EXPECT_TRUE(has_values(dense(one()), {0.25}));
  EXPECT_EQ(optimizer->iterations().item(), 2);
  EXPECT_TRUE(has_values(ops::stack(counter->weights), {0.5, 0.25}));
}

TEST_P(Lifetime, TrainingChangesNoSnapshotOrPrediction) {
  Tensors snapshot;
  Tensors predictions;
  {
    Functional model = make_functional();
    compile_halving(model);
    snapshot = model.get_weights();
    predictions = {model(one()), model.predict_on_batch(one()), model.predict(one(), {.verbose = 0})};
    halve(model);
    EXPECT_EQ(predicted(model), 0.5);
    model.predict(one(), {.verbose = 0});
    // Restoring a snapshot must not make the weights share its memory.
    model.set_weights(snapshot);
    halve(model);
  }
  EXPECT_TRUE(has_values(snapshot.front(), {1}, 0));
  EXPECT_TRUE(has_values(ops::stack(predictions), {1, 1, 1}, 0));
}

TEST_P(Lifetime, AProgramKeepsTheWeightsThatItReads) {
  auto dense = std::make_unique<Dense>(1, unit_weight());
  const Program program(Mode::Graph, one().spec(), [&](const TensorTree& x) { return (*dense)(x); });
  dense.reset();
  EXPECT_TRUE(has_values(program(one()), {1}));
}

TEST(Ownership, SlicingIsAnErrorThatLosesNothing) {
  Offset offset(1);
  EXPECT_TRUE(throws_with([&] { Sequential{static_cast<Dense&&>(offset)}; }, {"Offset", "sliced"}));
  EXPECT_TRUE(has_values(offset(one()), {2}));
}

TEST(Ownership, UseAfterAMoveIsAnError) {
  Dense dense(1);
  const Sequential model{std::move(dense)};
  // NOLINTNEXTLINE(bugprone-use-after-move)
  EXPECT_TRUE(throws_with([&] { dense(one()); }, {"moved from", "Ref"}));
  EXPECT_TRUE(throws_with([] { Ref<Dense>()->units(); }, {"empty Ref"}));
}

TEST(Ownership, LayersEndWithTheirLastOwner) {
  std::weak_ptr<Layer> watched;
  {
    const Ref dense = Dense(1, {.activity_regularizer = "l2"});
    watched = dense.shared();
    const Tensor x = Input({1});
    Sequential model{Input({1}), Functional(x, dense(dense(x)))};
    compile_halving(model);
    halve(model);
  }
  EXPECT_TRUE(watched.expired());
}

}  // namespace
}  // namespace cornu::testing
