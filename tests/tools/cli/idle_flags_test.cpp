// A flag that would have no effect is refused.

#include <cornu/core/format.h>
#include <cornu/layers/regularizers.h>

#include "tests/tools/cli/command.h"

namespace cornu::testing {
namespace {

using IdleFlags = Command;

TEST_F(IdleFlags, ATablesFormatNeedsATable) {
  for (const std::string flag : {"--delimiter ';'", "--decimal ,", "--header", "--no-header", "--skip-lines 0"}) {
    for (const char* start : {"fit line.keras --x x.npy --y y.npy ", "evaluate line.keras --images . ",
                              "predict line.keras --x x.npy --output p.npy ", "explain line.keras "}) {
      expect_refusal(start + flag, 2, {flag.substr(0, flag.find(' ')) + ": it has no effect"});
    }
  }
}

TEST_F(IdleFlags, AnyOneTableTakesTheFormat) {
  // The content makes it a table, and not the name.
  put_file(file("table"), "9\n2\n4\n6\n8\n");
  for (const std::string data :
       {"--x table --y y.npy", "--x x.npy --y table", "--x x.npy --y y.npy --sample-weight table",
        "--x x.npy --y y.npy --val-x table --val-y y.npy", "--x x.npy --y y.npy --val-x x.npy --val-y table"}) {
    EXPECT_EQ(report("fit line.keras --skip-lines 1 " + data)["steps"], 1) << data;
  }
}

TEST_F(IdleFlags, ExplainReadsNoDataUnlessItIsGiven) {
  expect_refusal("explain line.keras --sample-weight y.npy", 2, {"--sample-weight: it has no effect without data"});
  expect_refusal("explain line.keras --forget-columns", 2, {"--forget-columns: it has no effect without data"});
  for (const std::string flag : {"--stream", "--no-stream"}) {
    expect_refusal("explain line.keras --x x.npy --y y.npy " + flag, 2, {flag});
  }
  EXPECT_EQ(run("explain line.keras --x x.npy --y y.npy --sample-weight y.npy").status, 0);
}

TEST_F(IdleFlags, PredictTakesATargetOnlyToLeaveItOut) {
  put_file(file("t.csv"), "x,y\n1,2\n2,4\n");
  report("fit line.keras --csv t.csv --target y --output t.keras");
  const std::string to = " --csv t.csv --output p.csv";
  expect_refusal("predict t.keras --target y" + to, 1, {"--target has no effect", "--forget-columns"});
  expect_refusal("predict t.keras --text-labels" + to, 2, {"--text-labels: it has no effect"});
  expect_refusal("evaluate t.keras --csv t.csv --text-labels", 1, {"learned without --text-labels"});
  EXPECT_EQ(report("predict t.keras --target y --forget-columns" + to)["samples"], 2);
  report("predict line.keras --target y --text-labels" + to);
  EXPECT_THAT(file_content(file("p.csv")), StartsWith("4\n"));
}

TEST_F(IdleFlags, AValueThatSaysNothingIsWrongUsage) {
  put_file(file("t.csv"), "x,y\n1,2\n2,4\n");
  const std::string fit = "fit line.keras --csv t.csv ";
  for (const std::string flag : {"--target", "--features", "--categories"})
    expect_refusal(fit + flag + " ''", 2, {flag});
  for (const std::string flag : {"header", "no-header", "stream", "no-stream"}) {
    expect_refusal(strformat("{}--target y --{}=false", fit, flag), 2, {flag});
  }
  expect_refusal("bench loop --backend ''", 2, {"--backend"});
}

TEST_F(IdleFlags, TargetsAndWeightsNeedALossOrAMetric) {
  Sequential model{Input({1}), layers::Dense(1, {.kernel_regularizer = regularizers::L2()})};
  save_model(model, file("added.keras"));
  const std::string fit = "fit added.keras --optimizer sgd --x x.npy";
  expect_refusal(fit + " --y y.npy", 1, {"--y has no effect", "--loss"});
  expect_refusal(fit + " --val-x x.npy --val-y y.npy", 1, {"--val-y has no effect"});
  expect_refusal(fit + " --sample-weight y.npy", 1, {"--sample-weight has no effect"});
  expect_refusal(fit + " --y y.npy --metrics mae --class-weight 2=3", 1, {"--class-weight has no effect"});
  EXPECT_EQ(report(fit)["steps"], 1);
  EXPECT_TRUE(report(fit + " --y y.npy --metrics mae")["history"].contains("mae"));
}

}  // namespace
}  // namespace cornu::testing
