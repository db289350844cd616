#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/attention/attend.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cornu::detail {
namespace {

Ints joined(Ints first, const Ints& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Folds a tensor's leading axes into (batch, position), and back.
class Folding {
 public:
  /// `shape` is (..., heads, depth).
  Folding(const Shape& shape, const Ints& axes) : leading_(shape.begin(), shape.end() - 2) {
    for (int64_t axis = 0; axis < std::ssize(leading_); ++axis) {
      if (std::ranges::find(axes, axis) != axes.end()) continue;
      order_.push_back(axis);
      batch_.push_back(shape[axis]);
    }
    order_ = joined(order_, axes);
    for (const int64_t axis : axes) positions_.push_back(shape[axis]);
  }

  const Ints& batch() const { return batch_; }
  const Ints& positions() const { return positions_; }
  int64_t rows() const { return Shape(batch_).numel(); }
  int64_t length() const { return Shape(positions_).numel(); }

  Tensor fold(const Tensor& x) const {
    const Tensor ordered = ops::moveaxis(x, order_, places());
    return ops::reshape(ordered,
                        joined({rows(), length()}, Ints(x.shape().begin() + std::ssize(order_), x.shape().end())));
  }
  Tensor fold_mask(const Tensor& mask) const { return fold(ops::broadcast_to(ops::cast(mask, DType::Bool), leading_)); }
  Tensor unfold(const Tensor& x) const {
    const Tensor ordered = ops::reshape(x, joined(joined(batch_, positions_), {x.dim(-2), x.dim(-1)}));
    return ops::moveaxis(ordered, places(), order_);
  }

 private:
  Ints places() const {
    Ints places(order_.size());
    std::iota(places.begin(), places.end(), 0);
    return places;
  }

  Ints leading_;
  Ints order_;
  Ints batch_;
  Ints positions_;
};

Shape scores_shape(const Folding& queries, const Folding& keys, int64_t heads) {
  return joined(joined(joined(queries.batch(), {heads}), queries.positions()), keys.positions());
}

/// A mask of pairs as one that broadcasts to (batch, heads, T, S).
Tensor fold_pairs(const Tensor& given, const Folding& queries, const Folding& keys, int64_t heads) {
  const Shape scores = scores_shape(queries, keys, heads);
  const auto pair_rank = 2 * std::ssize(queries.positions());
  Ints dims = given.shape().dims();
  while (std::ssize(dims) < scores.rank()) dims.insert(dims.end() - std::min(pair_rank, std::ssize(dims)), 1);
  if (!std::ranges::equal(dims, scores, [](int64_t size, int64_t full) { return size == 1 || size == full; })) {
    fail("an attention_mask of shape {} does not fit scores of shape {}", given.shape(), scores);
  }
  Tensor mask = ops::reshape(ops::cast(given, DType::Bool), dims);
  if (scores.rank() == 4) return mask;
  return ops::reshape(ops::broadcast_to(mask, scores), {queries.rows(), heads, queries.length(), keys.length()});
}

/// All that hides a key, as one mask that broadcasts to (batch, heads, T, S); undefined if nothing does.
Tensor combined_mask(const Visibility& visibility, const Folding& queries, const Folding& keys, int64_t heads) {
  Tensor combined;
  const auto require = [&](const Tensor& mask) { combined = combined.defined() ? combined & mask : mask; };
  if (visibility.query_mask.defined()) require(ops::expand_dims(queries.fold_mask(visibility.query_mask), {1, 3}));
  for (const Tensor& mask : visibility.key_masks) require(ops::expand_dims(keys.fold_mask(mask), {1, 2}));
  if (visibility.pair_mask.defined()) require(fold_pairs(visibility.pair_mask, queries, keys, heads));
  if (visibility.causal || visibility.window) {
    const Tensor lag = ops::expand_dims(ops::arange(queries.length()), {0, 1, 3}) - ops::arange(keys.length());
    if (visibility.causal) require(lag >= 0);
    const int64_t longest = std::max(queries.length(), keys.length());
    if (visibility.window) require(ops::abs(lag) < std::min(*visibility.window, longest));
  }
  return combined;
}

}  // namespace

Attended attend(const Tensor& query, const Tensor& key, const Tensor& value, const AttendOptions& options) {
  const Folding queries(query.shape(), options.axes);
  const Folding keys(key.shape(), options.axes);
  if (queries.batch() != keys.batch()) {
    fail("the query and the key must agree outside the attention axes, got sizes {} and {}", Shape(queries.batch()),
         Shape(keys.batch()));
  }
  const Tensor q = queries.fold(query);
  const Tensor k = keys.fold(key);
  const Tensor v = keys.fold(value);
  const int64_t heads = q.dim(2);

  if (options.dropout == 0 && !options.return_scores) {
    // The composite knows causality itself, so a backend can skip the hidden half. Causality alone blinds no query.
    Visibility others = options.visibility;
    others.causal = false;
    const Tensor mask = combined_mask(others, queries, keys, heads);
    if (!mask.defined() || !options.zeros_if_blind) {
      return {queries.unfold(ops::dot_product_attention(q, k, v, {}, mask, std::nullopt, options.visibility.causal)),
              {}};
    }
  }

  // Finite, so that a row with nothing to see has no NaN in its value or its gradient.
  const double hidden = q.dtype() == DType::Float16 ? -6e4 : -1e30;
  const Tensor mask = combined_mask(options.visibility, queries, keys, heads);
  const auto for_each_head = [&](const Tensor& x) { return ops::repeat(x, heads / x.dim(2), 2); };
  const Tensor logits = ops::einsum("bthd,bshd->bhts", q / std::sqrt(static_cast<double>(q.dim(3))), for_each_head(k));
  const Tensor scores =
      mask.defined() ? ops::where(mask, ops::softmax(ops::where(mask, logits, hidden)), 0) : ops::softmax(logits);
  const Tensor kept =
      options.dropout > 0 ? random::dropout(scores, options.dropout, std::nullopt, options.seed) : scores;
  return {queries.unfold(ops::einsum("bhts,bshd->bthd", kept, for_each_head(v))),
          options.return_scores ? ops::reshape(scores, scores_shape(queries, keys, heads)) : Tensor()};
}

}  // namespace cornu::detail
