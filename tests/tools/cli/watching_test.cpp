// The flags that watch a run: --callback, --plot and --profile, and the drawing of a model.

#include <cornu/core/format.h>

#include "tests/tools/cli/command.h"

#include <algorithm>

namespace cornu::testing {
namespace {

const std::string kFitLine = "fit line.keras --x x.npy --y y.npy ";

// The loss is 30, 21.7, 15.7, 11.3: it falls by less than 7 first in the third epoch.
TEST_F(Command, CallbacksTakeNumbersTruthsAndStrings) {
  const nlohmann::json fit = report(kFitLine + "--epochs 9 --callback TerminateOnNaN" +
                                    " --callback EarlyStopping:monitor=loss,min_delta=7.0,patience=1" +
                                    " --callback 'CSVLogger:filename=a:b=c.csv,separator=;,append=false'" +
                                    " --callback 'ModelCheckpoint:filepath=at_{epoch:02d}.keras'");
  EXPECT_EQ(fit["steps"], 3);
  EXPECT_THAT(file_content(file("a:b=c.csv")), StartsWith("epoch;loss"));
  EXPECT_NEAR(slope("at_01.keras"), 0.3, 1e-6);
  EXPECT_EQ(run("fit --callback TerminateOnNaN line.keras --x x.npy --y y.npy").status, 0);
}

TEST_F(Command, CallbacksTakeLiteralsAsJsonOrPythonSpellsThem) {
  const std::string stopping = kFitLine + "--epochs 9 --callback EarlyStopping:monitor=loss,min_delta=7.0,baseline=";
  for (const std::string none : {"None", "null"}) EXPECT_EQ(report(stopping + none)["steps"], 3) << none;
  for (const std::string truth : {"True", "true", "False", "false"}) {
    const std::string logged = kFitLine + "--callback CSVLogger:filename=log.csv";
    report(logged);
    report(strformat("{},append={}", logged, truth));
    EXPECT_EQ(std::ranges::count(file_content(file("log.csv")), '\n'), truth.ends_with("rue") ? 3 : 2) << truth;
  }
  report(kFitLine + "--callback CSVLogger:filename=./None");
  EXPECT_THAT(file_content(file("None")), StartsWith("epoch,loss"));
}

TEST_F(Command, ABadCallbackOrPictureStopsTheRunBeforeItStarts) {
  const std::vector<std::string> before = names();
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"--callback", 2, "--callback"},
      {"--callback :patience=1", 2, "NAME:KEY=VALUE"},
      {"--callback EarlyStopping,patience=1", 2, "NAME:KEY=VALUE"},
      {"--callback EarlyStopping:patience", 2, "NAME:KEY=VALUE"},
      {"--callback EarlyStopping:patience=1,patience=2", 2, "each key once"},
      {"--callback Early", 1, "EarlyStopping"},
      {"--callback EarlyStopping:patient=1", 1, "patient"},
      {"--callback EarlyStopping:patience=soon", 1, "soon"},
      {"--callback CSVLogger:filename=./x.npy", 1, "would replace the data"},
      {"--callback CSVLogger:filename=line.keras", 1, "CSVLogger needs a file of its own"},
      {"--plot curves.png", 1, ".svg"},
      {"--plot no/curves.svg", 1, "cannot write"},
      {"--plot a.svg --report a.svg", 1, "a file of its own"},
      {"--profile trace.txt", 2, ".json"},
      {"--profile a.json --report a.json", 1, "a file of its own"},
      {"--profile --backend reference", 1, "reference"},
  };
  for (const auto& [flags, status, message] : cases) {
    const Outcome outcome = run(kFitLine + flags);
    EXPECT_EQ(outcome.status, status) << flags;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << flags;
    EXPECT_EQ(outcome.out, "") << flags;
  }
  EXPECT_EQ(names(), before);
}

TEST_F(Command, DrawsTheCurvesAndTheModel) {
  report(kFitLine + "--initial-epoch 6 --epochs 8 --val-x x.npy --val-y y.npy --metrics mae --plot curves.svg");
  for (const char* part : {">loss<", ">mae<", ">7<", ">8<", ">validation 15.66<"}) {
    EXPECT_THAT(file_content(file("curves.svg")), HasSubstr(part));
  }
  EXPECT_THAT(run("summary line.keras --dot").out,
              ::testing::AllOf(StartsWith("digraph "), HasSubstr("Dense, 1 param<"), ::testing::EndsWith("}\n")));
}

TEST_F(Command, ProfilesEachKindOfRun) {
  const std::string layer = load_model(file("line.keras"))->get_layer(0)->name();
  for (const std::string start : {"fit --y y.npy", "evaluate --y y.npy", "predict --output p.npy"}) {
    const std::string arguments = start + " line.keras --profile --x x.npy --backend cpu";
    EXPECT_THAT(run(arguments).out, HasSubstr(layer)) << start;
    put_file(file("trace.json"), "old");
    report(start + " line.keras --profile trace.json --x x.npy --backend cpu");
    EXPECT_FALSE(nlohmann::json::parse(file_content(file("trace.json")))["traceEvents"].empty()) << start;
  }
}

}  // namespace
}  // namespace cornu::testing
