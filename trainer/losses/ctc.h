#pragma once
// Connectionist temporal classification, for sequences whose alignment is unknown.

#include <cornu/trainer/losses/loss.h>

namespace cornu::losses {

/// Minus the log probability of all ways to spell each row of `y_true` with the logits `y_pred` of shape (batch, steps,
/// classes). Class 0 is the blank, and pads the targets. A target too long to spell costs 100,000 or more.
Tensor ctc(const Tensor& y_true, const Tensor& y_pred);

struct CTCOptions {
  CORNU_OPTIONS(CORNU_LOSS_REDUCTION_, CORNU_LOSS_FIELDS_("ctc"))
};

/// `ctc` as a Loss.
class CTC : public LossFunctionWrapper {
 public:
  using Options = CTCOptions;
  explicit CTC(const Options& options = {});

 protected:
  bool takes_labels() const override { return true; }
};

}  // namespace cornu::losses
