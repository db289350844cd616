#pragma once
// Cross-entropies. Predictions are probabilities unless `from_logits`; after softmax or sigmoid, their logits are used.

#include <cornu/trainer/losses/loss.h>

namespace cornu::losses {

/// Against targets from 0 to 1, averaged over `axis`. Smoothing moves the targets towards 0.5.
Tensor binary_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits = false,
                           double label_smoothing = 0, int64_t axis = -1);
/// Against distributions along `axis`. Smoothing moves them towards the even one.
Tensor categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits = false,
                                double label_smoothing = 0, int64_t axis = -1);
/// Against class numbers. One out of range is an error, unless it is `ignore_class` or the mask on `y_pred` hides it.
/// With `ignore_class`, the result carries a mask of the other places.
Tensor sparse_categorical_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool from_logits = false,
                                       std::optional<int64_t> ignore_class = std::nullopt, int64_t axis = -1);

/// The fields `from_logits` and `label_smoothing`, for CORNU_OPTIONS.
#define CORNU_CROSSENTROPY_FIELDS \
  (bool, from_logits, false), (double, label_smoothing, 0.0, ::cornu::rules::kUnitInterval)

struct BinaryCrossentropyOptions {
  CORNU_OPTIONS(CORNU_CROSSENTROPY_FIELDS, (int64_t, axis, -1), CORNU_LOSS_REDUCTION,
                CORNU_LOSS_FIELDS("binary_crossentropy"))
};

/// `binary_crossentropy` as a Loss.
class BinaryCrossentropy : public LossFunctionWrapper {
 public:
  using Options = BinaryCrossentropyOptions;
  explicit BinaryCrossentropy(const Options& options = {});
};

struct CategoricalCrossentropyOptions {
  CORNU_OPTIONS(CORNU_CROSSENTROPY_FIELDS, (int64_t, axis, -1), CORNU_LOSS_REDUCTION,
                CORNU_LOSS_FIELDS("categorical_crossentropy"))
};

/// `categorical_crossentropy` as a Loss.
class CategoricalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = CategoricalCrossentropyOptions;
  explicit CategoricalCrossentropy(const Options& options = {});
};

struct SparseCategoricalCrossentropyOptions {
  CORNU_OPTIONS((bool, from_logits, false), (std::optional<int64_t>, ignore_class, {}), CORNU_LOSS_REDUCTION,
                (int64_t, axis, -1), CORNU_LOSS_FIELDS("sparse_categorical_crossentropy"))
};

/// `sparse_categorical_crossentropy` as a Loss.
class SparseCategoricalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = SparseCategoricalCrossentropyOptions;
  explicit SparseCategoricalCrossentropy(const Options& options = {});

 protected:
  bool takes_labels() const override { return true; }
};

}  // namespace cornu::losses
