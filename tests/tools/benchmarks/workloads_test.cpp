#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/relu.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/tools/benchmarks/workloads.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/layer_graph.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/support/support.h"

#include <algorithm>
#include <cmath>

namespace cornu::testing {
namespace {

using benchmarks::find_workload;
using benchmarks::Samples;
using benchmarks::Workload;

// A gradient jumps where a ReLU's input passes 0 or another element wins a pool. Among millions of activations some
// lie within a rounding error of that, and the order of a sum then moves a gradient by about 1e-3 of its norm. Each of
// these functions changes a model and its batch so that no such choice is left to rounding.

/// To whole multiples of a power of 2, with at most 16 of them in any value.
Tensor coarse(const Tensor& x) {
  const double largest = ops::max(ops::abs(x)).item();
  if (largest == 0) return x;
  const double unit = std::exp2(std::ceil(std::log2(largest))) / 16;
  return ops::round(x / unit) * unit;
}

/// With so few bits, the sums of the first two layers are exact in float32, in any order.
void make_sums_exact(Model& model, Samples& batch) {
  batch.x = coarse(batch.x);
  for (const Variable& weight : model.weights()) weight.assign(coarse(weight));
}

/// For each channel, the middle of the widest gap between the values near 0.
Tensor widest_gaps(const Tensor& x) {
  constexpr float kReach = 0.1F;
  const auto channels = static_cast<size_t>(x.dim(-1));
  std::vector<std::vector<float>> near(channels, {-kReach, kReach});
  const std::span<const float> values = x.data<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) < kReach) near[i % channels].push_back(values[i]);
  }
  std::vector<float> middles;
  for (std::vector<float>& row : near) {
    std::sort(row.data(), row.data() + row.size());
    size_t widest = 1;
    for (size_t i = 2; i < row.size(); ++i) {
      if (row[i] - row[i - 1] > row[widest] - row[widest - 1]) widest = i;
    }
    EXPECT_GT(row[widest] - row[widest - 1], 1e-4);
    middles.push_back((row[widest] + row[widest - 1]) / 2);
  }
  return {middles, {x.dim(-1)}};
}

/// Normalized values can't be exact, so the beta before each ReLU is shifted until no input is near 0.
void avoid_kinks(Model& model, Samples& batch) {
  const LayerGraph& graph = dynamic_cast<Functional&>(model).graph();
  for (const LayerGraph::Node& node : graph.nodes()) {
    if (!graph.operations()[node.operation].layer.as<layers::ReLU>()) continue;
    Ref<layers::BatchNormalization> normalization;
    for (const LayerGraph::Node* above = &node; !normalization;) {
      above = &graph.nodes()[graph.port_of(above->call->inputs.front()).node];
      normalization = graph.operations()[above->operation].layer.as<layers::BatchNormalization>();
    }
    Functional front(graph.inputs(), node.call->inputs.front());
    normalization->beta().assign_sub(widest_gaps(front(batch.x, {.training = true})));
  }
}

struct WorkloadCase {
  std::string name;
  /// From Keras's summary of the same model.
  int64_t parameters;
  /// Null for a smooth model.
  void (*condition)(Model&, Samples&) = nullptr;
};

std::ostream& operator<<(std::ostream& stream, const WorkloadCase& row) { return stream << row.name; }

struct Stepped {
  double loss;
  Variables weights;
};

/// One step of SGD at a rate of 1, so that each trainable weight changes by its gradient.
Stepped train_once(const Setting& setting, const Workload& workload, const Samples& batch, const Tensors& start) {
  const ScopedSetting scope(setting);
  // The same seed gives the same dropout on every backend.
  set_random_seed(1);
  const Ref<Model> model = workload.make_model();
  model->set_weights(start);
  CompileOptions options = workload.compile_options();
  options.optimizer = optimizers::SGD(1.0);
  model->compile(options);
  return {model->train_on_batch(batch.x, batch.y)["loss"], model->weights()};
}

double distance(const Tensor& a, const Tensor& b) {
  const std::span<const float> left = a.data<float>();
  const std::span<const float> right = b.data<float>();
  double sum = 0;
  for (size_t i = 0; i < left.size(); ++i) sum += std::pow(double{left[i]} - right[i], 2);
  return std::sqrt(sum);
}

class WorkloadTest : public ::testing::TestWithParam<WorkloadCase> {};

TEST_P(WorkloadTest, AStepAgreesWithTheReference) {
  const ScopedSetting making({"cpu", Mode::Jit});
  const Workload& workload = find_workload(GetParam().name);
  Samples batch = workload.make_data(workload.batch_size);
  set_random_seed(0);
  const Ref<Model> model = workload.make_model();
  EXPECT_EQ(model->count_params(), GetParam().parameters);
  if (GetParam().condition != nullptr) GetParam().condition(*model, batch);
  const Tensors start = model->get_weights();
  const Stepped expected = train_once({"reference", Mode::Graph}, workload, batch, start);

  for (const int threads : tested_threads({1, 2, 5})) {
    SCOPED_TRACE(std::to_string(threads) + " threads");
    const Stepped actual = train_once({tested_backend(), Mode::Jit, threads}, workload, batch, start);
    EXPECT_NEAR(actual.loss, expected.loss, 1e-5 * expected.loss);
    for (size_t i = 0; i < start.size(); ++i) {
      const double change = distance(expected.weights[i], start[i]);
      // What float32 loses in storing the new weights, which is all there is where a gradient is 0.
      const double rounding = 1e-7 * std::sqrt(static_cast<double>(start[i].numel()));
      EXPECT_LE(distance(actual.weights[i], expected.weights[i]), (1e-4 * change) + rounding)
          << expected.weights[i].name();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, WorkloadTest,
                         ::testing::Values(WorkloadCase{"tiny", 15}, WorkloadCase{"wide_mlp", 524890, make_sums_exact},
                                           WorkloadCase{"mlp", 235146, make_sums_exact},
                                           WorkloadCase{"convnet", 34826, make_sums_exact},
                                           WorkloadCase{"resnet", 78714, avoid_kinks},
                                           WorkloadCase{"transformer", 1420802}, WorkloadCase{"lstm", 419074}),
                         ::testing::PrintToStringParamName());

TEST(Workloads, AnUnknownNameListsTheKnownOnes) {
  EXPECT_TRUE(throws_with([] { find_workload("cnn"); }, {"\"cnn\"", "convnet"}));
}

}  // namespace
}  // namespace cornu::testing
