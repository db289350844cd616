#pragma once
// Metrics of how alike each sample's targets and predictions are, from -1 to 1.

#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

/// The covariance along `axis` over the product of both deviations; NaN if either is constant.
Tensor pearson_correlation(const Tensor& y_true, const Tensor& y_pred, int64_t axis = -1);
/// Twice the covariance over the sum of both variances and the squared distance of the means.
Tensor concordance_correlation(const Tensor& y_true, const Tensor& y_pred, int64_t axis = -1);

struct CosineSimilarityOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("cosine_similarity"), (int64_t, axis, -1))
};

/// The mean cosine of the angle between targets and predictions along `axis`.
class CosineSimilarity : public MeanMetricWrapper {
 public:
  using Options = CosineSimilarityOptions;
  explicit CosineSimilarity(const Options& options = {});
};

struct PearsonCorrelationOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("pearson_correlation"), (int64_t, axis, -1))
};

/// The mean of `pearson_correlation`.
class PearsonCorrelation : public MeanMetricWrapper {
 public:
  using Options = PearsonCorrelationOptions;
  explicit PearsonCorrelation(const Options& options = {});
};

struct ConcordanceCorrelationOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("concordance_correlation"), (int64_t, axis, -1))
};

/// The mean of `concordance_correlation`.
class ConcordanceCorrelation : public MeanMetricWrapper {
 public:
  using Options = ConcordanceCorrelationOptions;
  explicit ConcordanceCorrelation(const Options& options = {});
};

}  // namespace cornu::metrics
