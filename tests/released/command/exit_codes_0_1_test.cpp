// The exit codes of version 0.1, which every later version must keep.

#include <cornu/core/format.h>

#include "tests/tools/cli/command.h"

namespace cornu::testing {
namespace {

using ExitCodes01 = Command;

TEST_F(ExitCodes01, TellSuccessFailureAndWrongUsage) {
  const std::vector<std::pair<std::string, int>> released{
      {"--version", 0},
      {"--help", 0},
      {"fit line.keras --x x.npy --y y.npy", 0},
      {"fit none.keras --x x.npy --y y.npy", 1},
      {"fit line.keras --x none.npy --y y.npy", 1},
      {"fit line.keras --x x.npy --y y.npy --optimizer no_such_optimizer", 1},
      {"predict line.keras --x x.npy --output no/p.npy", 1},
      {"", 2},
      {"no-such-subcommand", 2},
      {"fit line.keras", 2},
      {"fit line.keras --x x.npy --y y.npy --no-such-flag", 2},
      {"fit line.keras --x x.npy --y y.npy --epochs many", 2},
  };
  for (const auto& [arguments, status] : released) EXPECT_EQ(run(arguments).status, status) << arguments;
}

TEST_F(ExitCodes01, AnInterruptedFitGives128PlusTheSignal) {
  for (const auto& [name, status] : {std::pair<std::string, int>{"INT", 130}, {"TERM", 143}}) {
    // The shell becomes the command, and its child sends the signal once an epoch is logged.
    const std::string signaller = strformat(
        "{{ (while kill -0 $$ && [ ! -s {0}.csv ]; do sleep 0.05; done; [ -s {0}.csv ] && kill -{0} $$) & }} && "
        "exec env --default-signal",
        name);
    const std::string fit = strformat(
        "fit line.keras --x x.npy --y y.npy --epochs 100000000 --verbose 0 --callback CSVLogger:filename={}.csv", name);
    EXPECT_EQ(run(fit, signaller).status, status) << name;
  }
}

}  // namespace
}  // namespace cornu::testing
