#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/metrics/accuracy.h>
#include <cornu/trainer/metrics/crossentropy.h>
#include <cornu/trainer/metrics/regression.h>

#include "tests/support/support.h"
#include "tests/trainer/samples.h"

namespace cornu::testing {
namespace {

using namespace metrics;

class Metrics : public SettingTest, public Samples {};
CORNU_IN_EVERY_SETTING(Metrics);

TEST_P(Metrics, GiveKerasFigures) {
  struct Case {
    Ref<Metric> metric;
    Tensor y_true;
    Tensor y_pred;
    /// After a batch without weights, and after a second one with them.
    std::vector<double> expected;
  };
  const std::vector<Case> cases{
      {"mse", one_hot, logits, {1.875, 2.25}},
      {"mae", one_hot, logits, {0.9166667, 0.9444444}},
      {RootMeanSquaredError(), one_hot, logits, {1.369306, 1.5}},
      {Accuracy(), one_hot, logits, {0.3333333, 0.4444444}},
      {BinaryAccuracy({.threshold = 0.25}), one_hot, probabilities, {0.8333334, 0.7777778}},
      {"categorical_accuracy", one_hot, probabilities, {0.5, 0.3333333}},
      {"sparse_categorical_accuracy", labels, probabilities, {0.5, 0.3333333}},
      {BinaryCrossentropy({.label_smoothing = 0.1}), one_hot, probabilities, {0.5299278, 0.6058238}},
      {CategoricalCrossentropy({.from_logits = true}), one_hot, logits, {0.283937, 0.2981455}},
      {SparseCategoricalCrossentropy({.ignore_class = 0}), labels, probabilities, {0.6019864, 0.9029796}},
  };
  for (const Case& c : cases) {
    const Config config = write_config(c.metric);
    SCOPED_TRACE(to_string(config));
    for (const Ref<Metric>& metric : {c.metric, read_config<Ref<Metric>>(config)}) {
      const auto both = jit([&](const Tensor& y, const Tensor& p) {
        metric->update_state(y, p);
        const Tensor first = metric->result();
        metric->update_state(y, p, weights);
        return ops::stack({first, metric->result()});
      });
      EXPECT_TRUE(has_values(both(c.y_true, c.y_pred), c.expected));
      EXPECT_EQ(metric->direction(),
                metric->name().ends_with("accuracy") ? Metric::Direction::Up : Metric::Direction::Down);
      metric->reset_state();
      EXPECT_EQ(metric->result().item(), 0);
    }
  }
}

TEST_P(Metrics, MeanAndSumWeighSamples) {
  Mean mean;
  Sum sum;
  jit([&](const Tensor& values) {
    mean.update_state(values, weights);
    sum.update_state(values, weights);
    mean.update_state(3, 1.5);
    sum.update_state(values);
  })(Tensor({1.0F, 3.0F, 5.0F, 7.0F}, {2, 2}));
  EXPECT_TRUE(has_values(mean.result(), {((2 * 0.5) + (6 * 2) + (3 * 1.5)) / 4}));
  EXPECT_TRUE(has_values(sum.result(), {(4 * 0.5) + (12 * 2) + 16}));
}

TEST_P(Metrics, SingleSamplesStillCountAfterAHundredMillion) {
  Mean mean({.dtype = DType::Float64});
  mean.update_state(1.0, 100'000'000);
  const auto step = jit([&](const Tensor& value) { mean.update_state(value); });
  for (int i = 0; i < 10; ++i) step(Tensor({3.0F}, {1}));
  EXPECT_DOUBLE_EQ(mean.result().item(), (1e8 + 30) / (1e8 + 10));
}

TEST_P(Metrics, AWrappedFunctionSeesTheMask) {
  MeanMetricWrapper metric([](const Tensor& y_true, const Tensor& y_pred) { return y_pred > y_true; });
  jit([&](const Tensor& p) { metric.update_state(one_hot, p); })(logits.with_mask(logits >= 0));
  EXPECT_TRUE(has_values(metric.result(), {0.5}));
}

TEST(MetricConfig, IsKerasOwn) {
  EXPECT_EQ(BinaryAccuracy({.threshold = 0.6}).get_config(),
            Config::dict({{"name", "binary_accuracy"}, {"dtype", "float32"}, {"threshold", 0.6}}));
  EXPECT_EQ(SparseCategoricalCrossentropy().get_config(), Config::dict({{"name", "sparse_categorical_crossentropy"},
                                                                        {"dtype", "float32"},
                                                                        {"from_logits", false},
                                                                        {"ignore_class", {}},
                                                                        {"axis", -1}}));
  EXPECT_EQ(Mean().get_config(), Config::dict({{"name", "mean"}, {"dtype", "float32"}}));
}

}  // namespace
}  // namespace cornu::testing
