// Each kind of Dataset as the input of `fit`.

#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/data/dataset.h>

#include "tests/trainer/examples.h"

#include <stdexcept>

namespace cornu::testing {
namespace {

class DatasetInFit : public SettingTest {
  CapturedLog log_;
};
CORNU_IN_EVERY_SETTING(DatasetInFit);

TEST_P(DatasetInFit, AClassMissingFromClassWeightWeighsOne) {
  const Tensor x = column({1, 10, 100, 1000});
  const Tensor labels({0, 1, 2, 1}, {4});
  const TemporaryFolder folder;
  data::save_npy(folder.file("x.npy"), x);
  data::save_csv(folder.file("y.csv"), labels);
  const Dataset generated = Dataset::from_generator([&](int64_t /*pass*/) {
    return [&, row = int64_t{0}]() mutable -> std::optional<Batch> {
      if (row == 4) return std::nullopt;
      const Slice rows{row, row + 1};
      ++row;
      return Batch{x[rows], labels[rows]};
    };
  });

  FunctionModel model;
  model.compile({.loss = [](const Tensor&, const Tensor& y_pred) { return ops::mean(y_pred, -1); }});
  for (const Dataset& rows :
       {Dataset::from_tensors(x, labels), Dataset::from_files({.x = folder.file("x.npy"), .y = folder.file("y.csv")}),
        generated, Dataset::from_source(std::make_shared<RowSource>(x, labels, 2))}) {
    EXPECT_THAT(model.fit(rows.shuffle().batch(3).prefetch(), {.class_weight = {{0, 2}, {2, 0.5}}})["loss"],
                near({(2 + 10 + 50 + 1000) / 4.0}));
  }
}

TEST_P(DatasetInFit, AnExceptionOnABackgroundThreadReachesTheCallerAfterTheLastGoodStep) {
  const Tensor x = row_numbers(8);
  const Dataset batches = Dataset::from_tensors(x, x * 2).batch(2);
  const auto fail_at_the_third = [](Batch batch) {
    if (batch.x.leaf().data<float>()[0] == 4) throw std::domain_error("a bad record");
    return batch;
  };
  ExampleModel expected(1);
  expected.compile({.optimizer = "adam", .loss = "mse"});
  expected.fit(batches.take(2));
  for (const Dataset& failing :
       {batches.map(fail_at_the_third).prefetch(4), batches.map(fail_at_the_third, {.threads = 2})}) {
    for (const int64_t steps_per_execution : {1, 4}) {
      ExampleModel model(1);
      model.compile({.optimizer = "adam", .loss = "mse", .steps_per_execution = steps_per_execution});
      EXPECT_THROW(model.fit(failing), std::domain_error);
      EXPECT_TRUE(same_weights(model, expected.get_weights()));
    }
  }
}

}  // namespace
}  // namespace cornu::testing
