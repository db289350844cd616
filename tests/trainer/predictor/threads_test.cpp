// A thread count for one model or one function.

#include <cornu/core/jit.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/trainer/examples.h"

namespace cornu::testing {
namespace {

/// Large enough for its steps to be shared among threads.
struct WideModel {
  WideModel() { model.compile({.optimizer = "sgd", .loss = "mse"}); }

  std::string plan() { return model.train_program(x.spec(), x.spec())->explain(); }

  // A plan holds the names.
  Sequential model{{Input({128}), layers::Dense(128, {.kernel_initializer = "ones", .name = "dense"})},
                   {.name = "wide"}};
  Tensor x = random_tensor({512, 128}, 1);
};

TEST(ModelThreads, ReplaceTheProcesssForThatModelAlone) {
  const ScopedSetting one({"cpu", Mode::Graph, 1});
  WideModel usual;
  const std::string alone = usual.plan();
  usual.model.fit(usual.x, usual.x, {.batch_size = 512, .verbose = 0, .shuffle = false});
  set_thread_count(2);
  const std::string shared = usual.plan();
  ASSERT_NE(alone, shared);

  WideModel own;
  own.model.set_threads(1);
  EXPECT_EQ(own.model.threads(), 1);
  EXPECT_EQ(own.plan(), alone);
  EXPECT_EQ(usual.model.threads(), 2);
  EXPECT_EQ(usual.plan(), shared);
  own.model.fit(own.x, own.x, {.batch_size = 512, .verbose = 0, .shuffle = false});
  EXPECT_TRUE(same_weights(own.model, usual.model.get_weights()));

  const int64_t before = programs_compiled();
  set_thread_count(3);
  own.model.train_on_batch(own.x, own.x);
  EXPECT_EQ(programs_compiled(), before);

  set_thread_count(2);
  own.model.set_threads(std::nullopt);
  EXPECT_EQ(own.plan(), shared);
  set_thread_count(1);
  own.model.set_threads(2);
  own.model.compile({.optimizer = "sgd", .loss = "mse"});
  EXPECT_EQ(own.plan(), shared);
}

TEST(ModelThreads, AreRefusedOutOfRangeAndInEagerMode) {
  WideModel wide;
  wide.model.set_threads(1);
  EXPECT_TRUE(throws_with([&] { wide.model.set_threads(0); }, {"thread count", "0"}));
  EXPECT_TRUE(throws_with([&] { wide.model.set_threads(5000); }, {"thread count", "5000"}));
  EXPECT_EQ(wide.model.threads(), 1);
  wide.model.set_mode(Mode::Eager);
  EXPECT_TRUE(throws_with([&] { wide.model.predict_on_batch(wide.x); }, {"set_threads", "graph or jit"}));
}

TEST(JitThreads, ReplaceTheProcesssForThatFunction) {
  const ScopedSetting one({"cpu", Mode::Graph, 1});
  const Tensor x = random_tensor({256, 256}, 1);
  const auto square = [](const Tensor& matrix) { return ops::matmul(matrix, matrix); };
  const auto plan = [&](const JitOptions& options) { return jit(square, options).program(x)->explain(); };
  const std::string alone = plan({});
  const std::string shared = plan({.threads = 2});
  EXPECT_NE(alone, shared);
  set_thread_count(2);
  EXPECT_EQ(plan({}), shared);
  EXPECT_EQ(plan({.threads = 1}), alone);
  EXPECT_TRUE(throws_with([&] { jit(square, {.threads = -1})(x); }, {"thread count", "-1"}));
  EXPECT_TRUE(throws_with([&] { jit(square, {.mode = Mode::Eager, .threads = 1})(x); }, {"threads", "graph or jit"}));
}

}  // namespace
}  // namespace cornu::testing
