#include <cornu/bindings/c_interface.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/sgd.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/support/files.h"
#include "tests/trainer/examples.h"

#include <cstdlib>
#include <thread>

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;

/// Whether a call failed with a message that holds every one of `parts`.
::testing::AssertionResult failed_with(int status, const std::vector<std::string>& parts) {
  if (status != 1) return ::testing::AssertionFailure() << "the status is " << status;
  return throws_with([] { throw Error(cornu_last_error()); }, parts);
}

/// Holds y = a + b, loaded from an archive. One step on the row (1, 0) with the target 5 makes that 3a + b.
class CInterface : public ::testing::Test {
 protected:
  void SetUp() override {
    Sequential sum{Input({2}), layers::Dense(1, all_ones())};
    sum.compile({.optimizer = optimizers::SGD(0.25), .loss = "mse"});
    open(sum);
  }
  void TearDown() override { cornu_free(model_); }

  void open(const Model& saved) {
    cornu_free(model_);
    saved.save(path_);
    ASSERT_EQ(cornu_load(path_.c_str(), &model_), 0) << cornu_last_error();
  }

  TemporaryFolder folder_;
  std::string path_ = folder_.file("model.keras");
  cornu_model* model_ = nullptr;
  std::array<float, 2> row_{1, 0};
  std::array<float, 1> target_{5};
  cornu_array x_{row_.data(), CORNU_FLOAT32, 2, {1, 2}};
  cornu_array y_{target_.data(), CORNU_FLOAT32, 2, {1, 1}};
};

TEST_F(CInterface, PredictsAnyNumberOfRowsFromEachType) {
  const auto check = [&]<class T>(T, int32_t dtype) {
    constexpr int64_t kRows = 300;  // More than one batch.
    std::vector<T> x;
    std::vector<double> expected;
    for (int i = 0; i < kRows; ++i) {
      x.insert(x.end(), {static_cast<T>(i % 200), 7});
      expected.push_back((i % 200) + 7);
    }
    std::vector<double> y(kRows);
    const cornu_array inputs{x.data(), dtype, 2, {kRows, 2}};
    const cornu_array outputs{y.data(), CORNU_FLOAT64, 2, {kRows, 1}};
    ASSERT_EQ(cornu_predict(model_, &inputs, &outputs), 0) << cornu_last_error();
    EXPECT_EQ(y, expected) << dtype;
  };
  check(float{}, CORNU_FLOAT32);
  check(double{}, CORNU_FLOAT64);
  check(int32_t{}, CORNU_INT32);
  check(int64_t{}, CORNU_INT64);
  check(uint8_t{}, CORNU_UINT8);
}

TEST_F(CInterface, TrainsOnABatchAndSavesTheOptimizerToo) {
  double loss = 0;
  ASSERT_EQ(cornu_train_on_batch(model_, &x_, &y_, &loss), 0) << cornu_last_error();
  EXPECT_EQ(loss, 16);
  ASSERT_EQ(cornu_train_on_batch(model_, &x_, &y_, nullptr), 0);
  ASSERT_EQ(cornu_save(model_, path_.c_str()), 0) << cornu_last_error();
  const Ref<Model> saved = load_model(path_);
  EXPECT_TRUE(same_weights(*saved, {column({4, 1})}));
  EXPECT_TRUE(has_values(saved->optimizer()->iterations(), {2}));
}

TEST_F(CInterface, FitsInSilenceAndGivesEachEpochsLoss) {
  const CapturedLog log;
  std::array<double, 4> losses{-1, -1, -1, -1};
  ASSERT_EQ(cornu_fit(model_, &x_, &y_, 32, 3, losses.data()), 0) << cornu_last_error();
  EXPECT_THAT(losses, ElementsAre(16, 4, 1, -1));
  ASSERT_EQ(cornu_fit(model_, &x_, &y_, 32, 1, nullptr), 0);
  ASSERT_EQ(cornu_predict(model_, &x_, &y_), 0);
  EXPECT_EQ(target_[0], 4.75);
  EXPECT_EQ(log.text, "");
}

TEST_F(CInterface, NamesAFileThatItCannotUse) {
  cornu_model* other = model_;
  EXPECT_TRUE(failed_with(cornu_load(folder_.file("absent.keras").c_str(), &other), {"cornu_load", "absent.keras"}));
  EXPECT_EQ(other, nullptr);
  EXPECT_TRUE(failed_with(cornu_load(put_file(folder_.file("text.keras"), "text").c_str(), &other), {"text.keras"}));
  EXPECT_TRUE(failed_with(cornu_save(model_, (path_ + "/inside.keras").c_str()), {"cornu_save", "inside.keras"}));
}

TEST_F(CInterface, RefusesNulls) {
  cornu_model* other = nullptr;
  EXPECT_TRUE(failed_with(cornu_load(nullptr, &other), {"path is null"}));
  EXPECT_TRUE(failed_with(cornu_load(path_.c_str(), nullptr), {"model is null"}));
  EXPECT_TRUE(failed_with(cornu_predict(nullptr, &x_, &y_), {"cornu_predict: model is null"}));
  EXPECT_TRUE(failed_with(cornu_predict(model_, nullptr, &y_), {"x is null"}));
  EXPECT_TRUE(failed_with(cornu_train_on_batch(model_, &x_, nullptr, nullptr), {"cornu_train_on_batch: y is null"}));
  EXPECT_TRUE(failed_with(cornu_fit(nullptr, &x_, &y_, 1, 1, nullptr), {"cornu_fit: model is null"}));
  EXPECT_TRUE(failed_with(cornu_save(nullptr, path_.c_str()), {"model is null"}));
  EXPECT_TRUE(failed_with(cornu_save(model_, nullptr), {"path is null"}));
  cornu_free(nullptr);
}

TEST_F(CInterface, RefusesBadArraysAndLeavesTheOutputAlone) {
  float* data = row_.data();
  const std::vector<std::pair<cornu_array, std::string>> inputs = {
      {{nullptr, CORNU_FLOAT32, 2, {1, 2}}, "the data of x is null"},
      {{data, 0, 2, {1, 2}}, "dtype 0"},
      {{data, CORNU_FLOAT32, 0, {}}, "rank from 1 to 8, got 0"},
      {{data, CORNU_FLOAT32, 9, {}}, "got 9"},
      {{data, CORNU_FLOAT32, 2, {-1, 2}}, "positive, got (-1, 2)"},
      {{data, CORNU_FLOAT32, 2, {1L << 40, 1L << 40}}, "1099511627776"},
      {{data, CORNU_FLOAT32, 2, {2, 1}}, "(2, 1)"},
  };
  for (const auto& [x, cause] : inputs) EXPECT_TRUE(failed_with(cornu_predict(model_, &x, &y_), {cause}));
  for (const cornu_array& y : {cornu_array{y_.data, CORNU_FLOAT32, 1, {1}}, {y_.data, CORNU_INT32, 2, {1, 1}}}) {
    EXPECT_TRUE(failed_with(cornu_predict(model_, &x_, &y), {"the output is float32", "but y is"}));
  }
  EXPECT_EQ(target_[0], 5);

  const cornu_array two_targets{data, CORNU_FLOAT32, 2, {2, 1}};
  EXPECT_TRUE(failed_with(cornu_train_on_batch(model_, &x_, &two_targets, nullptr), {"1", "2"}));
  EXPECT_TRUE(failed_with(cornu_fit(model_, &x_, &y_, 0, 1, nullptr), {"batch_size"}));
  EXPECT_TRUE(failed_with(cornu_fit(model_, &x_, &y_, 1, -1, nullptr), {"epochs"}));
  ASSERT_EQ(cornu_predict(model_, &x_, &y_), 0);
  EXPECT_EQ(target_[0], 1);
}

TEST_F(CInterface, RefusesAModelThatDoesNotSuitTheCall) {
  const Tensor x = Input({2});
  open(Functional(x, TensorTree::list({x + 1, x * 2})));
  EXPECT_TRUE(failed_with(cornu_predict(model_, &x_, &y_), {"one output, got 2"}));
  EXPECT_TRUE(failed_with(cornu_fit(model_, &x_, &y_, 1, 1, nullptr), {"compile the model before saving"}));
  EXPECT_TRUE(failed_with(cornu_train_on_batch(model_, &x_, &y_, nullptr), {"compile the model before saving"}));
}

TEST_F(CInterface, EachThreadHasItsOwnLastError) {
  ASSERT_EQ(cornu_save(model_, nullptr), 1);
  std::thread([&] {
    EXPECT_STREQ(cornu_last_error(), "");
    EXPECT_TRUE(failed_with(cornu_predict(model_, nullptr, &y_), {"x is null"}));
  }).join();
  ASSERT_EQ(cornu_predict(model_, &x_, &y_), 0);
  EXPECT_STREQ(cornu_last_error(), "cornu_save: path is null");
}

#ifdef CORNU_FORTRAN_CALLER
TEST_F(CInterface, ServesFortran) {
  const std::string command = std::string("'") + CORNU_FORTRAN_CALLER + "' '" + path_ + "'";
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor)
  EXPECT_TRUE(same_weights(*load_model(path_), {column({4.75, 1})}));
}
#endif

}  // namespace
}  // namespace cornu::testing
