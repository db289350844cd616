#include <cornu/tools/benchmarks/workloads.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/support/support.h"

#include <cmath>

namespace cornu::testing {
namespace {

using benchmarks::find_workload;
using benchmarks::Samples;
using benchmarks::Workload;

struct WorkloadCase {
  std::string name;
  /// From Keras's summary of the same model.
  int64_t parameters;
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

TEST_P(WorkloadTest, AStepOnTheCpuAgreesWithTheReference) {
  const ScopedSetting making({"cpu", Mode::Jit});
  const Workload& workload = find_workload(GetParam().name);
  const Samples batch = workload.make_data(workload.batch_size);
  set_random_seed(0);
  const Ref<Model> model = workload.make_model();
  EXPECT_EQ(model->count_params(), GetParam().parameters);
  const Tensors start = model->get_weights();
  const Stepped expected = train_once({"reference", Mode::Graph}, workload, batch, start);

  for (const int threads : {1, 2, 5}) {
    SCOPED_TRACE(std::to_string(threads) + " threads");
    const Stepped actual = train_once({"cpu", Mode::Jit, threads}, workload, batch, start);
    EXPECT_NEAR(actual.loss, expected.loss, 1e-5 * expected.loss);
    for (size_t i = 0; i < start.size(); ++i) {
      const double change = distance(expected.weights[i], start[i]);
      // What float32 loses in storing the new weights, which is all there is where a gradient is 0.
      const double rounding = 1e-7 * std::sqrt(static_cast<double>(start[i].numel()));
      EXPECT_LE(distance(actual.weights[i], expected.weights[i]), 1e-4 * change + rounding)
          << expected.weights[i].name();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(All, WorkloadTest,
                         ::testing::Values(WorkloadCase{"tiny", 15}, WorkloadCase{"wide_mlp", 524890},
                                           WorkloadCase{"mlp", 235146}, WorkloadCase{"convnet", 34826},
                                           WorkloadCase{"resnet", 78714}, WorkloadCase{"transformer", 1420802},
                                           WorkloadCase{"lstm", 419074}),
                         ::testing::PrintToStringParamName());

TEST(Workloads, AnUnknownNameListsTheKnownOnes) {
  EXPECT_TRUE(throws_with([] { find_workload("cnn"); }, {"\"cnn\"", "convnet"}));
}

}  // namespace
}  // namespace cornu::testing
