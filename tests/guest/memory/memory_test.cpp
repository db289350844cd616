// A program that runs for months must not grow.

#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/input.h>

#include "tests/guest/memory/counted_heap.h"
#include "tests/support/classifier.h"
#include "tests/support/files.h"
#include "tests/support/support.h"

#include <algorithm>

namespace cornu::testing {
namespace {

struct Footprint {
  int64_t heap_bytes = 0;
  /// Machine code and threads' stacks are not on the heap.
  int64_t mappings = 0;
};

Footprint footprint() { return {live_heap_bytes(), std::ranges::count(file_content("/proc/self/maps"), '\n')}; }

/// Does `warm_up` rounds and then `rounds` more, over which the heap may grow by `slack` bytes.
void expect_flat(int warm_up, int rounds, int64_t slack, FunctionRef<void(int)> round) {
  for (int i = 0; i < warm_up; ++i) round(i);
  const Footprint before = footprint();
  for (int i = 0; i < rounds; ++i) round(warm_up + i);
  const Footprint after = footprint();
  EXPECT_LE(after.heap_bytes - before.heap_bytes, slack);
  EXPECT_LE(after.mappings - before.mappings, 16);
}

Sequential tiny_model() {
  Sequential model{Input({4}), layers::Dense(8, {.activation = "tanh"}), layers::Dense(1)};
  model.compile({.optimizer = "adam", .loss = "mse"});
  return model;
}

class Memory : public ::testing::Test {
 protected:
  ScopedSetting setting{{.backend = "cpu"}};
  Tensor x = random_tensor({10'000, 4}, 1);
  Tensor y = random_tensor({10'000, 1}, 2);
};

TEST_F(Memory, CountsWhatTheLibraryAllocates) {
  const int64_t before = live_heap_bytes();
  Tensor large = random_tensor({1'000'000}, 1);
  EXPECT_GE(live_heap_bytes() - before, 4'000'000);
  large = {};
  EXPECT_LT(live_heap_bytes() - before, 16'000);
}

TEST_F(Memory, StaysFlatOverAMillionSteps) {
  Sequential model = tiny_model();
  expect_flat(5, 100, 16'000, [&](int) { model.fit(x, y, {.batch_size = 1, .verbose = 0}); });
}

TEST_F(Memory, StaysFlatOverCallsOfOneStep) {
  const Batch batch{random_tensor({8, 4}, 1), random_tensor({8, 1}, 2)};
  for (const Mode mode : {Mode::Eager, Mode::Graph, Mode::Jit}) {
    Sequential model = tiny_model();
    model.set_mode(mode);
    expect_flat(100, 10'000, 16'000, [&](int) { model.train_on_batch(batch.x, batch.y); });
  }
}

TEST_F(Memory, StaysFlatOverAThousandModels) {
  const Batch data = classifier_data(8);
  expect_flat(20, 1000, 16'000, [&](int) { classifier().fit(data.x, data.y, {.verbose = 0}); });
}

TEST_F(Memory, StaysFlatOverAThousandShapes) {
  const CapturedLog log;
  Sequential model = tiny_model();
  // It ends on the shapes of the warm-up, so that the programs that are kept then are of the same sizes.
  expect_flat(50, 1050, 16'000, [&](int i) { model.predict_on_batch(random_tensor({1 + (i % 1050), 4}, 1)); });
  EXPECT_EQ(log.warnings.size(), 1);
}

}  // namespace
}  // namespace cornu::testing
