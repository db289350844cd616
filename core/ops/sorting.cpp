#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/sorting.h>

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

const Op kArgmax{{"numpy", "Argmax", "argmax"}, {"x", "axis", "keepdims"}, lower_arg_extreme<ir::Op::ArgMax>};
const Op kArgmin{{"numpy", "Argmin", "argmin"}, {"x", "axis", "keepdims"}, lower_arg_extreme<ir::Op::ArgMin>};
const Op kSort{{"numpy", "Sort", "sort"}, {"x", "axis"}, lower_sort<true>};
const Op kArgsort{{"numpy", "Argsort", "argsort"}, {"x", "axis"}, lower_sort<false>};
const Op kTopK{{"math", "TopK", "top_k"}, {"x", "k", "sorted"}, lower_top_k};

}  // namespace

Tensor argmax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) { return kArgmax(x, axis, keepdims); }
Tensor argmin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) { return kArgmin(x, axis, keepdims); }
Tensor sort(const Tensor& x, std::optional<int64_t> axis) { return kSort(x, axis); }
Tensor argsort(const Tensor& x, std::optional<int64_t> axis) { return kArgsort(x, axis); }
TopK top_k(const Tensor& x, int64_t k, bool sorted) {
  const Tensors results = kTopK(x, k, sorted);
  return {results[0], results[1]};
}

}  // namespace cornu::ops
