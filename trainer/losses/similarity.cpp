#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/pairing.h>
#include <cornu/trainer/losses/similarity.h>

namespace cornu::losses {
namespace {

const Registration kSimilarityLosses([] {
  register_builtin<CosineSimilarity>("keras.losses", "CosineSimilarity");
  register_builtin<Circle>("keras.losses", "Circle");
});

Tensor labels_of_rows(const Tensor& labels, const Tensor& embeddings) {
  if (embeddings.rank() != 2 || labels.numel() != embeddings.dim(0)) {
    fail("circle: expected a matrix of embeddings and a label for each row, got shapes {} and {}", embeddings.shape(),
         labels.shape());
  }
  return ops::reshape(ops::cast(labels, DType::Int64), {-1});
}

/// The logsumexp of the chosen values in each row. It stays finite, as does its gradient, in a row that has none.
Tensor soft_maximum(const Tensor& values, const Tensor& chosen) {
  return ops::logsumexp(ops::where(chosen, values, -1e30), 1);
}

}  // namespace

Tensor cosine_similarity(const Tensor& y_true, const Tensor& y_pred, int64_t axis) {
  const Pair pair = elementwise_pair(y_true, y_pred);
  return -ops::sum(ops::normalize(pair.y_true, axis) * ops::normalize(pair.y_pred, axis), axis);
}

Tensor circle(const Tensor& y_true, const Tensor& y_pred, const Tensor& ref_labels, const Tensor& ref_embeddings,
              bool remove_diagonal, double gamma, double margin) {
  const Tensor& references = ref_embeddings.defined() ? ref_embeddings : y_pred;
  const Tensor same = ops::equal(ops::expand_dims(labels_of_rows(y_true, y_pred), 1),
                                 labels_of_rows(ref_labels.defined() ? ref_labels : y_true, references));
  const Tensor partners = remove_diagonal ? same & ~ops::eye(same.dim(0), same.dim(1), 0, DType::Bool) : same;
  const Tensor rivals = ~same;
  const Tensor distance = ops::maximum(1.0 - ops::matmul(y_pred, ops::transpose(references)), 0.0);
  const Tensor too_far = gamma * ops::maximum(distance + margin, 0.0) * (distance - margin);
  const Tensor too_near = gamma * ops::maximum(1 + margin - distance, 0.0) * (1 - margin - distance);
  const Tensor counted = ops::any(partners, 1) & ops::any(rivals, 1);
  const Tensor values =
      ops::where(counted, ops::softplus(soft_maximum(too_far, partners) + soft_maximum(too_near, rivals)), 0.0);
  return values.with_mask(values > 0.0);
}

CosineSimilarity::CosineSimilarity(const Options& options)
    : LossFunctionWrapper("CosineSimilarity", options, [options](const Tensor& y_true, const Tensor& y_pred) {
        return cosine_similarity(y_true, y_pred, options.axis);
      }) {
  omit_from_config("axis", Options().axis);
}

Circle::Circle(const Options& options)
    : LossFunctionWrapper("Circle", options, [options](const Tensor& y_true, const Tensor& y_pred) {
        return circle(y_true, y_pred, {}, {}, options.remove_diagonal, options.gamma, options.margin);
      }) {}

}  // namespace cornu::losses
