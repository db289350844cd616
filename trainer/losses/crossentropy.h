#pragma once
// Cross-entropies. Predictions are probabilities unless `from_logits`; after softmax or sigmoid, their logits are used.

#include <cornu/layers/numbers.h>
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
/// `binary_crossentropy` with each term scaled by the probability of a miss to the power `gamma`, so that easy samples
/// count less. With class balancing, class 1 weighs `alpha` and class 0 the rest.
Tensor binary_focal_crossentropy(const Tensor& y_true, const Tensor& y_pred, bool apply_class_balancing = false,
                                 double alpha = 0.25, double gamma = 2.0, bool from_logits = false,
                                 double label_smoothing = 0, int64_t axis = -1);
/// The same for distributions, with probabilities clipped to [1e-7, 1 - 1e-7]. `alpha` may have a weight for each
/// class.
Tensor categorical_focal_crossentropy(const Tensor& y_true, const Tensor& y_pred, const Numbers& alpha = 0.25,
                                      double gamma = 2.0, bool from_logits = false, double label_smoothing = 0,
                                      int64_t axis = -1);
/// (1 - p^q) / q, where p is the probability of the class whose number is the target. Wrong labels sway it less.
Tensor categorical_generalized_cross_entropy(const Tensor& y_true, const Tensor& y_pred, double q);

/// The fields `from_logits` and `label_smoothing`, for CORNU_OPTIONS.
#define CORNU_CROSSENTROPY_FIELDS_ \
  (bool, from_logits, false), (double, label_smoothing, 0.0, ::cornu::rules::kUnitInterval)

struct BinaryCrossentropyOptions {
  CORNU_OPTIONS(CORNU_CROSSENTROPY_FIELDS_, (int64_t, axis, -1), CORNU_LOSS_REDUCTION_,
                CORNU_LOSS_FIELDS_("binary_crossentropy"))
};

/// `binary_crossentropy` as a Loss.
class BinaryCrossentropy : public LossFunctionWrapper {
 public:
  using Options = BinaryCrossentropyOptions;
  explicit BinaryCrossentropy(const Options& options = {});
};

struct CategoricalCrossentropyOptions {
  CORNU_OPTIONS(CORNU_CROSSENTROPY_FIELDS_, (int64_t, axis, -1), CORNU_LOSS_REDUCTION_,
                CORNU_LOSS_FIELDS_("categorical_crossentropy"))
};

/// `categorical_crossentropy` as a Loss.
class CategoricalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = CategoricalCrossentropyOptions;
  explicit CategoricalCrossentropy(const Options& options = {});
};

struct SparseCategoricalCrossentropyOptions {
  CORNU_OPTIONS((bool, from_logits, false), (std::optional<int64_t>, ignore_class, {}), CORNU_LOSS_REDUCTION_,
                (int64_t, axis, -1), CORNU_LOSS_FIELDS_("sparse_categorical_crossentropy"))
};

/// `sparse_categorical_crossentropy` as a Loss.
class SparseCategoricalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = SparseCategoricalCrossentropyOptions;
  explicit SparseCategoricalCrossentropy(const Options& options = {});

 protected:
  bool takes_labels() const override { return true; }
};

struct BinaryFocalCrossentropyOptions {
  CORNU_OPTIONS((bool, apply_class_balancing, false), (double, alpha, 0.25, rules::kUnitInterval),
                (double, gamma, 2.0, rules::kNonNegative), CORNU_CROSSENTROPY_FIELDS_, (int64_t, axis, -1),
                CORNU_LOSS_REDUCTION_, CORNU_LOSS_FIELDS_("binary_focal_crossentropy"))
};

/// `binary_focal_crossentropy` as a Loss.
class BinaryFocalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = BinaryFocalCrossentropyOptions;
  explicit BinaryFocalCrossentropy(const Options& options = {});
};

struct CategoricalFocalCrossentropyOptions {
  CORNU_OPTIONS((Numbers, alpha, 0.25, rules::kNonNegative), (double, gamma, 2.0, rules::kNonNegative),
                CORNU_CROSSENTROPY_FIELDS_, (int64_t, axis, -1), CORNU_LOSS_REDUCTION_,
                CORNU_LOSS_FIELDS_("categorical_focal_crossentropy"))
};

/// `categorical_focal_crossentropy` as a Loss.
class CategoricalFocalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = CategoricalFocalCrossentropyOptions;
  explicit CategoricalFocalCrossentropy(const Options& options = {});
};

inline constexpr Rule kInsideUnitInterval{
    "above 0 and less than 1", [](const Config& value) { return value.as_real() > 0 && value.as_real() < 1; }};

struct CategoricalGeneralizedCrossEntropyOptions {
  CORNU_OPTIONS((double, q, 0.5, kInsideUnitInterval), CORNU_LOSS_REDUCTION_,
                CORNU_LOSS_FIELDS_("categorical_generalized_cross_entropy"))
};

/// `categorical_generalized_cross_entropy` as a Loss.
class CategoricalGeneralizedCrossEntropy : public LossFunctionWrapper {
 public:
  using Options = CategoricalGeneralizedCrossEntropyOptions;
  explicit CategoricalGeneralizedCrossEntropy(const Options& options = {});

 protected:
  bool takes_labels() const override { return true; }
};

}  // namespace cornu::losses
