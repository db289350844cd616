#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <cmath>
#include <limits>

namespace cornu::ops {
namespace {

Tensor nan_as(const Tensor& x, double number) { return is_floating(x.dtype()) ? where(isnan(x), number, x) : x; }

Tensor lower_nansum(const Tensor& x, const Axes& axis, bool keepdims) { return sum(nan_as(x, 0), axis, keepdims); }
Tensor lower_nanprod(const Tensor& x, const Axes& axis, bool keepdims) { return prod(nan_as(x, 1), axis, keepdims); }
Tensor lower_nancumsum(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  return cumsum(nan_as(x, 0), axis, dtype);
}
Tensor lower_nancumprod(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  return cumprod(nan_as(x, 1), axis, dtype);
}

Tensor lower_nanmean(const Tensor& x, const Axes& axis, bool keepdims) {
  return lower_nansum(to_float(x), axis, keepdims) / sum(~isnan(x), axis, keepdims);
}

Tensor lower_nanvar(const Tensor& x, const Axes& axis, bool keepdims) {
  const Tensor distance = where(isnan(x), 0, to_float(x) - lower_nanmean(x, axis, true));
  return sum(square(distance), axis, keepdims) / sum(~isnan(x), axis, keepdims);
}

Tensor lower_nanstd(const Tensor& x, const Axes& axis, bool keepdims) { return sqrt(lower_nanvar(x, axis, keepdims)); }

template <bool kLargest>
Tensor lower_nan_extreme(const Tensor& x, const Axes& axis, bool keepdims) {
  const Tensor known = nan_as(x, std::numeric_limits<double>::infinity() * (kLargest ? -1 : 1));
  const Tensor extreme = kLargest ? max(known, axis, keepdims) : min(known, axis, keepdims);
  return is_floating(x.dtype()) ? where(all(isnan(x), axis, keepdims), std::nan(""), extreme) : extreme;
}

template <bool kLargest>
Tensor lower_nan_arg_extreme(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  const Axes axes = axis ? Axes(*axis) : Axes();
  // NaN equals nothing, so it is not taken even for an infinite extreme.
  const Tensor found = equal(x, lower_nan_extreme<kLargest>(x, axes, true));
  return where(any(found, axes, keepdims), argmax(cast(found, DType::Int32), axis, keepdims), -1);
}

const Op kNansum{{"numpy", "Nansum", "nansum"}, {"x", "axis", "keepdims"}, lower_nansum};
const Op kNanprod{{"numpy", "Nanprod", "nanprod"}, {"x", "axis", "keepdims"}, lower_nanprod};
const Op kNanmean{{"numpy", "Nanmean", "nanmean"}, {"x", "axis", "keepdims"}, lower_nanmean};
const Op kNanvar{{"numpy", "Nanvar", "nanvar"}, {"x", "axis", "keepdims"}, lower_nanvar};
const Op kNanstd{{"numpy", "Nanstd", "nanstd"}, {"x", "axis", "keepdims"}, lower_nanstd};
const Op kNancumsum{{"numpy", "Nancumsum", "nancumsum"}, {"x", "axis", "dtype"}, lower_nancumsum};
const Op kNancumprod{{"numpy", "Nancumprod", "nancumprod"}, {"x", "axis", "dtype"}, lower_nancumprod};
const Op kNanmax{{"numpy", "Nanmax", "nanmax"}, {"x", "axis", "keepdims"}, lower_nan_extreme<true>};
const Op kNanmin{{"numpy", "Nanmin", "nanmin"}, {"x", "axis", "keepdims"}, lower_nan_extreme<false>};
const Op kNanargmax{{"numpy", "Nanargmax", "nanargmax"}, {"x", "axis", "keepdims"}, lower_nan_arg_extreme<true>};
const Op kNanargmin{{"numpy", "Nanargmin", "nanargmin"}, {"x", "axis", "keepdims"}, lower_nan_arg_extreme<false>};

}  // namespace

Tensor nansum(const Tensor& x, const Axes& axis, bool keepdims) { return kNansum(x, axis, keepdims); }
Tensor nanprod(const Tensor& x, const Axes& axis, bool keepdims) { return kNanprod(x, axis, keepdims); }
Tensor nanmean(const Tensor& x, const Axes& axis, bool keepdims) { return kNanmean(x, axis, keepdims); }
Tensor nanvar(const Tensor& x, const Axes& axis, bool keepdims) { return kNanvar(x, axis, keepdims); }
Tensor nanstd(const Tensor& x, const Axes& axis, bool keepdims) { return kNanstd(x, axis, keepdims); }
Tensor nanmax(const Tensor& x, const Axes& axis, bool keepdims) { return kNanmax(x, axis, keepdims); }
Tensor nanmin(const Tensor& x, const Axes& axis, bool keepdims) { return kNanmin(x, axis, keepdims); }
Tensor nancumsum(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  return kNancumsum(x, axis, dtype);
}
Tensor nancumprod(const Tensor& x, std::optional<int64_t> axis, std::optional<DType> dtype) {
  return kNancumprod(x, axis, dtype);
}
Tensor nanargmax(const Tensor& x, std::optional<int64_t> axis, bool keepdims) { return kNanargmax(x, axis, keepdims); }
Tensor nanargmin(const Tensor& x, std::optional<int64_t> axis, bool keepdims) { return kNanargmin(x, axis, keepdims); }

}  // namespace cornu::ops
