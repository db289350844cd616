// Gives the C program of version 0.1 its model.

#include "tests/released/c/caller_0_1.h"

#include <cornu/layers/core/dense.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/support/support.h"

namespace cornu::testing {
namespace {

TEST(Caller01, LoadsTrainsSavesAndPredicts) {
  const TemporaryFolder folder;
  Sequential line{Input({1}), layers::Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
  line.compile({.optimizer = optimizers::SGD(0.01), .loss = "mse"});
  line.save(folder.file("line.keras"));
  EXPECT_STREQ(call_from_c_0_1(folder.file("line.keras").c_str(), folder.file("trained.keras").c_str()), "");
}

}  // namespace
}  // namespace cornu::testing
