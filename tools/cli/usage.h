#pragma once
// What CLI11's rules between pairs of flags can't say. Wrong usage is a CLI::ParseError.

#include <cornu/tools/cli/commands.h>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace cornu::cli {

/// Refuses a request that lacks a flag, or has one that would have no effect.
void check_usage(const CLI::App& command, const Request& request);

/// Refuses eager mode together with `--data-parallel`.
void check_modes_for_ranks(const CLI::App& command, const std::vector<std::string>& modes);

}  // namespace cornu::cli
