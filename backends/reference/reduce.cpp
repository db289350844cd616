#include <cornu/backends/reference/arithmetic.h>
#include <cornu/backends/reference/kernels.h>

#include <algorithm>
#include <limits>
#include <numeric>

namespace cornu::reference {
namespace {

using ir::Op;

template <class Wide>
Wide identity_of(Op op) {
  using Limits = std::numeric_limits<Wide>;
  switch (op) {
    case Op::ReduceSum: return 0;
    case Op::ReduceProd: return 1;
    case Op::ReduceMax: return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
    default: return Limits::has_infinity ? Limits::infinity() : Limits::max();
  }
}

template <class Wide>
Wide combine(Op op, Wide total, Wide x) {
  switch (op) {
    case Op::ReduceSum: return plus(total, x);
    case Op::ReduceProd: return times(total, x);
    case Op::ReduceMax: return larger(total, x);
    default: return smaller(total, x);
  }
}

}  // namespace

Array reduce(Op op, const Array& x, const TensorSpec& result) {
  const Ints targets = broadcast_positions(result.shape, x.spec.shape);
  return with_wide_type(x.spec.dtype, [&]<class Wide>(Wide) {
    const std::vector<Wide> values = widen<Wide>(x);
    std::vector<Wide> totals(result.shape.numel(), identity_of<Wide>(op));
    for (size_t i = 0; i < values.size(); ++i) totals[targets[i]] = combine(op, totals[targets[i]], values[i]);
    return narrow(totals, result);
  });
}

Array arg_extreme(Op op, const Array& x, const TensorSpec& result) {
  const int64_t length = x.dim(-1);
  return with_wide_type(x.spec.dtype, [&]<class Wide>(Wide) {
    const std::vector<Wide> values = widen<Wide>(x);
    Ints winners(result.shape.numel(), 0);
    const Wide* row = values.data();
    for (int64_t& best : winners) {
      for (int64_t i = 1; i < length; ++i) {
        if (op == Op::ArgMax ? beats_max(row[i], row[best]) : beats_min(row[i], row[best])) best = i;
      }
      row += length;
    }
    return narrow(winners, result);
  });
}

Array arg_sort(const Array& x, const TensorSpec& result) {
  const int64_t length = x.dim(-1);
  return with_wide_type(x.spec.dtype, [&]<class Wide>(Wide) {
    const std::vector<Wide> values = widen<Wide>(x);
    Ints order(values.size());
    for (int64_t start = 0; start < std::ssize(order); start += length) {
      const Wide* row = values.data() + start;
      const std::span<int64_t> part(order.data() + start, length);
      std::iota(part.begin(), part.end(), 0);
      std::ranges::stable_sort(part, [&](int64_t i, int64_t j) { return beats_max(row[j], row[i]); });
    }
    return narrow(order, result);
  });
}

}  // namespace cornu::reference
