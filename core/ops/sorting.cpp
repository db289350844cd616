#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <bit>

namespace cornu::ops {
namespace {

template <ir::Op kOp>
Tensor lower_arg_extreme(const Tensor& tensor, std::optional<int64_t> given, bool keepdims) {
  const auto [x, axis] = AlongAxis(tensor, given);
  if (x.dim(axis) == 0) fail("an empty axis of shape {} has no extreme", tensor.shape());
  Tensor index = ir::apply(kOp, {move_axis(x, axis, x.rank() - 1)});
  if (!keepdims) return index;
  return prim::reshape(index, given ? x.shape().with(axis, 1) : Shape(Ints(tensor.rank(), 1)));
}

template <bool kValues>
Tensor lower_sort(const Tensor& tensor, std::optional<int64_t> given) {
  const auto [x, axis] = AlongAxis(tensor, given);
  const Tensor rows = move_axis(x, axis, x.rank() - 1);
  const Tensor order = ir::apply(ir::Op::ArgSort, {rows});
  return move_axis(kValues ? gather_rows(rows, order) : order, x.rank() - 1, axis);
}

Tensors lower_top_k(const Tensor& x, int64_t k, bool /*sorted*/) {
  const int64_t last = normalize_axis(-1, x.rank());
  const int64_t count = x.dim(last);
  if (k < 0 || k > count) fail("k must be from 0 to the last axis of shape {}, got {}", x.shape(), k);
  // Sorting the mirrored row and reading from the end puts the first of equal values first.
  const auto mirrored = [&](const Tensor& rows) { return ir::apply(ir::Op::Reverse, {rows}, ir::attr::Axes{{last}}); };
  const Tensor order = mirrored(prim::slice(ir::apply(ir::Op::ArgSort, {mirrored(x)}), last, count - k, k));
  const Tensor indices = prim::sub(whole(count - 1, order), order);
  return {gather_rows(x, indices), indices};
}

Tensor lower_in_top_k(const Tensor& targets, const Tensor& predictions, int64_t k) {
  const Tensor own = take_along_axis(predictions, expand_dims(targets, -1), -1);
  return sum((predictions > own) | (isnan(own) & ~isnan(predictions)), -1) < k;
}

void fill_in_top_k(std::span<Shape> operands, const Config& /*values*/) {
  if (operands.size() != 2) return;
  for (int64_t axis = 0; axis < operands[0].rank(); ++axis) unify(operands[0], axis, operands[1], axis);
}

// Finds the count of earlier elements bit by bit, from the highest.
Tensor lower_searchsorted(const Tensor& sequence, const Tensor& values, const std::string& side) {
  if (side != "left" && side != "right") fail(R"(side must be "left" or "right", got "{}")", side);
  if (sequence.rank() != 1) fail("sorted_sequence must be a vector, got shape {}", sequence.shape());
  const int64_t length = sequence.dim(0);
  Tensor count = prim::full({values.shape(), promote(DType::Int32, Tensor(add_sizes(length, length)).dtype())}, 0);
  for (uint64_t bit = std::bit_floor(static_cast<uint64_t>(length)); bit > 0; bit /= 2) {
    const Tensor more = count + bit;
    const Tensor last = gather_axis(sequence, minimum(more, length) - 1, 0);
    const Tensor earlier =
        side == "left" ? (last < values) | (isnan(values) & ~isnan(last)) : (last <= values) | isnan(values);
    count = where(earlier & (more <= length), more, count);
  }
  return count;
}

Tensor lower_digitize(const Tensor& x, const Tensor& bins) {
  if (bins.rank() != 1) fail("bins must be a vector, got shape {}", bins.shape());
  if (bins.dim(0) == 0) return zeros_like(x, DType::Int32);
  const Tensor descends = bins[-1] < bins[0];
  const Tensor below = lower_searchsorted(where(descends, flip(bins), bins), x, "right");
  return where(descends, bins.dim(0) - below, below);
}

const Op kArgmax{{"numpy", "Argmax", "argmax"}, {"x", "axis", "keepdims"}, lower_arg_extreme<ir::Op::ArgMax>};
const Op kArgmin{{"numpy", "Argmin", "argmin"}, {"x", "axis", "keepdims"}, lower_arg_extreme<ir::Op::ArgMin>};
const Op kSort{{"numpy", "Sort", "sort"}, {"x", "axis"}, lower_sort<true>};
const Op kArgsort{{"numpy", "Argsort", "argsort"}, {"x", "axis"}, lower_sort<false>};
const Op kTopK{{"math", "TopK", "top_k"}, {"x", "k", "sorted"}, lower_top_k};
const Op kInTopK{
    {"math", "InTopK", "in_top_k"}, {"targets", "predictions", "k"}, lower_in_top_k, {.fill = fill_in_top_k}};
const Op kSearchsorted{
    {"numpy", "SearchSorted", "searchsorted"}, {"sorted_sequence", "values", "side"}, lower_searchsorted};
const BinaryOp kDigitize{{"numpy", "Digitize", "digitize"}, {"x", "bins"}, lower_digitize};

}  // namespace

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) { return kArgmax(x, axis, keepdims); }
Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) { return kArgmin(x, axis, keepdims); }
Tensor sort(const Tensor& x, std::optional<int64_t> axis) { return kSort(x, axis); }
Tensor argsort(const Tensor& x, std::optional<int64_t> axis) { return kArgsort(x, axis); }
TopK top_k(const Tensor& x, int64_t k, bool sorted) {
  const Tensors results = kTopK(x, k, sorted);
  return {results[0], results[1]};
}
Tensor in_top_k(const Tensor& targets, const Tensor& predictions, int64_t k) {
  return kInTopK(targets, predictions, k);
}
Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, const std::string& side) {
  return kSearchsorted(sorted_sequence, values, side);
}
Tensor digitize(const Tensor& x, const Tensor& bins) { return kDigitize(x, bins); }

}  // namespace cornu::ops
