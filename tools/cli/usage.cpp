#include <cornu/tools/cli/flags.h>
#include <cornu/tools/cli/usage.h>
#include <cornu/trainer/data/arrays.h>

#include <algorithm>

namespace cornu::cli {
namespace {

/// False also if the subcommand has no such flag.
bool is_given(const CLI::App& command, const std::string& flag) {
  const CLI::Option* option = command.get_option_no_throw(flag);
  return option != nullptr && option->count() > 0;
}

/// A file's content tells its format, so this opens the files.
bool has_table(const SampleFiles& files) {
  const auto is_table = [](const std::string& path) { return !path.empty() && data::is_table(path); };
  return !files.table.empty() || is_table(files.x) || is_table(files.y) || is_table(files.sample_weight);
}

void refuse_idle_flags(const CLI::App& command, const Request& request) {
  for (const char* flag : {"--sample-weight", "--forget-columns"}) {
    if (is_given(command, flag) && request.samples.empty()) {
      throw CLI::ValidationError(flag, "it has no effect without data; give --x or --csv, or leave it out");
    }
  }
  for (const char* flag : {"--delimiter", "--decimal", "--header", "--no-header", "--skip-lines"}) {
    if (is_given(command, flag) && !has_table(request.samples) && !has_table(request.validation)) {
      throw CLI::ValidationError(flag, "it has no effect, since none of the data is a CSV table");
    }
  }
  if (command.get_name() == "predict" && request.csv.text_labels && request.csv.target.empty()) {
    throw CLI::ValidationError("--text-labels", "it has no effect on predict without --target");
  }
  if (is_given(command, "--validation-freq") && request.validation.empty() && request.validation_split == 0) {
    throw CLI::RequiresError("--validation-freq", "--validation-split, --val-x, --val-csv or --val-images");
  }
}

}  // namespace

void check_usage(const CLI::App& command, const Request& request) {
  const std::string& name = command.get_name();
  if (request.samples.empty() && (name == "fit" || name == "evaluate" || name == "predict")) {
    throw CLI::RequiredError("--x, --csv or --images");
  }
  if (request.new_head == 0 && request.samples.images.empty()) {
    throw CLI::ValidationError("--new-head", "give the number of units, which only --images can tell");
  }
  check_modes_for_ranks(command, {request.mode});
  refuse_idle_flags(command, request);
}

void check_modes_for_ranks(const CLI::App& command, const std::vector<std::string>& modes) {
  if (is_given(command, "--data-parallel") && std::ranges::count(modes, "eager") > 0) {
    throw CLI::ValidationError("--data-parallel",
                               "only a compiled step can be divided among ranks; use --mode graph or --mode jit");
  }
}

}  // namespace cornu::cli
