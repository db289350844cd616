// Initializers, regularizers, constraints and activations.

#include <cornu/core/ops/ops.h>
#include <cornu/core/random/seed.h>
#include <cornu/layers/activations.h>
#include <cornu/layers/constraints.h>
#include <cornu/layers/initializers.h>
#include <cornu/layers/regularizers.h>
#include <cornu/layers/stft_initializer.h>

#include "tests/support/layer_check.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace cornu::testing {
namespace {

TEST(Initializers, HaveTheirMeanDeviationAndBounds) {
  using namespace initializers;
  // A kernel whose fans are 9 * 40 in and 9 * 100 out.
  const Shape shape{3, 3, 40, 100};
  // The largest distance from the mean, in deviations.
  constexpr double kUniform = std::numbers::sqrt3;
  constexpr double kTruncated = 2 / 0.8796;
  constexpr double kNormal = 6;
  struct Case {
    Ref<Initializer> initializer;
    double mean;
    double variance;
    double reach;
  };
  const std::vector<Case> cases = {
      {RandomUniform({.minval = 1, .maxval = 4}), 2.5, 0.75, kUniform},
      {RandomNormal({.mean = -1, .stddev = 2}), -1, 4, kNormal},
      {TruncatedNormal({.stddev = 1}), 0, 0.8796 * 0.8796, kTruncated},
      {"glorot_uniform", 0, 2.0 / 1260, kUniform},
      {"glorot_normal", 0, 2.0 / 1260, kTruncated},
      {"he_uniform", 0, 2.0 / 360, kUniform},
      {"HeNormal", 0, 2.0 / 360, kTruncated},
      {"lecun_uniform", 0, 1.0 / 360, kUniform},
      {"lecun_normal", 0, 1.0 / 360, kTruncated},
      {VarianceScaling({.scale = 3, .mode = "fan_out", .distribution = "untruncated_normal"}), 0, 3.0 / 900, kNormal},
      {GlorotUniform({.input_axes = Ints{0}, .output_axes = Ints{1, 2}}), 0, 2.0 / 123, kUniform},
  };
  set_random_seed(1);
  for (const auto& [initializer, mean, variance, reach] : cases) {
    SCOPED_TRACE(to_string(write_config(initializer)));
    const Tensor x = (read_config<Ref<Initializer>>(write_config(initializer))(shape) - mean) / std::sqrt(variance);
    // With 36,000 values these two estimates have deviations of 0.0053 and at most 0.0075.
    EXPECT_NEAR(ops::mean(x).item(), 0, 0.025);
    EXPECT_NEAR(ops::mean(x * x).item(), 1, 0.035);
    EXPECT_LE(ops::max(ops::abs(x)).item(), reach * 1.0001);
    EXPECT_GE(ops::max(ops::abs(x)).item(), reach == kNormal ? 3 : reach * 0.99);
  }
}

TEST(Initializers, RepeatOnlyWithASeed) {
  const initializers::HeNormal seeded({.seed = 4});
  EXPECT_TRUE(same_bits(seeded({3, 3}), seeded({3, 3})));
  const initializers::HeNormal unseeded;
  EXPECT_FALSE(same_bits(unseeded({3, 3}), unseeded({3, 3})));
}

TEST(Initializers, GiveExactValues) {
  const std::vector<std::pair<Ref<Initializer>, std::vector<double>>> cases = {
      {"zeros", {0, 0, 0, 0, 0, 0}},
      {"ones", {1, 1, 1, 1, 1, 1}},
      {initializers::Constant(0.1), {0.1, 0.1, 0.1, 0.1, 0.1, 0.1}},
      {initializers::Constant({1, 2, 3}), {1, 2, 3, 1, 2, 3}},
      {initializers::Identity(2), {2, 0, 0, 0, 2, 0}},
  };
  for (const auto& [initializer, expected] : cases) {
    EXPECT_TRUE(
        has_values(read_config<Ref<Initializer>>(write_config(initializer))({2, 3}, DType::Float64), expected, 0));
  }
}

TEST(Initializers, OrthogonalIsSoAlongItsShorterSide) {
  for (const Shape& shape : {Shape{7, 3}, Shape{3, 7}, Shape{4, 4}, Shape{2, 3, 5}}) {
    Tensor q = ops::reshape(initializers::Orthogonal({.gain = 2})(shape), {-1, shape[-1]});
    if (q.dim(0) < q.dim(1)) q = ops::transpose(q);
    EXPECT_TRUE(all_close(ops::matmul(ops::transpose(q), q), 4.0 * ops::eye(q.dim(1)))) << shape;
  }
  // A QR factorization whose signs are left as they come always gives this element the same one.
  int positive = 0;
  for (int seed = 0; seed < 40; ++seed)
    positive += initializers::Orthogonal({.seed = seed})({2, 2})[{0, 0}].item() > 0 ? 1 : 0;
  EXPECT_NEAR(positive, 20, 12);
}

TEST(Initializers, StftIsAWindowTimesEachWave) {
  using initializers::STFT;
  const std::vector<std::pair<Ref<Initializer>, std::vector<double>>> cases = {
      {STFT({.scaling = "spectrum"}), {0, 0, 0, 0.5, 0, -0.5, 0.5, -0.5, 0.5, 0, 0, 0}},
      {STFT({.side = "imag", .scaling = {}, .periodic = true}), {0, 0, 0, 0, -0.5, 0, 0, 0, 0, 0, 0.5, 0}},
      {STFT({.window = Config::list({3, 0, 4, 0})}), {0.6, 0.6, 0.6, 0, 0, 0, 0.8, -0.8, 0.8, 0, 0, 0}},
  };
  for (const auto& [initializer, expected] : cases) {
    EXPECT_TRUE(has_values(read_config<Ref<Initializer>>(write_config(initializer))({4, 1, 3}), expected));
  }
  // SciPy's first two weights of five.
  for (const auto& [window, expected] :
       std::vector<std::pair<std::string, std::vector<double>>>{{"boxcar", {1, 1}},
                                                                {"hamming", {0.08, 0.54}},
                                                                {"blackman", {0, 0.34}},
                                                                {"blackmanharris", {6e-5, 0.21747}},
                                                                {"nuttall", {3.628e-4, 0.2269824}},
                                                                {"flattop", {-4.21051e-4, -0.05473684}},
                                                                {"bartlett", {0, 0.5}},
                                                                {"triang", {1.0 / 3, 2.0 / 3}},
                                                                {"cosine", {0.309017, 0.809017}}}) {
    EXPECT_TRUE(has_values(STFT({.window = window, .scaling = {}})({5, 1, 2})[{Slice{0, 2}, 0, 0}], expected))
        << window;
  }
  EXPECT_TRUE(throws_with([] { STFT({.window = "kaiser"}); }, {"STFT", "kaiser", "hann"}));
}

TEST(Regularizers, SumTheirPenalties) {
  const Tensor x({1.F, -2.F}, {2});
  EXPECT_TRUE(has_values(Ref<Regularizer>("l1")(x), {0.03}));
  EXPECT_TRUE(has_values(regularizers::L2({.l2 = 0.5})(x), {2.5}));
  EXPECT_TRUE(has_values(regularizers::L1L2({.l1 = 1, .l2 = 2})(x), {13}));
  // The rows' cosines are 0.6, 0 and 0.8, and the columns' is 12 / sqrt(10 * 20).
  const Tensor matrix({1.F, 0.F, 3.F, 4.F, 0.F, -2.F}, {3, 2});
  EXPECT_TRUE(has_values(regularizers::OrthogonalRegularizer({.factor = 3})(matrix), {1.4}));
  EXPECT_TRUE(has_values(regularizers::OrthogonalRegularizer({1, "columns"})(matrix), {12 / std::sqrt(200.0)}));
  EXPECT_TRUE(write_config(Ref<Regularizer>("l2")) == saved("keras.regularizers", "L2", Config::dict({{"l2", 0.01}})));
}

TEST(Constraints, MoveEachColumn) {
  using namespace constraints;
  // The columns' norms are 5, 0.5 and 0.
  const Tensor weight({3.F, -0.3F, 0.F, 4.F, 0.4F, 0.F}, {2, 3});
  const std::vector<std::pair<Ref<Constraint>, std::vector<double>>> cases = {
      {"non_neg", {3, 0, 0, 4, 0.4, 0}},
      {"max_norm", {1.2, -0.3, 0, 1.6, 0.4, 0}},
      {"unit_norm", {0.6, -0.6, 0, 0.8, 0.8, 0}},
      {MinMaxNorm({.min_value = 1.5, .max_value = 3, .rate = 0.5, .axis = {0}}), {2.4, -0.6, 0, 3.2, 0.8, 0}},
  };
  for (const auto& [constraint, expected] : cases) {
    EXPECT_TRUE(has_values(read_config<Ref<Constraint>>(write_config(constraint))(weight), expected));
  }
}

TEST(Activations, FollowTheirFormulas) {
  const std::vector<double> points{-4, -0.5, 0, 2, 7};
  const std::vector<std::pair<std::string, double (*)(double)>> cases = {
      {"linear", [](double x) { return x; }},
      {"relu", [](double x) { return std::max(x, 0.0); }},
      {"relu6", [](double x) { return std::clamp(x, 0.0, 6.0); }},
      {"leaky_relu", [](double x) { return x < 0 ? 0.2 * x : x; }},
      {"sigmoid", [](double x) { return 1 / (1 + std::exp(-x)); }},
      {"hard_sigmoid", [](double x) { return std::clamp(x / 6 + 0.5, 0.0, 1.0); }},
      {"tanh", [](double x) { return std::tanh(x); }},
      {"softplus", [](double x) { return std::log1p(std::exp(x)); }},
      {"softsign", [](double x) { return x / (1 + std::abs(x)); }},
      {"swish", [](double x) { return x / (1 + std::exp(-x)); }},
      {"gelu", [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }},
      {"elu", [](double x) { return x > 0 ? x : std::expm1(x); }},
      {"selu", [](double x) { return 1.05070098 * (x > 0 ? x : 1.67326324 * std::expm1(x)); }},
      {"exponential", [](double x) { return std::exp(x); }},
      {"celu", [](double x) { return x > 0 ? x : std::expm1(x); }},
      {"hard_shrink", [](double x) { return std::abs(x) > 0.5 ? x : 0; }},
      {"soft_shrink", [](double x) { return x - std::clamp(x, -0.5, 0.5); }},
      {"tanh_shrink", [](double x) { return x - std::tanh(x); }},
      {"hard_swish", [](double x) { return x * std::clamp((x / 6) + 0.5, 0.0, 1.0); }},
      {"hard_tanh", [](double x) { return std::clamp(x, -1.0, 1.0); }},
      {"log_sigmoid", [](double x) { return -std::log1p(std::exp(-x)); }},
      {"mish", [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }},
      {"sparse_plus", [](double x) { return std::abs(x) < 1 ? (x + 1) * (x + 1) / 4 : std::max(x, 0.0); }},
      {"sparse_sigmoid", [](double x) { return std::clamp((x + 1) / 2, 0.0, 1.0); }},
      {"squareplus", [](double x) { return (x + std::hypot(x, 2)) / 2; }},
      {"sparsemax", [](double x) { return x == 7 ? 1.0 : 0.0; }},
      // The points' exponentials add up to 1105.6470606.
      {"softmax", [](double x) { return std::exp(x) / 1105.6470606; }},
      {"log_softmax", [](double x) { return x - std::log(1105.6470606); }},
  };
  for (const auto& [name, formula] : cases) {
    std::vector<double> expected(points.size());
    std::ranges::transform(points, expected.begin(), formula);
    EXPECT_TRUE(has_values(ActivationFunction(name)(Tensor(points, {5})), expected, 1e-7)) << name;
  }
}

TEST(Activations, AreSavedByName) {
  EXPECT_TRUE(write_config(ActivationFunction(ops::relu)) == "relu");
  const auto twice = [](const Tensor& x) { return x + x; };
  EXPECT_TRUE(throws_with([&] { write_config(ActivationFunction(twice)); }, {"register_activation"}));
  EXPECT_TRUE(throws_with([&] { register_activation("relu", twice); }, {"built in"}));
  register_activation("test>twice", twice);
  EXPECT_TRUE(has_values(read_config<ActivationFunction>(write_config(ActivationFunction("test>twice")))(2.0), {4}));
}

}  // namespace
}  // namespace cornu::testing
