#include <cornu/core/autodiff.h>
#include <cornu/core/ops/ops.h>

#include "tests/support/gradient_check.h"

#include <cmath>
#include <limits>

namespace cornu::testing {
namespace {

struct HalfFormat {
  DType dtype;
  int fraction_bits;
  int bias;

  /// What the bits of a finite, positive value mean. Those of infinity give the next power of two.
  double value(int bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits % (1 << fraction_bits);
    return std::ldexp(exponent == 0 ? 2 * fraction : fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
  }
  int infinity() const { return ((2 * bias) + 1) << fraction_bits; }
};

constexpr HalfFormat kFloat16{DType::Float16, 10, 15};
constexpr HalfFormat kBFloat16{DType::BFloat16, 7, 127};

class Halves : public SettingTest {
 protected:
  static Tensor computed(const Tensor& x, FunctionRef<Tensor(const Tensor&)> function) {
    return run_in(GetParam(), [&](std::span<const Tensor> at) { return Tensors{function(at[0])}; }, {x})[0];
  }
};
CORNU_IN_EVERY_SETTING(Halves);

TEST_P(Halves, EveryValueRoundsToTheNearestAndTiesToEven) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  for (const HalfFormat& format : {kFloat16, kBFloat16}) {
    std::vector<float> given{std::nanf(""), static_cast<float>(-kInfinity)};
    std::vector<double> expected{std::nan(""), -kInfinity};
    // The subnormals of bfloat16 are float32's, which a backend may take for zero.
    for (int bits = format.dtype == DType::Float16 ? 0 : 128; bits < format.infinity(); ++bits) {
      const double low = format.value(bits);
      const double high = bits + 1 == format.infinity() ? kInfinity : format.value(bits + 1);
      const auto middle = static_cast<float>((low + format.value(bits + 1)) / 2);
      given.insert(given.end(), {static_cast<float>(-low), std::nextafter(middle, 0.0F), middle,
                                 std::nextafter(middle, static_cast<float>(kInfinity))});
      expected.insert(expected.end(), {-low, low, bits % 2 == 0 ? low : high, high});
    }
    const Tensor halves =
        computed(Tensor(given, {std::ssize(given)}), [&](const Tensor& x) { return ops::cast(x, format.dtype); });
    EXPECT_EQ(halves.buffer().size(), 2 * given.size());
    EXPECT_TRUE(has_values(halves, expected, 0));
    EXPECT_TRUE(
        has_values(computed(halves, [](const Tensor& x) { return ops::cast(x, DType::Float32); }), expected, 0));
  }
}

TEST_P(Halves, AnOpRoundsOnceAndKeepsTheType) {
  const Tensor large = ops::cast(ops::ones({3, 100}) * 60000, DType::Float16);
  const Tensor mean = computed(large, [](const Tensor& x) { return ops::mean(x, 1); });
  EXPECT_EQ(mean.dtype(), DType::Float16);
  EXPECT_TRUE(has_values(mean, {60000, 60000, 60000}, 0));
  EXPECT_TRUE(std::isinf(computed(large, [](const Tensor& x) { return ops::max((x + x) / 2); }).item()));
  // 257 is a tie between 256 and 258.
  const Tensor edge = Tensor::scalar(256, DType::BFloat16);
  EXPECT_EQ(computed(edge, [](const Tensor& x) { return x + 1 + 1; }).item(), 256);
  EXPECT_EQ(computed(edge, [](const Tensor& x) { return x + 2; }).item(), 258);
  EXPECT_EQ((edge + large).dtype(), DType::Float32);
}

TEST_P(Halves, GradientsPassThroughLoopsAndBranches) {
  const Tensor rows = ops::cast(Tensor({2.0F, 3.0F, 0.5F}, {3}), DType::BFloat16);
  const Tensor gradient = computed(rows, [](const Tensor& x) {
    const auto product = [&] {
      const auto multiply = [](const TensorTree& carry, const TensorTree& row) {
        return ops::ScanResult{carry.leaf() * row.leaf(), {}};
      };
      Tensor all = ops::scan(multiply, Tensor::scalar(1, x.dtype()), x).carry;
      return ops::cond(all > 0, [&] { return all * 2; }, [&] { return all; }).leaf();
    };
    return value_and_grad(product, Tensors{x}).gradients[0];
  });
  EXPECT_EQ(gradient.dtype(), DType::BFloat16);
  EXPECT_TRUE(has_values(gradient, {3, 2, 12}, 0));
}

TEST_P(Halves, AttentionAndItsGradientsStayNearThoseOfFloat32) {
  const auto attend = [](std::span<const Tensor> x) {
    return Tensors{ops::cast(ops::dot_product_attention(x[0], x[1], x[2], {}, {}, 0.3, true), DType::Float32)};
  };
  const auto both_ways = [&](std::span<const Tensor> x) {
    Tensors results = weighted_gradients(attend, x);
    results.push_back(ops::dot_product_attention(x[0], x[1], x[2]));
    return results;
  };
  for (const DType half : {DType::Float16, DType::BFloat16}) {
    Tensors narrow;
    Tensors wide;
    for (const int seed : {1, 2, 3}) {
      narrow.push_back(ops::cast(random_tensor({2, 20, 2, 16}, seed), half));
      wide.push_back(ops::cast(narrow.back(), DType::Float32));
    }
    const Tensors expected = run_in({"reference", Mode::Eager}, both_ways, wide);
    const Tensors actual = run_in(GetParam(), both_ways, narrow);
    const double ulp = half == DType::Float16 ? 0x1p-10 : 0x1p-7;
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].dtype(), half);
      EXPECT_LT(ops::max(ops::abs(actual[i] - expected[i])).item(), 2 * ulp * ops::max(ops::abs(expected[i])).item());
    }
  }
}

}  // namespace
}  // namespace cornu::testing
