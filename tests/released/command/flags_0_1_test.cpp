// The subcommands and flags of version 0.1. Later versions may add to them, and must keep these.

#include "tests/tools/cli/command.h"

#include <regex>
#include <set>
#include <sstream>

namespace cornu::testing {
namespace {

using Flags01 = Command;

/// Those that have a line of their own, and not those that the prose mentions.
std::set<std::string> flags_listed_in(const std::string& help) {
  const std::regex entry("\n  (?:-[a-z],)?(--[a-z-]+)");
  std::set<std::string> flags;
  for (auto at = std::sregex_iterator(help.begin(), help.end(), entry); at != std::sregex_iterator(); ++at) {
    flags.insert((*at)[1]);
  }
  return flags;
}

TEST_F(Flags01, EachSubcommandKeepsItsFlags) {
  const std::string inputs =
      " --x --images --csv --target --features --categories --fill-missing --standardize --text-labels"
      " --forget-columns --delimiter --decimal --header --no-header --skip-lines";
  const std::string targets = " --y --sample-weight --loss --metrics";
  const std::string optimizer = " --optimizer --learning-rate";
  const std::string step = " --batch-size --mode --backend --threads --data-parallel";
  const std::string running = " --stream --no-stream --steps-per-execution --verbose --report --profile";
  const std::string training =
      " --output --epochs --initial-epoch --steps-per-epoch --no-shuffle --seed --class-weight --callback --plot"
      " --new-head --freeze --validation-split --val-x --val-y --val-csv --val-images --validation-freq";
  const std::string measuring = " --batch-size --samples --warmup-batches --runs --mode --backend --threads --report";
  const std::vector<std::pair<std::string, std::string>> released{
      {"", "--version"},
      {"fit", inputs + targets + optimizer + step + running + training},
      {"evaluate", inputs + targets + step + running},
      {"predict", inputs + step + running + " --output"},
      {"summary", "--dot"},
      {"explain", inputs + targets + optimizer + step},
      {"classes", ""},
      {"info", ""},
      {"bench layer", measuring + " --input-shape --all"},
      {"bench loop", measuring + " --features"},
      {"bench model", measuring + " --input-shape --data-parallel"},
  };
  for (const auto& [subcommand, flags] : released) {
    SCOPED_TRACE(subcommand);
    const Outcome help = run(subcommand + " --help");
    EXPECT_EQ(help.status, 0);
    // An unknown subcommand gets the help of its parent.
    EXPECT_THAT(help.out, HasSubstr("Usage: cornu " + subcommand));
    const std::set<std::string> listed = flags_listed_in(help.out);
    std::istringstream words("--help " + flags);
    for (std::string flag; words >> flag;) EXPECT_TRUE(listed.contains(flag)) << flag;
  }
}

}  // namespace
}  // namespace cornu::testing
