#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/layers/regularizers.h>
#include <cornu/layers/reshaping/flatten.h>

#include "tests/support/support.h"

#include <thread>

namespace cornu::testing {
namespace {

using layers::Dense;

class CallCount : public Metric {
 public:
  void update_state(const Tensor& /*y_true*/, const Tensor& /*y_pred*/, const Tensor& /*weight*/) override {
    count_.assign_add(1.0);
  }
  Tensor result() const override { return count_; }

 private:
  Variable count_ = add_variable("count");
};

/// A layer with one of everything.
class Block : public Layer {
 public:
  using Layer::Layer;

  Variable steps = add_weight("steps", {}, {.initializer = "zeros", .trainable = false});
  Variable gain = add_weight("gain", {1}, {.initializer = "ones"});
  Ref<Dense> first = add_layer("first", Dense(2, {.kernel_initializer = "ones", .name = "first"}));
  Ref<layers::Dropout> dropout = add_layer(layers::Dropout(0.5));
  Ref<Dense> again = add_layer("again", first);
  Ref<CallCount> calls = add_metric(CallCount());

 protected:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return dropout(first(x)) * gain; }
};

/// A layer whose build and call are given as functions, with the protected members opened to them.
class Scripted : public Layer {
 public:
  using Call = std::function<TensorTree(Scripted&, const TensorTree&, const CallOptions&)>;
  using Build = std::function<void(Scripted&, const Shape&)>;
  using Layer::add_layer;
  using Layer::add_loss;
  using Layer::add_weight;

  explicit Scripted(Call call, Build build = nullptr) : call_(std::move(call)), build_(std::move(build)) {}
  std::vector<std::string_view> call_parameters() const override { return {"inputs", "state", "causal"}; }

 protected:
  void build(const SpecTree& inputs) override {
    if (build_) build_(*this, inputs.leaf().shape);
  }
  TensorTree call(const TensorTree& x, const CallOptions& options) override { return call_(*this, x, options); }

 private:
  Call call_;
  Build build_;
};

Scripted penalizing() {
  return Scripted([](Scripted& self, const TensorTree& x, const CallOptions&) {
    self.add_loss(ops::sum(x));
    return x;
  });
}

std::vector<std::string> names_of(const Variables& variables) {
  std::vector<std::string> names;
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

using Names = std::vector<std::string>;

TEST(Layer, IsNamedAfterItsClass) {
  reset_unique_names();
  const Ref a = Dense(1);
  const Ref named = Dense(1, {.name = "head"});
  const Ref b = Dense(1);
  EXPECT_EQ(b->name(), "dense_1");
  EXPECT_EQ(a->name(), "dense");
  EXPECT_EQ(named->describe(), "Dense \"head\"");
  EXPECT_EQ(Block().name(), "block");
}

TEST(Layer, TracksWhatItMakesInKerasOrder) {
  Block block({.name = "b"});
  EXPECT_TRUE(throws_with([&] { block.count_params(); }, {"Block \"b\" is not built"}));
  block.build_for({kUnknown, 3});
  EXPECT_EQ(names_of(block.weights()), Names({"b/gain", "b/steps", "b/first/kernel", "b/first/bias"}));
  EXPECT_EQ(names_of(block.trainable_variables()), Names({"b/gain", "b/first/kernel", "b/first/bias"}));
  EXPECT_EQ(names_of(block.non_trainable_variables()), Names({"b/steps", "seed_generator_state"}));
  EXPECT_EQ(names_of(block.metrics_variables()), Names({"count"}));
  EXPECT_EQ(block.count_params(), 10);
  EXPECT_EQ(block.children()[0].attribute, "first");
  EXPECT_EQ(block.build_inputs().leaf().shape, Shape({kUnknown, 3}));
}

TEST(Layer, FreezingReachesSublayersAndMovesNothing) {
  Block block({.trainable = false});
  block.build_for({1, 3});
  EXPECT_TRUE(block.trainable_variables().empty());
  const Variables frozen = block.weights();
  block.set_trainable(true);
  EXPECT_EQ(block.weights(), frozen);
  EXPECT_EQ(block.trainable_weights().size(), 3);
  block.first->set_trainable(false);
  EXPECT_EQ(block.trainable_weights(), Variables{block.gain});
}

TEST(Layer, SetsAllWeightsOrNone) {
  Dense dense(2, {.name = "d"});
  dense.build_for({1, 1});
  const Tensors before = dense.get_weights();
  EXPECT_TRUE(throws_with([&] { dense.set_weights({ops::ones({1, 2}), ops::ones({3})}); }, {"d/bias", "(2,)", "(3,)"}));
  EXPECT_TRUE(throws_with([&] { dense.set_weights({ops::ones({1, 2})}); }, {"expected 2 weights, got 1"}));
  EXPECT_TRUE(same_bits(dense.kernel(), before[0]));
}

TEST(Layer, FailedBuildLeavesNothing) {
  const Ref inner = Dense(2);
  Scripted layer([&](Scripted&, const TensorTree& x, const CallOptions&) { return ops::reshape(inner(x), {2}); },
                 [&](Scripted& self, const Shape& shape) {
                   self.add_weight("w", {1});
                   self.add_layer("inner", inner);
                   if (shape[-1] == 5) throw std::runtime_error("five");
                 });
  EXPECT_THROW(layer(ops::ones({1, 5})), std::runtime_error);
  EXPECT_THROW(layer.build_for({3, 4}), ArgumentError);
  EXPECT_FALSE(layer.built() || inner->built());
  EXPECT_TRUE(layer.weights().empty() && layer.children().empty() && inner->weights().empty());
  layer(ops::ones({1, 3}));
  EXPECT_EQ(layer.count_params(), 1 + (3 * 2) + 2);
}

TEST(Layer, InnerLayersInheritTraining) {
  std::vector<int> seen;
  Scripted inner([&](Scripted&, const TensorTree& x, const CallOptions& options) {
    seen.push_back(options.training ? 1 : 0);
    return x;
  });
  Scripted outer(
      [&](Scripted&, const TensorTree& x, const CallOptions&) { return inner(inner(x), {.training = false}); });
  outer(Tensor(1.0), {.training = true});
  outer(Tensor(1.0));
  EXPECT_EQ(seen, std::vector<int>({1, 0, 0, 0}));
}

TEST(Layer, CastsFloatsAndKeepsTheirMasks) {
  const Tensor mask({true, false}, {1, 2});
  const Tensor x = ops::ones({1, 2, 1}, DType::Float64).with_mask(mask);
  const Tensor y = Dense(1)(x);
  EXPECT_EQ(y.dtype(), DType::Float32);
  EXPECT_TRUE(same_bits(y.mask(), mask));
  EXPECT_EQ(Dense(1, {.dtype = "float64"})(y).leaf().dtype(), DType::Float64);
}

TEST(Layer, WarnsOnceOfAMaskThatItDrops) {
  const CapturedLog log;
  layers::Flatten flatten;
  flatten(ops::ones({1, 2}));
  EXPECT_TRUE(log.warnings.empty());
  for (int i = 0; i < 2; ++i) flatten(ops::ones({1, 2}), {.mask = ops::ones({1}, DType::Bool)});
  EXPECT_EQ(log.warnings.size(), 1);
}

TEST(Layer, TakesOnlyItsOwnCallArguments) {
  Scripted layer([](Scripted&, const TensorTree& x, const CallOptions& options) {
    return options.setting("causal") == true ? x + options.tensor("state") : x.leaf();
  });
  const Tensor one = ops::ones({1});
  EXPECT_TRUE(has_values(layer(one, {.tensors = {{"state", one}}, .settings = Config::dict({{"causal", true}})}), {2}));
  EXPECT_TRUE(has_values(layer(one), {1}));
  EXPECT_TRUE(
      throws_with([&] { layer(one, {.tensors = {{"sate", one}}}); }, {"no argument \"sate\"", "state, causal"}));
}

TEST(Layer, ErrorsSayWhereTheyArose) {
  Block block({.name = "outer"});
  block(ops::ones({1, 3}));
  EXPECT_TRUE(throws_with([&] { block(ops::ones({32, 64})); },
                          {"Dense \"first\": expected the last axis of its input to be 3, got shape (32, 64)\n"
                           "  called from Block \"outer\""}));
}

TEST(Layer, RefusesStateThatItCouldNotTrack) {
  Dense stray(1);
  Scripted caller([&](Scripted&, const TensorTree& x, const CallOptions&) { return stray(x); });
  EXPECT_TRUE(throws_with([&] { caller(ops::ones({1, 1})); }, {"without holding it", "add_layer"}));
  Scripted late(
      [](Scripted& self, const TensorTree&, const CallOptions&) { return self.add_weight("w", {1}).value(); });
  EXPECT_TRUE(throws_with([&] { late(Tensor(1.0)); }, {"add_weight can't be used in `call`"}));
  const Ref loop = penalizing();
  EXPECT_TRUE(throws_with([&] { loop->add_layer(loop); }, {"can't hold itself"}));
}

TEST(Layer, LossesAreThoseOfTheLastCallAndThePenalties) {
  Dense dense(1, {.use_bias = false,
                  .kernel_initializer = "ones",
                  .kernel_regularizer = regularizers::L2(0.5),
                  .activity_regularizer = regularizers::L1(0.1)});
  Scripted other = penalizing();
  for (int i = 0; i < 2; ++i) other(dense(ops::ones({4, 3})));
  // Four outputs of 3, by sample; three weights of 1.
  EXPECT_TRUE(has_values(ops::stack(dense.losses()), {0.3, 1.5}));
  EXPECT_TRUE(has_values(ops::stack(other.losses()), {12}));
  dense.set_trainable(false);
  EXPECT_EQ(dense.losses().size(), 1);
}

TEST(Layer, ThreadsShareOneBuildAndKeepTheirOwnLosses) {
  const Ref inner = penalizing();
  const Ref dense = Dense(1);
  Scripted layer([&](Scripted&, const TensorTree& x, const CallOptions&) { return dense(inner(x)); });
  layer.add_layer(inner);
  layer.add_layer(dense);
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < 20; ++i) {
        layer(ops::full({1, 1}, t));
        EXPECT_TRUE(has_values(ops::stack(inner->losses()), {static_cast<double>(t)}));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(layer.weights().size(), 2);
}

TEST(Layer, UninitializedWeightsAskFirst) {
  const UninitializedWeights scope([](const std::string& path, const TensorSpec& spec) {
    if (spec.shape.numel() > 6) throw FileError(path + " is too large");
  });
  Dense small(2);
  small.build_for({1, 3});
  EXPECT_TRUE(has_values(small.kernel(), std::vector<double>(6, 0)));
  EXPECT_TRUE(
      throws_with([] { Dense(1 << 30, {.name = "big"}).build_for({1, 1 << 30}); }, {"big/kernel is too large"}));
}

TEST(Layer, SymbolicCallsNeedAnOwner) {
  const Tensor x = Input({3});
  Dense named(1);
  EXPECT_TRUE(throws_with([&] { named(x); }, {"no Ref owns it", "Ref layer = Dense("}));
  EXPECT_TRUE(throws_with([&] { Block()(x); }, {"make<Block>", "register_class<Block>"}));
  EXPECT_TRUE(throws_with([&] { Dense(1)(x.with_mask(Input({}))); }, {"with_mask", ".mask = "}));
  const Ref block = Block();
  EXPECT_EQ(block(x).leaf().shape(), Shape({kUnknown, 2}));
  EXPECT_TRUE(block->first->built());
}

TEST(Layer, OneThatReadsValuesCanDeclareItsShapes) {
  class HostSide : public Layer {
    TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x * ops::sum(x).item(); }
    SpecTree compute_output_spec(const SpecTree& inputs) const override { return inputs; }
  };
  EXPECT_EQ(make<HostSide>()(Input({3})).leaf().shape(), Shape({kUnknown, 3}));
}

TEST(Metric, ResetsThoseThatItHolds) {
  class Pair : public CallCount {
   public:
    Ref<CallCount> inner = add_metric(CallCount());
  };
  reset_unique_names();
  Pair pair;
  pair.inner->update_state({}, {}, {});
  EXPECT_EQ(pair.variables().size(), 2);
  EXPECT_EQ(pair.named_results().front().first, "pair");
  EXPECT_EQ(pair.inner->result().item(), 1);
  pair.reset_state();
  EXPECT_EQ(pair.inner->result().item(), 0);
}

class TracedLayer : public SettingTest {};
CORNU_IN_EVERY_SETTING(TracedLayer);

TEST_P(TracedLayer, BuildsOutsideTheTrace) {
  Block block;
  EXPECT_TRUE(has_values(jit([&](const Tensor& x) { return block(x); })(ops::ones({1, 3})), {3, 3}));
  EXPECT_TRUE(has_values(block.first->kernel(), std::vector<double>(6, 1)));
}

TEST_P(TracedLayer, NoProgramHidesAChangeOfTrainable) {
  Dense dense(1);
  dense.build_for({1, 1});
  const auto count = jit([&](const Tensor& x) { return x * dense.trainable_variables().size() + dense.trainable(); });
  EXPECT_TRUE(has_values(count(ops::ones({1})), {3}));
  dense.set_trainable(false);
  EXPECT_TRUE(has_values(count(ops::ones({1})), {0}));
}

TEST_P(TracedLayer, NoLossOutlivesItsTrace) {
  Scripted layer = penalizing();
  const auto step = jit([&](const Tensor& x) {
    layer(x);
    return layer.losses();
  });
  EXPECT_TRUE(has_values(ops::stack(step(ops::ones({3}))), {3}));
  const size_t left = GetParam().mode == Mode::Eager ? 1 : 0;
  EXPECT_EQ(layer.losses().size(), left);
  EXPECT_EQ(jit([&](const Tensor&) { return layer.losses(); })(1.0).size(), left);
}

}  // namespace
}  // namespace cornu::testing
