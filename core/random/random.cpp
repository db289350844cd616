#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/draw.h>
#include <cornu/core/random/random.h>

#include <cmath>
#include <numbers>

namespace cornu::random {
namespace {

/// mean + stddev * z, where `standard` makes z from a draw.
Tensor located(std::string_view op, const Shape& shape, const Tensor& mean, const Tensor& stddev, DType dtype,
               const Seed& seed, Tensor (*standard)(Draw&, DType)) {
  require_order(op, 0, stddev, stddev, "stddev can't be negative, got {}");
  return ops::named(op, [&] {
    const DType wide = arithmetic_type(dtype);
    const Tensor centre = parameter("mean", mean, shape, wide);
    const Tensor spread = parameter("stddev", stddev, shape, wide);
    Draw draw(shape, seed);
    return ops::cast(standard(draw, wide) * spread + centre, dtype);
  });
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
    const DType wide = arithmetic_type(dtype);
    const Tensor low = parameter("minval", minval, shape, wide);
    const Tensor high = parameter("maxval", maxval, shape, wide);
    const Tensor x = ops::cast(Draw(shape, seed).unit(wide) * (high - low) + low, dtype);
    return ops::where(x < high, x, ops::cast(low, dtype));  // Rounding can reach the end that is excluded.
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
    const Tensor p = parameter("probability", probability, shape, arithmetic_type(ops::float_type({probability})));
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
