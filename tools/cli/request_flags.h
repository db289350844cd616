#pragma once
// The groups of flags that fill a Request, which several subcommands share.

#include <cornu/tools/cli/commands.h>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace cornu::cli {

void add_data_flags(CLI::App& command, Request& request, bool with_targets, bool runs_steps);
void add_training_flags(CLI::App& command, Request& request);
void add_compile_flags(CLI::App& command, Request& request, bool with_optimizer);
void add_run_flags(CLI::App& command, Request& request, bool runs_steps);

}  // namespace cornu::cli
