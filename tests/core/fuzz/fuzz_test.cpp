// Random graphs give the same outputs, gradients and variables on every backend and in every mode.
// A failure prints the graph and its plan. The test's name holds the seed: --gtest_filter='*cpu_small_17' runs one.

#include <cornu/core/autodiff.h>
#include <cornu/core/distribution/data_parallel.h>
#include <cornu/core/format.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/program.h>

#include "tests/core/fuzz/random_graph.h"
#include "tests/support/gradient_check.h"

#include <algorithm>
#include <cmath>

namespace cornu::testing {
namespace {

constexpr uint64_t kSmallSeeds = 300;
constexpr uint64_t kLargeSeeds = 60;

struct Trial {
  std::string backend;
  bool large;
  uint64_t seed;
};

std::ostream& operator<<(std::ostream& stream, const Trial& trial) {
  return stream << trial.backend << (trial.large ? "_large_" : "_small_") << trial.seed;
}

std::vector<Trial> trials() {
  std::vector<Trial> all;
  for (const std::string& backend : tested_backends()) {
    for (uint64_t seed = 0; seed < kSmallSeeds; ++seed) all.push_back({backend, false, seed});
  }
  for (uint64_t seed = 0; seed < kLargeSeeds; ++seed) all.push_back({tested_backend(), true, seed});
  return all;
}

/// A random training step: a graph, perhaps its gradients, and an update of the variables by those.
class RandomStep {
 public:
  explicit RandomStep(const Trial& trial) {
    Dice dice((2 * trial.seed) + (trial.large ? 1 : 0));
    recipe_.seed = dice.next();
    recipe_.dtype = dice.among<DType>({DType::Float32, DType::Float32, DType::Float64, DType::Float64, DType::Int32});
    recipe_.most = trial.large ? 250000 : 600;
    recipe_.steps = dice.between(3, trial.large ? 14 : 30);
    recipe_.compares_rounded = !trial.large || recipe_.dtype == DType::Float64;
    differentiates_ = is_floating(recipe_.dtype) && !dice.one_in(3);

    const std::vector<Shape> large{{384, 256},   {347, 307},   {30000, 4},    {3, 40001},       {131072},
                                   {64, 48, 40}, {37, 53, 61}, {2, 300, 200}, {32, 16, 16, 16}, {9, 27, 26, 17}};
    Ints main;
    if (trial.large) {
      main = dice.among(large).dims();
    } else {
      for (int64_t k = dice.between(1, 3); k > 0; --k) main.push_back(dice.between(1, 6));
      if (main.size() < 3 || dice.one_in(2)) main.push_back(dice.among<int64_t>({1, 2, 4}) * dice.between(1, 9));
      recipe_.most = std::max(recipe_.most, Shape(main).numel());
    }
    const Ints tail(main.begin() + dice.below(std::ssize(main)), main.end());
    input_shapes_ = {main, Shape(main).with(-1, 1), tail, main};
    variable_shapes_ = {main, main, tail, {}};
  }

  DType dtype() const { return recipe_.dtype; }

  /// The outputs of two steps, each followed by the variables. `explanation` gets the plan, if there is one.
  Tensors run(const Setting& setting, DType dtype, std::string* explanation = nullptr) const {
    const ScopedSetting scope(setting);
    Variables variables;
    for (const Tensor& initial : draw(variable_shapes_, 100, dtype)) variables.emplace_back(initial);
    const auto step = [&](const TensorTree& inputs) { return TensorTree(compute(inputs.flatten(), variables)); };
    std::unique_ptr<Program> program;
    Tensors results;
    for (const uint32_t seed : {200, 300}) {
      const Tensors inputs = draw(input_shapes_, seed, dtype);
      if (setting.mode != Mode::Eager && !program) {
        program = std::make_unique<Program>(setting.mode, specs_of(inputs), step);
        if (explanation != nullptr) *explanation = program->explain();
      }
      for (const Tensor& output : (program ? (*program)(inputs) : step(inputs)).flatten()) results.push_back(output);
      results.insert(results.end(), variables.begin(), variables.end());
    }
    return results;
  }

 private:
  /// Both float types get the same values.
  static Tensors draw(const std::vector<Shape>& shapes, uint32_t seed, DType dtype) {
    Tensors tensors;
    for (const Shape& shape : shapes) {
      tensors.push_back(is_floating(dtype) ? prim::cast(random_tensor(shape, ++seed, -kStateBound, kStateBound), dtype)
                                           : random_tensor(shape, ++seed, -99, 99, dtype));
    }
    return tensors;
  }

  Tensors compute(const Tensors& inputs, const Variables& variables) const {
    GraphRecipe recipe = recipe_;
    recipe.dtype = inputs.front().dtype();
    if (!differentiates_) return random_graph(recipe, inputs, variables);

    Tensors outputs;
    const auto loss = [&] {
      outputs = random_graph(recipe, inputs, variables);
      Tensor total = prim::scalar(0, inputs.front());
      for (const Tensor& y : outputs) total = prim::add(total, prim::sum_to(ir::apply(ir::Op::Sin, {y}), {}));
      return total;
    };
    if (recipe.seed % 2 == 0) {
      for (const Tensor& gradient : value_and_grad(loss, inputs).gradients) outputs.push_back(gradient);
      return outputs;
    }
    const Tensors gradients = value_and_grad(loss, variables).gradients;
    for (size_t k = 0; k < variables.size(); ++k) {
      // A mean of the two stays within the bound. The gradient is scaled as if the loss were a mean too.
      const double share = static_cast<double>(gradients[k].numel()) / static_cast<double>(inputs.front().numel());
      const Tensor step = ir::apply(ir::Op::Tanh, {prim::mul(gradients[k], prim::scalar(share, gradients[k]))});
      variables[k].assign(prim::mul(prim::sub(variables[k], step), prim::scalar(0.5, step)));
    }
    return outputs;
  }

  GraphRecipe recipe_;
  bool differentiates_ = false;
  std::vector<Shape> input_shapes_;
  std::vector<Shape> variable_shapes_;
};

/// The largest difference between elements, or NaN if there is one.
double distance(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = a.to_vector<double>();
  const std::vector<double> right = b.to_vector<double>();
  double largest = 0;
  for (const double *l = left.data(), *r = right.data(), *end = l + left.size(); l != end; ++l, ++r) {
    const double difference = *l > *r ? *l - *r : *r - *l;
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

/// How far each result may be from the expected one. A random graph can magnify rounding errors by any amount, so for
/// float32 that is measured, as the reference backend's own distance from the same graph in float64.
std::vector<double> allowances(const RandomStep& step, const Tensors& expected) {
  const Setting oracle{"reference", Mode::Eager};
  const Tensors precise = step.dtype() == DType::Float32 ? step.run(oracle, DType::Float64) : Tensors{};
  const ScopedSetting scope(oracle);
  std::vector<double> allowed;
  for (const Tensor& result : expected) {
    const double size = std::max(1.0, distance(result, prim::full(result.spec(), 0)));
    switch (step.dtype()) {
      case DType::Float32: allowed.push_back((5e-5 * size) + (50 * distance(result, precise[allowed.size()]))); break;
      case DType::Float64: allowed.push_back(1e-9 * size); break;
      default: allowed.push_back(0);
    }
  }
  return allowed;
}

::testing::AssertionResult within(const Tensors& actual, const Tensors& expected, const std::vector<double>& allowed) {
  if (specs_of(actual) != specs_of(expected)) return results_agree(actual, expected, 0);
  for (size_t k = 0; k < actual.size(); ++k) {
    const double off = distance(actual[k], expected[k]);
    if (off <= allowed[k]) continue;
    return ::testing::AssertionFailure() << strformat(
               "in step {}, result {} of the outputs and variables is off by {} where {} is allowed: {}",
               1 + (2 * k / actual.size()), k % (actual.size() / 2), off, allowed[k],
               all_close(actual[k], expected[k], allowed[k]).message());
  }
  return ::testing::AssertionSuccess();
}

class RandomGraph : public ::testing::TestWithParam<Trial> {};

TEST_P(RandomGraph, AgreesWithEagerReference) {
  const Trial& trial = GetParam();
  const RandomStep step(trial);
  const ScopedSetting scope({"reference", Mode::Eager});
  const Tensors expected = step.run({"reference", Mode::Eager}, step.dtype());
  const std::vector<double> allowed = allowances(step, expected);
  const auto explain = [&](const Setting& setting) {
    std::string text;
    step.run(setting, step.dtype(), &text);
    return text;
  };

  // The reference backend's graph mode tells a fault in tracing or the common passes from one in the cpu backend.
  const bool compiles = trial.backend != "reference";
  for (const Mode mode : compiles ? std::vector{Mode::Eager, Mode::Graph, Mode::Jit} : std::vector{Mode::Graph}) {
    const Setting setting{trial.backend, mode, std::vector{2, 5, 1, 3}[(trial.seed + static_cast<int>(mode)) % 4]};
    ASSERT_TRUE(within(step.run(setting, step.dtype()), expected, allowed))
        << setting << " on " << setting.threads << " threads\n"
        << explain({"reference", Mode::Graph}) << (compiles ? explain(setting) : "");
  }
}

// Each rank of mpirun runs this.
TEST(RandomGraphs, DISABLED_AreTheSameOnSeveralRanks) {
  const CapturedLog unread;
  const DataParallel ranks;
  for (const Trial& trial : trials()) {
    if (trial.large && trial.seed >= 20) continue;
    const RandomStep step(trial);
    const Tensors actual = step.run({trial.backend, Mode::Graph, 1 + ranks.rank()}, step.dtype());
    const DataParallel::Alone alone;
    const Tensors expected = step.run({"reference", Mode::Eager}, step.dtype());
    EXPECT_TRUE(within(actual, expected, allowances(step, expected))) << trial;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomGraph, ::testing::ValuesIn(trials()), ::testing::PrintToStringParamName());

}  // namespace
}  // namespace cornu::testing
