#include <cornu/core/autodiff.h>
#include <cornu/core/jit.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>

#include "tests/support/gradient_check.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

namespace cornu::testing {
namespace {

using random::Seed;
using random::SeedGenerator;

constexpr int64_t kDraws = 100'000;

class Random : public SettingTest {};
CORNU_IN_EVERY_SETTING(Random);

double normal_share(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// Kolmogorov's test, which a true sample fails once in a thousand seeds.
::testing::AssertionResult follows(const Tensor& sample, double (*share_below)(double)) {
  std::vector<double> values = sample.to_vector<double>();
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double distance = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    distance = std::max(distance, std::abs(share_below(values[i]) - ((static_cast<double>(i) + 0.5) / count)));
    if (!std::isfinite(values[i])) return ::testing::AssertionFailure() << "drew " << values[i];
  }
  return ::testing::AssertionResult(distance < 1.95 / std::sqrt(count)) << "distance " << distance;
}

/// Five standard errors of the share of `kDraws` trials that succeed with this probability.
double share_margin(double probability) { return 5 * std::sqrt(probability * (1 - probability) / kDraws); }

TEST_P(Random, FloatsFollowTheirDistributions) {
  for (const DType dtype : {DType::Float32, DType::Float64}) {
    const Tensors drawn = jit([&] {
      return Tensors{random::uniform({kDraws}, -1, 3, dtype, 1), random::normal({kDraws}, 5, 2, dtype, 2),
                     random::truncated_normal({kDraws}, 0, 0.5, dtype, 3)};
    })();
    for (const Tensor& sample : drawn) EXPECT_EQ(sample.dtype(), dtype);
    EXPECT_TRUE(follows(drawn[0], [](double x) { return (x + 1) / 4; }));
    EXPECT_TRUE(follows(drawn[1], [](double x) { return normal_share((x - 5) / 2); }));
    EXPECT_TRUE(follows(
        drawn[2], [](double x) { return (normal_share(2 * x) - normal_share(-2)) / std::erf(std::numbers::sqrt2); }));
    EXPECT_LE(ops::max(ops::abs(drawn[2])).item(), 1);
    EXPECT_GT(ops::max(ops::abs(drawn[1] - 5)).item(), 2 * 3.8);
  }
}

TEST_P(Random, TruncatedNormalInvertsItsDistributionFunction) {
  for (const auto& [dtype, tolerance] : {std::pair(DType::Float32, 1e-6), std::pair(DType::Float64, 1e-14)}) {
    const Tensor z = random::truncated_normal({1000}, 0, 1, dtype, 4);
    const Tensor share = ops::erf(z / std::numbers::sqrt2) / std::erf(std::numbers::sqrt2);
    EXPECT_TRUE(all_close(share, random::uniform({1000}, -1, 1, dtype, 4), tolerance));
  }
}

// Only two floats lie in this range, so half of the draws round to its end.
TEST_P(Random, UniformNeverReachesMaxval) {
  EXPECT_LT(ops::max(random::uniform({1000}, 0x1p24, 0x1p24 + 4, DType::Float32, 1)).item(), 0x1p24 + 4);
}

TEST_P(Random, IntegersAndBoolsHaveTheirShares) {
  const Tensor dice = jit([] { return random::randint({kDraws}, -2, 4, DType::Int32, 1); })();
  std::map<int32_t, double> shares;
  for (const int32_t value : dice.data<int32_t>()) shares[value] += 1.0 / kDraws;
  EXPECT_EQ(shares.size(), 6U);
  for (int32_t value = -2; value < 4; ++value) EXPECT_NEAR(shares[value], 1.0 / 6, share_margin(1.0 / 6));
  EXPECT_TRUE(
      follows(random::randint({kDraws}, 0, int64_t{1} << 50, DType::Int64, 2), [](double x) { return x / 0x1p50; }));

  const Tensor heads = ops::mean(random::bernoulli({kDraws, 3}, Tensor({0.0F, 0.3F, 1.0F}, {3}), DType::Bool, 3), 0);
  EXPECT_EQ(heads[0].item(), 0);
  EXPECT_NEAR(heads[1].item(), 0.3, share_margin(0.3));
  EXPECT_EQ(heads[2].item(), 1);
}

TEST_P(Random, DropoutScalesWhatItKeepsAndItsGradientUsesTheSameMask) {
  const SeedGenerator generator(5);
  const Tensors results = jit([&](const Tensor& x) {
    Tensor y;
    const Tensor slope =
        value_and_grad([&] { return ops::sum(y = random::dropout(x, 0.2, {}, generator)); }, {x}).gradients[0];
    return Tensors{y, slope};
  })(ops::ones({kDraws}));
  EXPECT_TRUE(same_bits(results[0], results[1]));
  EXPECT_NEAR(ops::mean(ops::equal(results[0], 0)).item(), 0.2, share_margin(0.2));
  EXPECT_TRUE(ops::all(ops::equal(results[0], 0) | ops::equal(results[0], 1.25)).item<bool>());

  const Tensor shared = random::dropout(ops::ones({9, 4, 9}), 0.5, Shape{kUnknown, 1, 9}, generator);
  EXPECT_TRUE(same_bits(ops::min(shared, 1), ops::max(shared, 1)));
  EXPECT_GT(ops::var(shared).item(), 0.5);
}

TEST_P(Random, BitsAreTheSameInEverySetting) {
  const auto steps = [](const Setting& setting) {
    const ScopedSetting scope(setting);
    const SeedGenerator generator(7);
    const auto step = jit([&] { return random::randint({317, 331}, 0, int64_t{1} << 62, DType::Int64, generator); });
    Tensors drawn{step(), step(), random::uniform({33}, 0, 1, DType::Float32, generator)};
    EXPECT_EQ(generator.state().value()[1].item(), 3);
    return drawn;
  };
  const Tensors expected = steps({"reference", Mode::Eager});
  EXPECT_FALSE(ops::any(ops::equal(expected[0], expected[1])).item<bool>());
  for (const int threads : {1, 3}) {
    const Tensors actual = steps({GetParam().backend, GetParam().mode, threads});
    for (size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(same_bits(actual[i], expected[i]));
  }
}

TEST_P(Random, NeighbouringDrawsSeedsAndElementsAreUnrelated) {
  const auto draw = [](const Seed& seed) { return random::normal({kDraws}, 0, 1, DType::Float32, seed); };
  const SeedGenerator generator(1);
  const Tensor first = draw(generator);
  EXPECT_TRUE(same_bits(first, draw(1)));
  const Tensor shifted = ops::concatenate({first[Slice{1}], first[Slice{0, 1}]});
  for (const Tensor& other : {draw(generator), draw(2), shifted}) {
    EXPECT_NEAR(ops::mean(first * other).item(), 0, 5 / std::sqrt(kDraws));
  }
}

TEST_P(Random, TheGlobalSeedRestartsEvenACompiledFunction) {
  const auto draw = jit([] { return random::uniform({8}); });
  set_random_seed(3);
  const int64_t seed = random::next_seed();
  const Tensor first = draw();
  EXPECT_FALSE(same_bits(draw(), first));
  EXPECT_NE(random::next_seed(), seed);
  set_random_seed(3);
  EXPECT_TRUE(same_bits(draw(), first));
  EXPECT_EQ(random::next_seed(), seed);
  set_random_seed(4);
  EXPECT_FALSE(same_bits(draw(), first));
}

TEST_P(Random, EveryDistributionTakesAnEmptyShape) {
  using namespace random;
  const Tensors drawn = jit([](const Tensor& x) {
    const Shape& shape = x.shape();
    return Tensors{uniform(shape),       normal(shape, x),        truncated_normal(shape),
                   randint(shape, 0, 2), bernoulli(shape),        random::gamma(shape, 2),
                   beta(shape, 1, 2),    binomial(shape, 5, 0.5), categorical(x, 3),
                   shuffle(x),           shuffle(x, 1),           dropout(x, 0.5)};
  })(ops::zeros({0, 3}));
  for (const Tensor& sample : drawn) EXPECT_EQ(sample.shape(), (Shape{0, 3}));
}

TEST(Distributions, GammaBetaAndBinomialHaveTheirShapesOn_cpu) {
  const ScopedSetting setting({.mode = Mode::Graph});
  const Shape shape{kDraws / 10};
  constexpr DType kType = DType::Float64;
  EXPECT_TRUE(follows(random::gamma(shape, 0.5, kType, 1), [](double x) { return std::erf(std::sqrt(x)); }));
  EXPECT_TRUE(follows(random::gamma(shape, 2, kType, 2), [](double x) { return 1 - ((1 + x) * std::exp(-x)); }));
  EXPECT_TRUE(follows(random::beta(shape, 0.2, 1, kType, 3), [](double x) { return std::pow(x, 0.2); }));
  EXPECT_TRUE(follows(random::beta(shape, 1, 3, kType, 4), [](double x) { return 1 - std::pow(1 - x, 3); }));

  const Tensor few = random::binomial(shape, 3, 0.25, DType::Int32, 5);
  const std::array chances = {27.0 / 64, 27.0 / 64, 9.0 / 64, 1.0 / 64};
  for (size_t k = 0; k < chances.size(); ++k) {
    EXPECT_NEAR(ops::mean(ops::equal(few, k)).item(), chances[k], std::sqrt(10) * share_margin(chances[k]));
  }
  // So many trials are as good as normal, with a mean of np and a variance of np(1 - p).
  const Tensor many = random::binomial({1000}, Tensor::scalar(1e8, kType), 0.2, kType, 6);
  EXPECT_TRUE(follows(many, [](double x) { return normal_share((x - 2e7) / 4000); }));
  EXPECT_TRUE(has_values(random::binomial({2}, 7, Tensor({0.0F, 1.0F}, {2})), {0, 7}));
}

TEST_P(Random, ChoicesHaveTheirShares) {
  const Tensor logits = ops::log(Tensor({1.0F, 0.0F, 3.0F, 0.0F, 5.0F, 0.0F}, {2, 3}));
  const Tensor classes = jit([&] { return random::categorical(logits, kDraws / 10, DType::Int32, 1); })();
  const Tensor shares = ops::mean(ops::one_hot(classes, 3), 1);
  EXPECT_TRUE(has_values(shares, {0.25, 0, 0.75, 0, 1, 0}, std::sqrt(10) * share_margin(0.25)));
  EXPECT_TRUE(has_values(shares[{Slice{}, 1}], {0, 1}, 0));

  const Tensor rows = ops::reshape(ops::arange(2000), {2, 1000});
  const Tensor shuffled = jit([&] { return random::shuffle(rows, -1, 2); })();
  EXPECT_TRUE(same_bits(ops::sort(shuffled), rows));
  EXPECT_TRUE(same_bits(shuffled[0] + 1000, shuffled[1]));
  // In a random order each element is below the next with a chance of 1/2, and the count's variance is (n + 1) / 12.
  EXPECT_NEAR(ops::sum(ops::diff(shuffled[0]) > 0).item(), 499.5, 5 * std::sqrt(1001.0 / 12));
}

TEST(Permutation, EveryOrderIsEquallyLikely) {
  std::map<Ints, double> shares;
  for (int64_t seed = 0; seed < kDraws; ++seed) shares[random::permutation(4, seed)] += 1.0 / kDraws;
  EXPECT_EQ(shares.size(), 24U);
  for (const auto& [order, share] : shares) {
    EXPECT_TRUE(std::ranges::is_permutation(order, Ints{0, 1, 2, 3}));
    EXPECT_NEAR(share, 1.0 / 24, share_margin(1.0 / 24));
  }
  EXPECT_TRUE(random::permutation(0, 1).empty());
  EXPECT_EQ(random::permutation(100, 9), random::permutation(100, 9));
}

}  // namespace
}  // namespace cornu::testing
