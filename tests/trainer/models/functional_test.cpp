#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/initializers.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/layer_graph.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/support/support.h"

namespace cornu::testing {
namespace {

/// Multiplies an input of one feature.
layers::Dense times(double factor, std::string name = {}) {
  return layers::Dense(
      1, {.use_bias = false, .kernel_initializer = initializers::Constant(factor), .name = std::move(name)});
}

Tensor column(std::initializer_list<float> values) { return {values, {std::ssize(values), 1}}; }

/// Masks the zeros of its input.
class MaskZeros : public Layer {
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x; }
  TensorTree compute_mask(const TensorTree& x, const TensorTree& /*mask*/) override { return ops::not_equal(x, 0.0); }
};

/// Adds 100 in training, its `shift` times `count` if given, and shows its mask as 10 or 0.
class Probe : public Layer {
 public:
  Probe() { set_supports_masking(true); }
  std::vector<std::string_view> call_parameters() const override { return {"inputs", "shift", "count"}; }

 private:
  TensorTree call(const TensorTree& x, const CallOptions& options) override {
    Tensor y = x + (options.training ? 100 : 0);
    if (!options.tensor("shift").is_none()) y = y + options.tensor("shift") * options.setting("count").as_int();
    return options.mask.is_none() ? y : y + 10 * ops::cast(options.mask, DType::Float32);
  }
};

std::vector<std::string> operation_names(const Functional& model) {
  std::vector<std::string> names;
  for (const auto& entry : model.graph().operations()) names.push_back(entry.layer ? entry.layer->name() : "op");
  return names;
}

TEST(Functional, OrdersItsLayersAsKerasDoes) {
  const Tensor a = Input({1}, {.name = "a"});
  const Tensor b = Input({1}, {.name = "b"});
  const Ref shared = times(1, "shared");
  const Tensor left = shared(shared(a));
  const Tensor right = times(1, "right")(shared(b));
  const Functional model({Input({1}, {.name = "unused"}), a, b},
                         {{"second", times(1, "y")(times(1, "deep")(times(1, "deeper")(b)))},
                          {"first", times(1, "z")(left + right)},
                          {"third", times(1, "short")(a)}});
  // As Keras 3.15 lists this model's operations.
  EXPECT_EQ(operation_names(model), std::vector<std::string>({"a", "shared", "b", "right", "deeper", "op", "deep",
                                                              "unused", "z", "y", "short"}));
  EXPECT_EQ(model.graph().operations()[1].nodes.size(), 3);
  EXPECT_EQ(model.weights().size(), 7);
  EXPECT_EQ(model.output_names(), std::vector<std::string>({"first", "second", "third"}));
  EXPECT_NE(model.summary_text().find("shared, right"), std::string::npos) << model.summary_text();
}

TEST(Functional, BindsInputsByNameAndFitsThem) {
  const Tensor z = Input({1}, {.name = "z"});
  const Tensor a = Input({}, {.dtype = DType::Int32, .name = "a"});
  Functional listed({z, a}, z * 10 + ops::expand_dims(a, 1));
  // z gains an axis; a loses one, and its fraction.
  const TensorTree given{{"a", column({2.5F})}, {"z", Tensor({1.F}, {1})}};
  EXPECT_TRUE(has_values(listed(given), {12}));
  EXPECT_TRUE(has_values(listed({given["z"], given["a"]}), {12}));

  Functional keyed({{"p", z}, {"q", a}}, {{"sum", listed.outputs()}, {"copy", z}});
  EXPECT_EQ(listed.input_names(), std::vector<std::string>({"z", "a"}));
  EXPECT_EQ(keyed.input_names(), std::vector<std::string>({"p", "q"}));
  const TensorTree outputs = keyed({{"q", given["a"]}, {"p", given["z"]}});
  EXPECT_TRUE(has_values(outputs["sum"], {12}));
  EXPECT_TRUE(has_values(outputs["copy"], {1}));

  EXPECT_TRUE(throws_with([&] { listed(column({1})); }, {"expected a list of 2 inputs"}));
  EXPECT_TRUE(throws_with([&] { listed({{"a", column({1})}, {"b", column({1})}}); }, {"named (z, a)", "(a, b)"}));
  EXPECT_TRUE(throws_with([&] { keyed({column({1}), column({1})}); }, {"keys (p, q)"}));
  EXPECT_TRUE(throws_with([&] { listed({ops::ones({1, 2}), column({1})}); }, {"\"z\"", "(None, 1)", "(1, 2)"}));
}

TEST(Functional, RefusesGraphsThatCannotRun) {
  const Tensor x = Input({1}, {.name = "x"});
  const Tensor other = Input({1}, {.name = "other"});
  const std::vector<std::pair<std::function<void()>, std::vector<std::string>>> cases = {
      {[&] { Functional(x, x + other); }, {"disconnected", "\"other\"", "(x)"}},
      {[&] { Functional(x, times(1, "twin")(times(1, "twin")(x))); }, {"two of its layers are named \"twin\""}},
      {[&] { Functional({x, x}, x + 1); }, {"twice"}},
      {[&] { Functional(column({1}), x); }, {"inputs must be symbolic"}},
      {[&] { Functional(x, column({1})); }, {"outputs must be symbolic"}},
      {[&] { Functional(x, {}); }, {"at least one output"}},
      {[&] { Functional(x, times(1, "once")(x)).output_of("once", 1); }, {"no call 1"}},
  };
  for (const auto& [action, parts] : cases) EXPECT_TRUE(throws_with(action, parts));
}

TEST(Functional, CanBeCutInTheMiddle) {
  const Tensor x = Input({1});
  const Functional whole(x, times(5)(times(3, "middle")(x)));
  EXPECT_TRUE(has_values(Functional(x, whole.output_of("middle"))(column({1})), {3}));
  Functional top(whole.output_of("middle"), whole.outputs());
  EXPECT_TRUE(has_values(top(column({1})), {5}));
  EXPECT_EQ(top.weights().size(), 1);
}

TEST(Functional, HandlesThousandsOfLayers) {
  constexpr size_t kDepth = 2000;
  const ScopedSetting scope({"reference", Mode::Eager});
  const Tensor x = Input({1});
  Tensor y = x;
  // Each step is used twice, so a walk that revisits nodes would never end.
  for (size_t i = 0; i < kDepth; ++i) y = layers::Activation("linear")(y) * 0.5 + y * 0.5;
  Functional model(x, y);
  EXPECT_EQ(model.layers().size(), kDepth + 1);
  EXPECT_TRUE(has_values(model(column({3})), {3}));
}

TEST(Functional, IsFreedWithoutDeepRecursion) {
  // The tensors outlive the model, and so are the last owners of a chain too long for the stack.
  constexpr size_t kDepth = 20000;
  const Tensor x = Input({1});
  Tensor y = x;
  for (size_t i = 0; i < kDepth; ++i) y = -y;
  EXPECT_EQ(Functional(x, y).graph().nodes().size(), kDepth + 1);
}

class FunctionalInEachMode : public SettingTest {
 protected:
  static Tensor run(Functional& model, const TensorTree& x, Training training = {}) {
    return jit([&](const TensorTree& inputs) { return model(inputs, {.training = training}); })(x);
  }
};
CORNU_IN_EVERY_SETTING(FunctionalInEachMode);

TEST_P(FunctionalInEachMode, RunsNestedModelsOpsAndSlices) {
  const Tensor p = Input({1});
  const Tensor q = Input({1});
  const Ref inner = Functional({p, q}, {times(2)(p), Sequential{times(3)}(q)});
  const Tensor x = Input({kUnknown});
  const TensorTree once = inner({x[{Slice{}, -1, kNewAxis}], ops::sum(x, 1, true)});
  const TensorTree twice = inner(once);
  Functional model(x, ops::concatenate({twice[0], twice[1] - column({1})}, 1));
  EXPECT_EQ(model.outputs().leaf().shape(), Shape({kUnknown, 2}));
  EXPECT_EQ(model.weights().size(), 2);
  EXPECT_TRUE(has_values(run(model, Tensor({1.F, 2.F}, {1, 2})), {8, 26}));
  EXPECT_TRUE(has_values(run(model, Tensor({1.F, 2.F, 3.F}, {1, 3})), {12, 53}));
}

TEST_P(FunctionalInEachMode, NamesItsOutputsByKeyOrElseByLayer) {
  const Tensor x = Input({1});
  // The layers' names, the keys and the positions all sort differently.
  const Tensor once = times(1, "z")(x);
  const Tensor thrice = times(3, "a")(x);
  const auto check = [&](const TensorTree& outputs, const std::string& first, const std::string& second) {
    Functional model(x, outputs);
    model.compile({.loss = {{second, "mae"}, {first, "mse"}},
                   .loss_weights = {{second, 10}, {first, 0.5}},
                   .metrics = {{second, {"mse"}}}});
    const std::vector<std::string> announced = model.metrics_names();
    const Logs logs = model.test_on_batch(column({2}), {{first, column({0})}, {second, column({1})}});
    EXPECT_EQ(logs.names(), announced);
    EXPECT_EQ(logs["loss"], 52);
    EXPECT_EQ(logs[first + "_loss"], 4);
    EXPECT_EQ(logs[second + "_loss"], 5);
    EXPECT_EQ(logs[second + "_mse"], 25);
  };
  check({once, thrice}, "z", "a");
  check({{"grade", once}, {"price", thrice}}, "grade", "price");
  check({{"a", once}, {"z", thrice}}, "a", "z");
}

TEST_P(FunctionalInEachMode, CarriesMasks) {
  const Tensor x = Input({1});
  const Tensor masked = make<MaskZeros>()(x);
  ASSERT_TRUE(masked.mask().is_symbolic());
  Functional riding(x, make<Probe>()(times(2)(masked)));
  const Tensor y = run(riding, column({0, 1}));
  EXPECT_TRUE(has_values(y, {0, 12}));
  EXPECT_TRUE(has_values(y.mask(), {0, 1}));

  Functional given(x, make<Probe>()(x, {.mask = ~masked.mask()}));
  EXPECT_TRUE(has_values(run(given, column({0, 1})), {10, 1}));
  Functional from_outside(x, make<Probe>()(x));
  EXPECT_TRUE(has_values(run(from_outside, column({0, 1}).with_mask(Tensor({true, false}, {2, 1}))), {10, 1}));
}

TEST_P(FunctionalInEachMode, RecordsCallArguments) {
  const Tensor x = Input({1});
  Functional model(
      x, make<Probe>()(
             x, {.training = true, .tensors = {{"shift", times(2)(x)}}, .settings = Config::dict({{"count", 3}})}));
  EXPECT_TRUE(has_values(run(model, column({1})), {107}));
  EXPECT_TRUE(has_values(run(model, column({1}), false), {7}));
}

}  // namespace
}  // namespace cornu::testing
