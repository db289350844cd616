// The gamma distribution, and those that are drawn from it. They compute in float64.

#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/draw.h>
#include <cornu/core/random/random.h>

#include <bit>
#include <limits>

namespace cornu::random {
namespace {

constexpr DType kWide = DType::Float64;

/// Marsaglia and Tsang's method, for alpha of 1 or more. A try succeeds at least 95 times in 100, so all eight fail,
/// which leaves a value near the mode, fewer than once in 10^10 draws.
Tensor large_gamma(Draw& draw, const Tensor& alpha) {
  constexpr int kTries = 8;
  const Tensor d = alpha - (1.0 / 3);
  const Tensor c = ops::rsqrt(9 * d);
  Tensor factor = 1;
  for (int i = 0; i < kTries; ++i) {
    const Tensor z = standard_normal(draw, kWide);
    const Tensor v = ops::power(1 + c * z, 3);
    // For a negative v the bound is NaN, and so the try fails.
    const Tensor bound = z * z / 2 + d * (1 - v + ops::log(v));
    factor = ops::where(ops::log(1 - draw.unit(kWide)) < bound, v, factor);
  }
  return d * factor;
}

/// The logarithm of a draw for any alpha, since for a small one the draw itself underflows.
Tensor log_of_gamma(Draw& draw, const Tensor& alpha) {
  const Tensor boosted = ops::log(large_gamma(draw, alpha + 1));
  return boosted + ops::log(1 - draw.unit(kWide)) / alpha;
}

Tensor wide_parameter(std::string_view name, const Tensor& value, const Shape& shape) {
  return ops::stop_gradient(parameter(name, value, shape, kWide));
}

void require_positive(std::string_view op, std::string_view name, const Tensor& value) {
  require_order(op, std::numeric_limits<float>::min(), value, value, strformat("{} must be positive, got {{}}", name));
}

void require_floats(DType dtype) {
  if (!is_floating(dtype)) fail("dtype must be a floating-point type, got {}", dtype);
}

/// Each trial succeeds if its uniform number is below p. The median of n such numbers has a beta distribution, and
/// settles half of the trials; the others are again uniform, on one side of it. The state is {successes, n, p}.
TensorTree settle_half(Draw draw, const TensorTree& state) {
  const Tensor& n = state[1];
  const Tensor& p = state[2];
  const Tensor middle = ops::floor((n + 1) / 2);
  const Tensor below = large_gamma(draw, ops::maximum(middle, 1));
  const Tensor median = below / (below + large_gamma(draw, n + 1 - middle));
  const Tensor succeeds = median < p;
  return {state[0] + ops::where(succeeds, middle, 0), ops::where(succeeds, n - middle, ops::relu(middle - 1)),
          ops::where(succeeds, (p - median) / (1 - median), p / median)};
}

}  // namespace

Tensor gamma(const Shape& shape, const Tensor& alpha, DType dtype, const Seed& seed) {
  require_positive("gamma", "alpha", alpha);
  return ops::named("gamma", [&] {
    require_floats(dtype);
    const Tensor a = wide_parameter("alpha", alpha, shape);
    Draw draw(shape, seed);
    return ops::cast(ops::exp(log_of_gamma(draw, a)), dtype);
  });
}

Tensor beta(const Shape& shape, const Tensor& alpha, const Tensor& beta, DType dtype, const Seed& seed) {
  require_positive("beta", "alpha", alpha);
  require_positive("beta", "beta", beta);
  return ops::named("beta", [&] {
    require_floats(dtype);
    const Tensor a = wide_parameter("alpha", alpha, shape);
    const Tensor b = wide_parameter("beta", beta, shape);
    Draw draw(shape, seed);
    const Tensor first = log_of_gamma(draw, a);
    // x / (x + y), from their logarithms. It must not carry them as logits.
    return ops::cast(1 / (1 + ops::exp(log_of_gamma(draw, b) - first)), dtype);
  });
}

Tensor binomial(const Shape& shape, const Tensor& counts, const Tensor& probabilities, DType dtype, const Seed& seed) {
  constexpr uint32_t kMostTrials = std::numeric_limits<int32_t>::max();
  require_order("binomial", 0, counts, counts, "counts can't be negative, got {}");
  require_order("binomial", counts, kMostTrials, counts, "counts must be below 2^31, got {}");
  require_order("binomial", 0, probabilities, probabilities, "a probability can't be below 0, got {}");
  require_order("binomial", probabilities, 1, probabilities, "a probability can't be above 1, got {}");
  return ops::named("binomial", [&] {
    const Draw draw(shape, seed);
    const TensorTree start = {ops::zeros(shape, kWide),
                              ops::broadcast_to(ops::floor(wide_parameter("counts", counts, shape)), shape),
                              ops::broadcast_to(wide_parameter("probabilities", probabilities, shape), shape)};
    const uint32_t most =
        counts.is_literal() ? static_cast<uint32_t>(ops::literal_to_config(counts).as_real()) : kMostTrials;
    const auto round = [&](const Tensor& i, const TensorTree& state) { return settle_half(draw.in_round(i), state); };
    return ops::cast(ops::fori_loop(0, std::bit_width(most), round, start)[0], dtype);
  });
}

}  // namespace cornu::random
