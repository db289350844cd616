#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>

#include <cmath>
#include <limits>
#include <numbers>

namespace cornu::random {
namespace {

constexpr int64_t kWordValues = int64_t{1} << 32;

/// One draw: any number of independent 32-bit words for each element of a shape.
class Draw {
 public:
  Draw(const Shape& shape, const Seed& seed) {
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

  /// The next word, as int32.
  Tensor word() {
    const int32_t stream = streams_++;
    return ir::apply(ir::Op::Threefry, {low_, stream == 0 ? high_ : high_ + stream, index_});
  }

  /// Floats in [0, 1).
  Tensor unit(DType dtype) {
    Tensor u = ops::cast(word(), dtype) * 0x1p-32 + 0.5;
    if (dtype == DType::Float64) u = u + (ops::cast(word(), dtype) * 0x1p-64 + 0x1p-33);
    // The largest words round up to 1.
    return ops::minimum(u, dtype == DType::Float64 ? 1 - 0x1p-53 : 1 - 0x1p-24);
  }

 private:
  Tensor index_;
  Tensor low_;
  Tensor high_;
  int32_t streams_ = 0;
};

/// A distribution's parameter, in the float type of the result.
Tensor parameter(std::string_view name, const Tensor& value, const Shape& shape, DType dtype) {
  if (!is_floating(dtype)) fail("dtype must be a floating-point type, got {}", dtype);
  ops::require_broadcast(name, value.shape(), shape);
  return ops::convert(value, dtype);
}

/// Checks that `low <= high`: at once for numbers, and when the step runs for tensors. "{}" in `message` is `shown`.
void require_order(std::string_view op, const Tensor& low, const Tensor& high, const Tensor& shown,
                   std::string_view message) {
  if (!low.is_literal() || !high.is_literal()) {
    ops::check(low <= high, shown, strformat("{}: {}", op, message));
  } else if (const auto number = ops::literal_to_config; !(number(low).as_real() <= number(high).as_real())) {
    fail("{}: {}", op, strformat(message, number(shown).as_real()));
  }
}

/// mean + stddev * z, where `standard` makes z from a draw.
Tensor located(std::string_view op, const Shape& shape, const Tensor& mean, const Tensor& stddev, DType dtype,
               const Seed& seed, Tensor (*standard)(Draw&, DType)) {
  require_order(op, 0, stddev, stddev, "stddev can't be negative, got {}");
  return ops::named(op, [&] {
    const Tensor centre = parameter("mean", mean, shape, dtype);
    const Tensor spread = parameter("stddev", stddev, shape, dtype);
    Draw draw(shape, seed);
    return standard(draw, dtype) * spread + centre;
  });
}

// Box and Muller's transform. The radius comes from a float in (0, 1] that is dense near 0, which gives the tails.
Tensor standard_normal(Draw& draw, DType dtype) {
  const Tensor u = ops::abs(ops::cast(draw.word(), dtype) + 0.5) * 0x1p-31;
  const Tensor angle = ops::cast(draw.word(), dtype) * (std::numbers::pi * 0x1p-31);
  return ops::sqrt(ops::abs(ops::log(u) * 2)) * ops::cos(angle);
}

// Inverts the distribution function: z = sqrt(2) t, where erf(t) = p, and p is uniform within erf(sqrt(2)) of 0.
Tensor standard_truncated_normal(Draw& draw, DType dtype) {
  constexpr double kHalfRootPi = 0.5 / std::numbers::inv_sqrtpi;
  const Tensor p = (draw.unit(dtype) * 2 - 1) * std::erf(std::numbers::sqrt2);
  // This start is within 1%, and each of Newton's steps squares the error.
  Tensor t = p * (kHalfRootPi - ops::log1p(-p * p) * 0.243);
  for (int step = 0; step < (dtype == DType::Float64 ? 3 : 2); ++step) {
    t = t - (ops::erf(t) - p) * ops::exp(t * t) * kHalfRootPi;
  }
  return ops::clip(t * std::numbers::sqrt2, -2, 2);
}

Shape noise_for(const Shape& shape, const std::optional<Shape>& noise_shape) {
  Shape noise = noise_shape.value_or(shape);
  for (int64_t axis = -std::min(noise.rank(), shape.rank()); axis < 0; ++axis) {
    if (noise[axis] == kUnknown) noise = noise.with(axis, shape[axis]);
  }
  ops::require_broadcast("noise_shape", noise, shape);
  return noise;
}

}  // namespace

Tensor uniform(const Shape& shape, const Tensor& minval, const Tensor& maxval, DType dtype, const Seed& seed) {
  require_order("uniform", minval, maxval, minval, "minval can't be above maxval, got {}");
  return ops::named("uniform", [&] {
    const Tensor low = parameter("minval", minval, shape, dtype);
    const Tensor high = parameter("maxval", maxval, shape, dtype);
    const Tensor x = Draw(shape, seed).unit(dtype) * (high - low) + low;
    return ops::where(x < high, x, low);  // Rounding can reach the end that is excluded.
  });
}

Tensor normal(const Shape& shape, const Tensor& mean, const Tensor& stddev, DType dtype, const Seed& seed) {
  return located("normal", shape, mean, stddev, dtype, seed, standard_normal);
}

Tensor truncated_normal(const Shape& shape, const Tensor& mean, const Tensor& stddev, DType dtype, const Seed& seed) {
  return located("truncated_normal", shape, mean, stddev, dtype, seed, standard_truncated_normal);
}

Tensor randint(const Shape& shape, int64_t minval, int64_t maxval, DType dtype, const Seed& seed) {
  return ops::named("randint", [&] {
    if (!is_integer(dtype)) fail("dtype must be an integer type, got {}", dtype);
    int64_t count = 0;
    if (minval >= maxval || __builtin_sub_overflow(maxval, minval, &count)) {
      fail("expected 1 to 2^63 - 1 integers from minval up to maxval, got {} and {}", minval, maxval);
    }
    for (const int64_t end : {minval, maxval - 1}) literal_as(end, dtype);  // Throws if the type can't hold it.
    // With 64 bits, the remainder's bias is count / 2^64.
    Draw draw(shape, seed);
    const Tensor high = ops::cast(draw.word(), DType::Int64) * kWordValues;
    return ops::cast(ops::mod(high + draw.word(), count) + minval, dtype);
  });
}

Tensor bernoulli(const Shape& shape, const Tensor& probability, DType dtype, const Seed& seed) {
  require_order("bernoulli", 0, probability, probability, "a probability can't be below 0, got {}");
  require_order("bernoulli", probability, 1, probability, "a probability can't be above 1, got {}");
  return ops::named("bernoulli", [&] {
    const Tensor p = parameter("probability", probability, shape, ops::float_type({probability}));
    return ops::cast(Draw(shape, seed).unit(p.dtype()) < p, dtype);
  });
}

Tensor dropout(const Tensor& inputs, double rate, const std::optional<Shape>& noise_shape, const Seed& seed) {
  return ops::named("dropout", [&] {
    if (!(rate >= 0) || rate >= 1) fail("rate must be at least 0 and below 1, got {}", rate);
    if (inputs.is_symbolic()) fail("in a Functional graph, use the Dropout layer");
    const Shape noise = noise_for(inputs.shape(), noise_shape);
    Tensor x = ops::without_mask(ops::to_float(inputs));
    if (rate == 0) return x;
    // Comparing the words themselves spares their conversion to floats.
    const int64_t lowest_kept = static_cast<int64_t>(rate * kWordValues) - (kWordValues / 2);
    return ops::where(Draw(noise, seed).word() >= lowest_kept, x * (1 / (1 - rate)), 0);
  });
}

}  // namespace cornu::random
