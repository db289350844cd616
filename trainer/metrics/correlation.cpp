#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/losses/similarity.h>
#include <cornu/trainer/metrics/correlation.h>

namespace cornu::metrics {
namespace {

const Registration kCorrelationMetrics([] {
  register_builtin<CosineSimilarity>("keras.metrics", "CosineSimilarity");
  register_builtin<PearsonCorrelation>("keras.metrics", "PearsonCorrelation");
  register_builtin<ConcordanceCorrelation>("keras.metrics", "ConcordanceCorrelation");
});

Tensor covariance(const Tensor& x, const Tensor& y, int64_t axis) {
  return ops::mean((x - ops::mean(x, axis, true)) * (y - ops::mean(y, axis, true)), axis);
}

}  // namespace

Tensor pearson_correlation(const Tensor& y_true, const Tensor& y_pred, int64_t axis) {
  const auto [x, y] = losses::elementwise_pair(y_true, y_pred);
  return covariance(x, y, axis) / (ops::std(x, axis) * ops::std(y, axis));
}

Tensor concordance_correlation(const Tensor& y_true, const Tensor& y_pred, int64_t axis) {
  const auto [x, y] = losses::elementwise_pair(y_true, y_pred);
  const Tensor spread = ops::var(x, axis) + ops::var(y, axis) + ops::square(ops::mean(x - y, axis));
  return 2.0 * covariance(x, y, axis) / (spread + losses::kEpsilon);
}

CosineSimilarity::CosineSimilarity(const Options& options)
    : MeanMetricWrapper("CosineSimilarity", options, Direction::Up,
                        [options](const Tensor& y_true, const Tensor& y_pred) {
                          return -losses::cosine_similarity(y_true, y_pred, options.axis);
                        }) {
  omit_from_config("axis", Options().axis);
}

PearsonCorrelation::PearsonCorrelation(const Options& options)
    : MeanMetricWrapper("PearsonCorrelation", options, Direction::Up,
                        [options](const Tensor& y_true, const Tensor& y_pred) {
                          return pearson_correlation(y_true, y_pred, options.axis);
                        }) {}

ConcordanceCorrelation::ConcordanceCorrelation(const Options& options)
    : MeanMetricWrapper("ConcordanceCorrelation", options, Direction::Up,
                        [options](const Tensor& y_true, const Tensor& y_pred) {
                          return concordance_correlation(y_true, y_pred, options.axis);
                        }) {}

}  // namespace cornu::metrics
