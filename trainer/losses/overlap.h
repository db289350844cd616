#pragma once
// Losses on how far two soft masks overlap. They sum over `axis`, which by default is the whole batch.

#include <cornu/core/ops/axes.h>
#include <cornu/trainer/losses/loss.h>

namespace cornu::losses {

/// 1 - 2 sum(y_true y_pred) / (sum(y_true) + sum(y_pred)).
Tensor dice(const Tensor& y_true, const Tensor& y_pred, const Axes& axis = {});
/// 1 - hits / (hits + alpha misses + beta false alarms).
Tensor tversky(const Tensor& y_true, const Tensor& y_pred, double alpha = 0.5, double beta = 0.5,
               const Axes& axis = {});

struct DiceOptions {
  CORNU_OPTIONS(CORNU_LOSS_REDUCTION_, (std::string, name, "dice"), (Axes, axis, {}), (std::optional<DType>, dtype, {}))
};

/// `dice` as a Loss.
class Dice : public LossFunctionWrapper {
 public:
  using Options = DiceOptions;
  explicit Dice(const Options& options = {});
};

struct TverskyOptions {
  CORNU_OPTIONS((double, alpha, 0.5, rules::kNonNegative), (double, beta, 0.5, rules::kNonNegative),
                CORNU_LOSS_REDUCTION_, (std::string, name, "tversky"), (Axes, axis, {}),
                (std::optional<DType>, dtype, {}))
};

/// `tversky` as a Loss.
class Tversky : public LossFunctionWrapper {
 public:
  using Options = TverskyOptions;
  explicit Tversky(const Options& options = {});
};

}  // namespace cornu::losses
