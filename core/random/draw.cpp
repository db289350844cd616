#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/draw.h>

#include <limits>
#include <numbers>

namespace cornu::random {

Draw::Draw(const Shape& shape, const Seed& seed) {
  if (!shape.is_known() || shape.numel() > std::numeric_limits<int32_t>::max()) {
    fail("expected a known shape of fewer than 2^31 elements, got {}", shape);
  }
  index_ = prim::reshape(prim::iota(shape.numel()), shape);
  // Each draw has a 64-bit key of its own: the mixed seed plus the number of the draw.
  const Tensor state = seed.next();
  const Tensor key = state[0] + state[1];
  low_ = ops::cast(key, DType::Int32);
  high_ = ops::cast(ops::floor_divide(key, kWordValues), DType::Int32);
}

Tensor Draw::word() {
  const int32_t stream = streams_++;
  return ir::apply(ir::Op::Threefry, {low_, stream == 0 ? high_ : high_ + stream, index_});
}

Tensor Draw::unit(DType dtype) {
  Tensor u = ops::cast(word(), dtype) * 0x1p-32 + 0.5;
  if (dtype == DType::Float64) u = u + (ops::cast(word(), dtype) * 0x1p-64 + 0x1p-33);
  // The largest words round up to 1.
  return ops::minimum(u, dtype == DType::Float64 ? 1 - 0x1p-53 : 1 - 0x1p-24);
}

Draw Draw::in_round(const Tensor& round) const {
  Draw own = *this;
  own.high_ = high_ + round * 1024;
  return own;
}

namespace {

/// cos(pi t) for t from -1 to 1. For float32 it is the series of sin(pi (1/2 - |t|)), which vectorises as `cos`
/// doesn't.
Tensor cosine_of_half_turns(const Tensor& t) {
  if (t.dtype() == DType::Float64) return ops::cos(t * std::numbers::pi);
  const Tensor angle = (0.5 - ops::abs(t)) * std::numbers::pi;
  const Tensor square = angle * angle;
  Tensor series = square * (-1.0 / 39916800);
  for (const double factor : {1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6}) series = (series + factor) * square;
  return (series + 1) * angle;
}

}  // namespace

// Box and Muller's transform. The radius comes from a float in (0, 1] that is dense near 0, which gives the tails.
Tensor standard_normal(Draw& draw, DType dtype) {
  const Tensor u = ops::abs(ops::cast(draw.word(), dtype) + 0.5) * 0x1p-31;
  const Tensor half_turns = ops::cast(draw.word(), dtype) * 0x1p-31;
  return ops::sqrt(ops::abs(ops::log(u) * 2)) * cosine_of_half_turns(half_turns);
}

Tensor parameter(std::string_view name, const Tensor& value, const Shape& shape, DType dtype) {
  if (!is_floating(dtype)) fail("dtype must be a floating-point type, got {}", dtype);
  ops::require_broadcast(name, value.shape(), shape);
  return ops::convert(value, dtype);
}

void require_order(std::string_view op, const Tensor& low, const Tensor& high, const Tensor& shown,
                   std::string_view message) {
  if (!low.is_literal() || !high.is_literal()) {
    ops::check(low <= high, shown, strformat("{}: {}", op, message));
  } else if (const auto number = ops::literal_to_config; !(number(low).as_real() <= number(high).as_real())) {
    fail("{}: {}", op, strformat(message, number(shown).as_real()));
  }
}

}  // namespace cornu::random
