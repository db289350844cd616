#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/metrics/auc.h>
#include <cornu/trainer/metrics/f_score.h>
#include <cornu/trainer/metrics/iou.h>
#include <cornu/trainer/metrics/r2_score.h>

#include "tests/support/support.h"
#include "tests/trainer/recorded.h"

#include <cmath>

namespace cornu::testing {
namespace {

class MetricCatalogue : public SettingTest {};
CORNU_IN_EVERY_SETTING(MetricCatalogue);

TEST_P(MetricCatalogue, GivesKerasResultsAgainAfterAReset) {
  const Tensor row_weights = recorded_array("weights");
  for (const Config& row : keras_records("metrics").items()) {
    SCOPED_TRACE(row["python"].as_string());
    const auto metric = read_config<Ref<Metric>>(row["saved"]);
    EXPECT_EQ(comparable(write_config(metric)), comparable(row["saved"])) << to_string(write_config(metric));
    EXPECT_NE(metric->direction(), Metric::Direction::Unknown);
    EXPECT_EQ(ops::sum(metric->result()).item(), 0);
    const auto both = jit([&](const Tensor& y, const Tensor& p) {
      metric->update_state(y, p);
      const Tensor first = metric->result();
      metric->update_state(y, p, row_weights);
      return ops::stack({first, metric->result()});
    });
    for (int pass = 0; pass < 2; ++pass) {
      EXPECT_TRUE(all_close(both(recorded_input(row, 0), recorded_input(row, 1)), recorded_values(row["results"])));
      metric->reset_state();
    }
  }
}

TEST_P(MetricCatalogue, HoldsAtTheEdges) {
  // Of the 2 x 3 pairs of a positive and a negative, 5 are in order and 1 is tied. NaN counts as 0.
  metrics::AUC auc;
  jit([&](const Tensor& p) { auc.update_state(Tensor({1, 1, 0, 0, 0}, {5}), p); })(
      Tensor({7.0F, 0.5F, 0.5F, -3.0F, NAN}, {5}));
  EXPECT_TRUE(has_values(auc.result(), {5.5 / 6}));

  // The variance is a trillionth of the squared mean.
  metrics::R2Score r2;
  const Tensor far({1e6F - 1, 1e6F + 1}, {2, 1});
  jit([&](const Tensor& p) { r2.update_state(far, p); })(far + 0.5);
  EXPECT_TRUE(has_values(r2.result(), {0.75}));

  metrics::MeanIoU iou(2);
  jit([&](const Tensor& p) { iou.update_state(Tensor({0, 1, 1, 255, -1}, {5}), p); })(Tensor({0, 1, 0, 1, 9}, {5}));
  EXPECT_TRUE(has_values(iou.result(), {0.5}));
}

TEST(MetricCatalogueErrors, NameTheirCause) {
  EXPECT_TRUE(throws_with([] { metrics::Recall({.thresholds = {0.5, 2}}); }, {"Recall", "thresholds", "from 0 to 1"}));
  EXPECT_TRUE(throws_with([] { metrics::PrecisionAtRecall(1.5); }, {"PrecisionAtRecall", "recall", "1.5"}));
  EXPECT_TRUE(throws_with([] { metrics::AUC({.num_thresholds = 1}); }, {"AUC", "2 or more"}));
  EXPECT_TRUE(throws_with([] { metrics::AUC({.num_labels = 3}); }, {"multi_label"}));
  EXPECT_TRUE(throws_with([] { metrics::F1Score({.average = "mean"}); }, {"F1Score", "average", "macro"}));
  EXPECT_TRUE(throws_with([] { metrics::IoU(3, {3}); }, {"IoU", "target_class_ids", "0 to 2"}));
  EXPECT_TRUE(throws_with([] { metrics::MeanIoU(int64_t{1} << 40); }, {"MeanIoU", "num_classes"}));
  EXPECT_TRUE(
      throws_with([] { metrics::MeanIoU(3).update_state(ops::ones({2}), ops::ones({2, 3})); }, {"sparse_y_pred"}));
  metrics::F1Score score;
  score.update_state(ops::ones({2, 3}), ops::ones({2, 3}));
  EXPECT_TRUE(throws_with([&] { score.update_state(ops::ones({2, 4}), ops::ones({2, 4})); }, {"columns has changed"}));
}

}  // namespace
}  // namespace cornu::testing
