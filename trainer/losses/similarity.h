#pragma once
// Losses on the angles between vectors.

#include <cornu/trainer/losses/loss.h>

namespace cornu::losses {

/// Minus the cosine of the angle between targets and predictions along `axis`. A vector of zeros gives 0.
Tensor cosine_similarity(const Tensor& y_true, const Tensor& y_pred, int64_t axis = -1);
/// Draws embeddings of one label together, and pushes the others apart. `y_pred` has a row of unit length for each
/// label in `y_true`, and is compared with the reference rows, by default itself. The result carries a mask of the rows
/// that have both a partner and a rival.
Tensor circle(const Tensor& y_true, const Tensor& y_pred, const Tensor& ref_labels = {},
              const Tensor& ref_embeddings = {}, bool remove_diagonal = true, double gamma = 80, double margin = 0.4);

struct CosineSimilarityOptions {
  CORNU_OPTIONS((int64_t, axis, -1), CORNU_LOSS_REDUCTION_, CORNU_LOSS_FIELDS_("cosine_similarity"))
};

/// `cosine_similarity` as a Loss.
class CosineSimilarity : public LossFunctionWrapper {
 public:
  using Options = CosineSimilarityOptions;
  explicit CosineSimilarity(const Options& options = {});
};

struct CircleOptions {
  CORNU_OPTIONS((double, gamma, 80.0, rules::kPositive), (double, margin, 0.4, rules::kFinite),
                (bool, remove_diagonal, true), CORNU_LOSS_REDUCTION_, CORNU_LOSS_FIELDS_("circle"))
};

/// `circle` as a Loss.
class Circle : public LossFunctionWrapper {
 public:
  using Options = CircleOptions;
  explicit Circle(const Options& options = {});

 protected:
  bool takes_labels() const override { return true; }
};

}  // namespace cornu::losses
