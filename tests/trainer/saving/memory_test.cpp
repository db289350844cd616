// Saving and loading hold no second copy of the weights.

#include <cornu/layers/core/dense.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/trainer/saving/helpers.h"

#include <cstring>
#include <fstream>

namespace cornu::testing {
namespace {

/// A size from /proc/self/status, in bytes.
double status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kilobytes;
  }
  return kilobytes * 1024;
}

/// How far resident memory rises during `action`, if the system can tell.
std::optional<double> peak_growth(FunctionRef<void()> action) {
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush)) return std::nullopt;
  const double before = status_bytes("VmRSS:");
  action();
  return status_bytes("VmHWM:") - before;
}

TEST(Memory, StaysFarBelowASecondCopyOfOneLargeWeight) {
  constexpr int64_t kSide = 4096;
  constexpr double kBytes = 4.0 * kSide * kSide;
  const TemporaryFolder folder;
  const Ref<Model> model = [] {
    const UninitializedWeights zeros;
    return Ref<Model>(Sequential{Input({kSide}), layers::Dense(kSide)});
  }();
  std::memset(model->weights()[0].mutable_buffer().data(), 1, model->weights()[0].mutable_buffer().size());
  const std::optional<double> saving = peak_growth([&] { model->save(folder.file("a.keras")); });
  if (!saving) GTEST_SKIP() << "the peak of resident memory can't be reset here";
  EXPECT_LT(saving, 0.5 * kBytes);
  EXPECT_LT(peak_growth([&] { model->save_weights(folder.file("a.weights.h5")); }), 0.5 * kBytes);
  EXPECT_LT(peak_growth([&] { model->load_weights(folder.file("a.weights.h5")); }), 0.5 * kBytes);
  EXPECT_LT(peak_growth([&] { load_model(folder.file("a.keras")); }), 1.5 * kBytes);
  model->compile({.optimizer = "adam", .loss = "mse"});
  EXPECT_LT(peak_growth([&] { model->save(folder.file("a.keras")); }), 0.5 * kBytes);
}

}  // namespace
}  // namespace cornu::testing
