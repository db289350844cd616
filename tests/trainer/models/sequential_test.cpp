#include <cornu/core/jit.h>
#include <cornu/core/ops/creation.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/pooling/pooling.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/layers/reshaping/flatten.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/support/support.h"

namespace cornu::testing {
namespace {

/// Each of its outputs is the sum of its inputs.
layers::Dense summing(int64_t units, std::string name = {}) {
  return layers::Dense(units, {.kernel_initializer = "ones", .name = std::move(name)});
}

TEST(Sequential, SummarisesItsLayers) {
  reset_unique_names();
  Sequential model{Input({28, 28, 1}), layers::Conv2D(32, 3), layers::MaxPooling2D(),
                   layers::Flatten(),  layers::Dropout(0.5),  layers::Dense(10)};
  model.get_layer(0)->set_trainable(false);
  const CapturedLog log;
  model.summary();
  EXPECT_EQ(log.text, R"(Model: "sequential"
-----------------------------------------------------------
Layer (type)                   Output Shape         Param #
-----------------------------------------------------------
conv2d (Conv2D)                (None, 26, 26, 32)       320
max_pooling2d (MaxPooling2D)   (None, 13, 13, 32)         0
flatten (Flatten)              (None, 5408)               0
dropout (Dropout)              (None, 5408)               0
dense (Dense)                  (None, 10)            54,090
-----------------------------------------------------------
Total params: 54,410 (212.54 KB)
Trainable params: 54,090 (211.29 KB)
Non-trainable params: 320 (1.25 KB)
)");
}

TEST(Sequential, WithoutAnInputBuildsOnFirstUse) {
  Sequential model{summing(2), summing(1)};
  EXPECT_NE(model.summary_text().find("unbuilt"), std::string::npos);
  EXPECT_TRUE(throws_with([&] { model.outputs(); }, {"not built"}));
  EXPECT_TRUE(has_values(model(ops::ones({1, 3})), {6}));
  model.add(summing(2));
  EXPECT_TRUE(has_values(model(ops::ones({2, 3})), {6, 6, 6, 6}));
}

TEST(Sequential, AFirstUseThatFailsBuildsNoLayer) {
  Sequential model{summing(2), layers::Conv1D(1, 1)};
  EXPECT_TRUE(throws_with([&] { model(ops::ones({1, 3})); }, {"Conv1D", "layer 2 of 2"}));
  EXPECT_TRUE(model.weights().empty());
  EXPECT_EQ(model(ops::ones({1, 4, 5})).leaf().shape(), Shape({1, 4, 1}));
}

TEST(Sequential, RefusesWhatDoesNotFitAndStaysAsItWas) {
  Sequential model({Input({3}, {.name = "x"}), summing(2, "only")}, {.name = "m"});
  const std::vector<std::pair<std::function<void()>, std::vector<std::string>>> cases = {
      {[&] { model.add(layers::Conv2D(1, 1)); }, {"Conv2D", "(None, 2)", "added to Sequential \"m\" as layer 2"}},
      {[&] { model.add(summing(1, "only")); }, {"already has a layer named \"only\""}},
      {[&] { model.add(Input({3})); }, {"must come first"}},
      {[&] { model.add(ops::ones({3})); }, {"another tensor"}},
      {[&] { model.get_layer("none"); }, {"no layer \"none\"", "only"}},
      {[&] { model.get_layer(-2); }, {"none at index -2"}},
      {[&] { model(ops::ones({5, 4})); }, {"\"x\": expected shape (None, 3), got shape (5, 4)", "Sequential \"m\""}},
      {[&] { model({{"y", ops::ones({5, 3})}}); }, {"expected one tensor"}},
      {[] { Sequential().pop(); }, {"no layer to pop"}},
      {[] { Sequential()(ops::ones({1})); }, {"no layers"}},
  };
  for (const auto& [action, parts] : cases) EXPECT_TRUE(throws_with(action, parts));
  EXPECT_EQ(model.layers().size(), 1);
  EXPECT_TRUE(has_values(model({{"x", ops::ones({1, 3}, DType::UInt8)}}), {3, 3}));
}

TEST(Sequential, NestedErrorsNameEachModel) {
  Sequential model({layers::Dropout(0.1), Sequential({summing(1, "head")}, {.name = "top"})}, {.name = "all"});
  model.build_for({kUnknown, 3});
  EXPECT_TRUE(throws_with([&] { model(ops::ones({2, 4})); },
                          {"Dense \"head\": expected the last axis of its input to be 3, got shape (2, 4)\n"
                           "  called from Sequential \"top\", layer 1 of 1\n"
                           "  called from Sequential \"all\", layer 2 of 2"}));
}

TEST(Sequential, MayUseALayerTwice) {
  const Ref shared = summing(2);
  Sequential model{Input({2}), shared, shared};
  EXPECT_TRUE(has_values(model(ops::ones({1, 2})), {4, 4}));
  model.pop();
  EXPECT_EQ(model.weights(), shared->weights());
  model.pop();
  EXPECT_TRUE(model.weights().empty());
}

TEST(Sequential, LendsItsTensorsToOtherModels) {
  const Sequential model{Input({3}), summing(2, "hidden"), summing(1)};
  Functional features(model.inputs(), model.output_of("hidden"));
  EXPECT_TRUE(has_values(features(ops::ones({1, 3})), {3, 3}));
}

class SequentialInEachMode : public SettingTest {};
CORNU_IN_EVERY_SETTING(SequentialInEachMode);

TEST_P(SequentialInEachMode, PredictsWithItsPresentLayers) {
  Sequential model{Input({3}), summing(2)};
  const Tensor x = ops::ones({1, 3});
  EXPECT_TRUE(has_values(model.predict_on_batch(x), {3, 3}));
  model.add(summing(1));
  EXPECT_TRUE(has_values(model.predict_on_batch(x), {6}));
  model.pop();
  EXPECT_TRUE(has_values(model.predict_on_batch(x), {3, 3}));
}

}  // namespace
}  // namespace cornu::testing
