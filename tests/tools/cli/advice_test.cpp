// The library's errors as the command's user reads them: they name flags, and mark what only a program can do.

#include <cornu/core/format.h>

#include "tests/tools/cli/command.h"

#include <filesystem>

namespace cornu::testing {
namespace {

using Advice = Command;

TEST_F(Advice, AnUnknownNameIsFollowedByTheKnownOnes) {
  const std::string fit = "fit line.keras --x x.npy --y y.npy ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {fit + "--optimizer typo", "adam"},
      {fit + "--loss typo", "huber"},
      {fit + "--metrics typo", "accuracy"},
      {fit + "--callback typo", "EarlyStopping"},
      {"bench layer typo --input-shape 1", "Dense"},
      {"bench layer Activation activation=typo --input-shape 1", "relu"},
  };
  for (const auto& [arguments, known] : cases) {
    expect_refusal(arguments, 1, {"\"typo\"; the known ones are: ", known, "A C++ program can add its own"});
  }
}

TEST_F(Advice, WhatOnlyAProgramCanDoIsMarked) {
  for (const std::string name : {"with_lambda.keras", "stack.weights.h5"}) {
    std::filesystem::copy_file("trainer/saving/archives/" + name, file(name));
  }
  save_model(*load_model(file("line.keras"))->layers().back(), file("layer.keras"));
  expect_refusal("summary with_lambda.keras", 1, {"never run", "A C++ program can give it a function"});
  expect_refusal("summary stack.weights.h5", 1, {"not a .keras archive", "a C++ program can read it"});
  expect_refusal("summary layer.keras", 1, {"which is no model", "A C++ program can read it"});
  expect_refusal("bench layer Discretization num_bins=3 --input-shape 1", 1, {"no bin_boundaries", "A program can"});
  expect_refusal("fit line.keras --x x.npy --y y.npy --callback SwapEMAWeights", 1, {"made without use_ema"});
}

TEST_F(Advice, RanksRefuseEagerModeBeforeTheyStart) {
  for (const char* start : {"fit none.keras --x x.npy --mode eager", "bench model none.keras --mode jit,eager"}) {
    expect_refusal(start + std::string(" --data-parallel"), 2, {"use --mode graph or --mode jit"});
  }
}

TEST_F(Advice, ATablesErrorNamesTheFlagThatMendsIt) {
  struct Case {
    std::string table;
    std::string flag;
    std::string more;
  };
  const std::vector<Case> cases{
      {"x,y\n1,2\n,4\n", "--fill-missing", ""},          {"x,note,y\n1,fine,2\n2,good,4\n", "--features", "x"},
      {"x,y\n1,a\n2,A\n", "--text-labels", ""},          {"x\ty\n1,500\t2\n2,250\t4\n", "--decimal", ","},
      {"0,1\n.1,.2\n.3,.4\n.5,.6\n", "--no-header", ""},
  };
  for (const auto& [table, flag, more] : cases) {
    put_file(file("t.csv"), table);
    const std::string fit = std::string("fit line.keras --csv t.csv --target ") + (table[0] == 'x' ? "y" : "2");
    expect_refusal(fit, 1, {flag});
    EXPECT_EQ(run(strformat("{} {} {}", fit, flag, more)).status, 0) << flag;
  }
}

}  // namespace
}  // namespace cornu::testing
