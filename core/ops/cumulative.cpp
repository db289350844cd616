#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

namespace cornu::ops {
namespace {

// Each pass doubles the run of elements that a place has combined, so there are log2(length) passes and no loop.
template <ir::Op kCombine, int kNeutral>
Tensor lower_cumulative(const Tensor& tensor, std::optional<int64_t> given, std::optional<DType> dtype) {
  const DType type = dtype.value_or(tensor.dtype());
  auto [x, axis] = AlongAxis(convert(tensor, type == DType::Bool ? DType::Int32 : type), given);
  for (int64_t run = 1; run < x.dim(axis); run = add_sizes(run, run))
    x = ir::apply(kCombine, {shifted_on(x, axis, run, kNeutral), x});
  return x;
}

Tensor lower_diff(const Tensor& a, int64_t n, int64_t axis) {
  // Each round is an op of its own, so a count from a damaged file must not be taken at its word.
  constexpr int64_t kMostRounds = 1024;
  if (n < 0 || n > kMostRounds) fail("n must be from 0 to {}, got {}", kMostRounds, n);
  axis = normalize_axis(axis, a.rank());
  Tensor x = a;
  for (int64_t i = 0; i < n && x.dim(axis) > 0; ++i) {
    const Tensor later = prim::slice(x, axis, 1, x.dim(axis) - 1);
    const Tensor earlier = prim::slice(x, axis, 0, x.dim(axis) - 1);
    x = x.dtype() == DType::Bool ? not_equal(later, earlier) : later - earlier;
  }
  return x;
}

const Op kCumsum{{"numpy", "Cumsum", "cumsum"}, {"x", "axis", "dtype"}, lower_cumulative<ir::Op::Add, 0>};
const Op kCumprod{{"numpy", "Cumprod", "cumprod"}, {"x", "axis", "dtype"}, lower_cumulative<ir::Op::Mul, 1>};
const Op kDiff{{"numpy", "Diff", "diff"}, {"a", "n", "axis"}, lower_diff};

}  // namespace

Tensor cumsum(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  return kCumsum(x, axis, dtype);
}
Tensor cumprod(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  return kCumprod(x, axis, dtype);
}
Tensor diff(const Tensor& a, int64_t n, int64_t axis) { return kDiff(a, n, axis); }

}  // namespace cornu::ops
