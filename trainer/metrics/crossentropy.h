#pragma once
// The cross-entropies as metrics.

#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/metrics/reduction.h>

namespace cornu::metrics {

struct BinaryCrossentropyOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("binary_crossentropy"), CORNU_CROSSENTROPY_FIELDS_)
};

/// The mean of `losses::binary_crossentropy`.
class BinaryCrossentropy : public MeanMetricWrapper {
 public:
  using Options = BinaryCrossentropyOptions;
  explicit BinaryCrossentropy(const Options& options = {});
};

struct CategoricalCrossentropyOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("categorical_crossentropy"), CORNU_CROSSENTROPY_FIELDS_, (int64_t, axis, -1))
};

/// The mean of `losses::categorical_crossentropy`.
class CategoricalCrossentropy : public MeanMetricWrapper {
 public:
  using Options = CategoricalCrossentropyOptions;
  explicit CategoricalCrossentropy(const Options& options = {});
};

struct SparseCategoricalCrossentropyOptions {
  CORNU_OPTIONS(CORNU_METRIC_FIELDS_("sparse_categorical_crossentropy"), (bool, from_logits, false),
                (std::optional<int64_t>, ignore_class, {}), (int64_t, axis, -1))
};

/// The mean of `losses::sparse_categorical_crossentropy`.
class SparseCategoricalCrossentropy : public MeanMetricWrapper {
 public:
  using Options = SparseCategoricalCrossentropyOptions;
  explicit SparseCategoricalCrossentropy(const Options& options = {});
};

}  // namespace cornu::metrics
