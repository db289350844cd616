#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <cmath>

namespace cornu::ops {
namespace {

Tensor lower_amax(const Tensor& x, const Axes& axis, bool keepdims) { return max(x, axis, keepdims); }
Tensor lower_amin(const Tensor& x, const Axes& axis, bool keepdims) { return min(x, axis, keepdims); }
Tensor lower_ptp(const Tensor& x, const Axes& axis, bool keepdims) {
  return max(x, axis, keepdims) - min(x, axis, keepdims);
}

Tensor lower_count_nonzero(const Tensor& x, const Axes& axis) { return sum(truth(x), axis); }

Tensor lower_average(const Tensor& x, const Axes& axis, const Tensor& weights) {
  if (!weights.defined()) return mean(x, axis);
  Tensor spread = convert(weights, float_type({x, weights}));
  if (weights.shape() != x.shape()) {
    if (axis.values().size() != 1 || weights.shape() != Shape{x.dim(axis.values()[0])}) {
      fail("weights must have x's shape {}, or be a vector along the one axis; got {}", x.shape(), weights.shape());
    }
    spread = prim::reshape(spread, Shape(Ints(x.rank(), 1)).with(axis.values()[0], weights.numel()));
  }
  return sum(x * spread, axis) / sum(spread, axis);
}

void fill_average(std::span<Shape> operands, const Config& values) {
  if (operands.size() != 2) return;
  const Ints axes = read_config<Axes>(values["axis"]).values();
  if (operands[0].rank() == operands[1].rank()) {
    fill_equal(operands, values);
  } else if (axes.size() == 1) {
    unify(operands[0], axes[0], operands[1], 0);
  }
}

/// How far from the lower of two neighbours a quantile lies, whose place among the elements is `place`.
Tensor share_of_upper(const std::string& method, const Tensor& place) {
  Tensor share = place - floor(place);
  if (method == "linear") return share;
  if (method == "lower") return zeros_like(share);
  if (method == "higher") return ceil(share);
  if (method == "midpoint") return ceil(share) / 2;
  if (method == "nearest") return round(place) - floor(place);
  fail(R"(method must be "linear", "lower", "higher", "midpoint" or "nearest", got "{}")", method);
}

Tensor lower_quantile(const Tensor& input, const Tensor& q, const Axes& axis, const std::string& method,
                      bool keepdims) {
  const Tensor x = to_float(input);
  const Ints axes = axis.sorted(x.rank());
  const int64_t count = count_along(x.shape(), axes);
  if (count == 0) fail("an empty axis of shape {} has no quantile", x.shape());
  if (q.rank() > 1) fail("q must be a number or a vector, got shape {}", q.shape());
  const Tensor shares = convert(q, DType::Float64);
  check((shares >= 0) & (shares <= 1), shares, "quantile: q must be from 0 to 1, got {}");

  Shape kept = x.shape();
  for (const int64_t at : axes) kept = kept.with(at, 1);
  const Tensor first = moveaxis(x, axes, Axes().resolve(std::ssize(axes)));
  const Tensor sorted = sort(prim::reshape(first, {count, kept.numel()}), 0);
  const Tensor place = ravel(shares) * (count - 1);
  const Tensor lower = gather_axis(sorted, cast(floor(place), DType::Int64), 0);
  const Tensor upper = gather_axis(sorted, cast(ceil(place), DType::Int64), 0);
  const Tensor share = expand_dims(cast(share_of_upper(method, place), x.dtype()), 1);
  // An infinite neighbour whose share is 0 must not count.
  const Tensor mixed = where(share < 1, lower, 0) * (1 - share) + where(share > 0, upper, 0) * share;
  const Shape shape = keepdims ? kept : drop_axes(kept, axes);
  return prim::reshape(where(isnan(sorted[-1]), sorted[-1], mixed),
                       q.rank() == 0 ? shape : insert_axis(shape, 0, q.numel()));
}

Tensor lower_median(const Tensor& x, const Axes& axis, bool keepdims) {
  return lower_quantile(x, 0.5, axis, "linear", keepdims);
}

/// The axes stay.
Tensor kept_norm(const Tensor& x, const Config& ord, const Ints& axes) {
  if (ord.is_null() || (axes.size() == 2 && ord == "fro")) return sqrt(sum(square(x), axes, true));
  const double order = ord.is_number() ? ord.as_real() : std::nan("");
  const auto extreme = [&](const Tensor& sizes, int64_t axis) {
    return order > 0 ? max(sizes, axis, true, 0.0) : min(sizes, axis, true);
  };
  if (axes.size() == 1 && !std::isnan(order)) {
    if (std::isinf(order)) return extreme(abs(x), axes[0]);
    if (order == 0) return cast(sum(truth(x), axes, true), x.dtype());
    const Tensor total = sum(power(abs(x), order), axes, true);
    return order == 2 ? sqrt(total) : power(total, 1 / order);
  }
  if (axes.size() != 2 || (std::abs(order) != 1 && !std::isinf(order)))
    fail("ord={} is not supported along {} axes", ord, axes.size());
  const size_t summed = std::isinf(order) ? 1 : 0;
  return extreme(sum(abs(x), axes[summed], true), axes[1 - summed]);
}

Tensor lower_norm(const Tensor& x, const Config& ord, const Axes& axis, bool keepdims) {
  const Tensor kept = kept_norm(to_float(x), ord, axis.resolve(x.rank()));
  return keepdims ? kept : prim::reshape(kept, drop_axes(kept.shape(), axis.sorted(x.rank())));
}

Tensor lower_percentile(const Tensor& x, const Tensor& q, const Axes& axis, const std::string& method, bool keepdims) {
  const Tensor percent = convert(q, DType::Float64);
  check((percent >= 0) & (percent <= 100), percent, "percentile: q must be from 0 to 100, got {}");
  return lower_quantile(x, percent / 100, axis, method, keepdims);
}

Tensor lower_psnr(const Tensor& x1, const Tensor& x2, double max_val) {
  if (x1.shape() != x2.shape()) fail("expected equal shapes, got {} and {}", x1.shape(), x2.shape());
  return 20 * std::log10(max_val) - 10 * log10(mean(square(convert(x1, float_type({x1, x2})) - x2)));
}

const Op kAmax{{"numpy", "Amax", "amax"}, {"x", "axis", "keepdims"}, lower_amax};
const Op kAmin{{"numpy", "Amin", "amin"}, {"x", "axis", "keepdims"}, lower_amin};
const Op kPtp{{"numpy", "Ptp", "ptp"}, {"x", "axis", "keepdims"}, lower_ptp};
const Op kMedian{{"numpy", "Median", "median"}, {"x", "axis", "keepdims"}, lower_median};
const Op kCountNonzero{{"numpy", "CountNonzero", "count_nonzero"}, {"x", "axis"}, lower_count_nonzero};
const Op kAverage{
    {"numpy", "Average", "average"}, {"x", "axis", keyword("weights")}, lower_average, {.fill = fill_average}};
const Op kQuantile{{"numpy", "Quantile", "quantile"}, {"x", "q", "axis", "method", "keepdims"}, lower_quantile};
const Op kNorm{{"linalg", "Norm", "norm"}, {"x", "ord", "axis", "keepdims"}, lower_norm};
const Op kPercentile{{"numpy", "Percentile", "percentile"}, {"x", "q", "axis", "method", "keepdims"}, lower_percentile};
const Op kPsnr{{"nn", "PSNR", "psnr"}, {"x1", "x2", "max_val"}, lower_psnr, {.fill = fill_equal}};

}  // namespace

Tensor amax(const Tensor& x, const Axes& axis, bool keepdims) { return kAmax(x, axis, keepdims); }
Tensor amin(const Tensor& x, const Axes& axis, bool keepdims) { return kAmin(x, axis, keepdims); }
Tensor ptp(const Tensor& x, const Axes& axis, bool keepdims) { return kPtp(x, axis, keepdims); }
Tensor median(const Tensor& x, const Axes& axis, bool keepdims) { return kMedian(x, axis, keepdims); }
Tensor count_nonzero(const Tensor& x, const Axes& axis) { return kCountNonzero(x, axis); }
Tensor average(const Tensor& x, const Axes& axis, const Tensor& weights) { return kAverage(x, axis, weights); }
Tensor quantile(const Tensor& x, const Tensor& q, const Axes& axis, const std::string& method, bool keepdims) {
  return kQuantile(x, q, axis, method, keepdims);
}
Tensor norm(const Tensor& x, std::optional<double> ord, const Axes& axis, bool keepdims) {
  return kNorm(x, write_config(ord), axis, keepdims);
}
Tensor percentile(const Tensor& x, const Tensor& q, const Axes& axis, const std::string& method, bool keepdims) {
  return kPercentile(x, q, axis, method, keepdims);
}
Tensor psnr(const Tensor& x1, const Tensor& x2, double max_val) { return kPsnr(x1, x2, max_val); }

}  // namespace cornu::ops
