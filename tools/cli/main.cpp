// The `cornu` command: its flags, its help and its exit status. Only this source includes CLI11.

#include <cornu/core/format.h>
#include <cornu/core/settings.h>
#include <cornu/tools/cli/commands.h>

#include <CLI/CLI.hpp>

#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdio>

namespace cornu::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

/// A finite decimal number with nothing after it, whatever the locale.
template <class T>
std::optional<T> to_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, ',');) parts.push_back(part);
  return parts;
}

/// Declares flags under one heading of a subcommand's help.
class Flags {
 public:
  Flags(CLI::App& command, std::string heading) : command_(&command), heading_(std::move(heading)) {}

  /// `take` stores the value, and returns false if it is not `expected`.
  CLI::Option* value(const std::string& name, const std::string& kind, const std::string& help,
                     const std::string& expected, std::function<bool(const std::string&)> take) const {
    const auto checked = [name, expected, take = std::move(take)](const std::string& text) {
      if (!take(text)) throw CLI::ValidationError(name, strformat("expected {}, got \"{}\"", expected, text));
    };
    return command_->add_option_function<std::string>(name, checked, help)->option_text(kind)->group(heading_);
  }
  CLI::Option* text(const std::string& name, const std::string& kind, std::string& into,
                    const std::string& help) const {
    return value(name, kind, help, "a name", [&into](const std::string& text) { return !(into = text).empty(); });
  }
  template <class Into>
  CLI::Option* names(const std::string& name, const std::string& kind, Into& into, const std::string& help) const {
    return value(name, kind + ",...", help, "names with commas between", [&into](const std::string& text) {
      const std::vector<std::string> parts = split_at_commas(text);
      into = parts;
      return std::ranges::count(parts, "") == 0;
    });
  }
  template <class Into>
  CLI::Option* count(const std::string& name, Into& into, int64_t least, const std::string& help,
                     int64_t most = std::numeric_limits<int64_t>::max()) const {
    const bool bounded = most < std::numeric_limits<int64_t>::max();
    const std::string expected =
        strformat("a whole number from {} {}", least, bounded ? strformat("to {}", most) : "up");
    return value(name, "N", help, expected, [&into, least, most](const std::string& text) {
      const std::optional<int64_t> number = to_number<int64_t>(text);
      if (number) into = *number;
      return number && *number >= least && *number <= most;
    });
  }
  CLI::Option* toggle(const std::string& name, bool& into, const std::string& help) const {
    return command_->add_flag(name, into, help)->option_text(" ")->group(heading_);
  }
  /// `--NAME` and `--no-NAME`.
  void either(const std::string& name, std::optional<bool>& into, const std::string& help) const {
    CLI::Option* yes = command_->add_flag_callback("--" + name, [&into] { into = true; }, help);
    CLI::Option* no = command_->add_flag_callback("--no-" + name, [&into] { into = false; }, "The opposite");
    for (CLI::Option* option : {yes, no->excludes(yes)}) option->option_text(" ")->group(heading_);
  }

 private:
  CLI::App* command_;
  std::string heading_;
};

void add_table_flags(CLI::App& command, Request& request) {
  const Flags flags(command, "Tables");
  CLI::Option* table = flags.text("--csv", "TABLE", request.samples.table, "One table, in place of --x and --y");
  table->excludes("--x");
  flags.names("--target", "COLUMN", request.csv.target, "The columns to predict, by name or position from 1")
      ->needs(table);
  flags.names("--features", "COLUMN", request.csv.features, "The columns to learn from; by default all others")
      ->needs(table);
  flags.toggle("--text-labels", request.csv.text_labels, "Take every target cell as a label, just as written")
      ->needs(table);
  flags.toggle("--forget-columns", request.forget_columns, "Ignore the columns and labels that the model remembers");
  data::CsvFormat& format = request.csv.format;
  flags.value("--delimiter", "CHAR|tab", "What separates cells; by default found out", "one character, or tab",
              [&format](const std::string& text) {
                format.delimiter = text == "tab" ? '\t' : text[0];
                return text == "tab" || text.size() == 1;
              });
  flags.value("--decimal", ".|,", "The decimal mark; by default found out", "a point or a comma",
              [&format](const std::string& text) {
                format.decimal = text[0];
                return text == "." || text == ",";
              });
  flags.either("header", format.header, "A row names the columns; by default found out");
  flags.count("--skip-lines", format.skip_lines, 0, "Lines to pass over at the top");
}

void add_data_flags(CLI::App& command, Request& request, bool with_targets) {
  const Flags flags(command, "Data (.npy, .npz keyed by input or output name, .csv, or IDX)");
  CLI::Option* x = flags.text("--x", "FILE", request.samples.x, "The inputs");
  if (with_targets) {
    flags.text("--y", "FILE", request.samples.y, "The targets")->needs(x);
    flags.text("--sample-weight", "FILE", request.samples.sample_weight, "A weight for each sample");
  }
  flags.either("stream", request.stream, "Read each batch from disk; by default for files of over 2 GiB in all");
  add_table_flags(command, request);
}

void add_compile_flags(CLI::App& command, Request& request, bool with_optimizer) {
  const Flags flags(command, "In place of what the archive says (by Keras's names)");
  if (with_optimizer) {
    flags.text("--optimizer", "NAME", request.optimizer, "A new optimizer, such as adam");
    flags.value(
        "--learning-rate", "RATE", "The optimizer's learning rate", "a number from 0 up",
        [&request](const std::string& text) { return (request.learning_rate = to_number<double>(text)) >= 0.0; });
  }
  flags.text("--loss", "NAME", request.loss, "The loss of every output, such as mse");
  flags.names("--metrics", "NAME", request.metrics, "The metrics of every output, such as accuracy");
}

bool take_class_weights(const std::string& text, Request& request) {
  for (const std::string_view pair : split_at_commas(text)) {
    const size_t sign = pair.find('=');
    if (sign == std::string_view::npos) return false;
    const std::optional<int64_t> number = to_number<int64_t>(pair.substr(0, sign));
    const std::optional<double> weight = to_number<double>(pair.substr(sign + 1));
    if (!number || !weight || *number < 0) return false;
    request.class_weight.emplace_back(*number, *weight);
  }
  return !text.empty();
}

void add_training_flags(CLI::App& command, Request& request) {
  const Flags flags(command, "Training");
  flags.text("--output", "TRAINED.keras", request.output, "Where to save the trained model; it may be MODEL");
  flags.count("--epochs", request.epochs, 0, "The epoch before which to stop; by default 1");
  flags.count("--initial-epoch", request.initial_epoch, 0, "The epoch to start at, to resume a run");
  flags.count("--steps-per-epoch", request.steps_per_epoch, 1, "Batches in an epoch; by default all");
  flags.toggle("--no-shuffle", request.no_shuffle, "Take the samples in their order");
  flags.count("--seed", request.seed, 0, "Makes shuffling and dropout repeatable");
  flags
      .value("--class-weight", "CLASS=WEIGHT,...", "Such as 0=1,1=5; other classes weigh 1", "pairs such as 0=1,1=5",
             [&request](const std::string& text) { return take_class_weights(text, request); })
      ->excludes("--sample-weight");

  const Flags validation(command, "Validation");
  CLI::Option* split =
      validation.value("--validation-split", "SHARE", "Hold out this share of the samples, from the end",
                       "a number from 0 to below 1", [&request](const std::string& text) {
                         request.validation_split = to_number<double>(text).value_or(-1);
                         return request.validation_split >= 0 && request.validation_split < 1;
                       });
  CLI::Option* x = validation.text("--val-x", "FILE", request.validation.x, "Inputs to validate on")->excludes(split);
  validation.text("--val-y", "FILE", request.validation.y, "Their targets")->needs(x);
  validation.text("--val-csv", "TABLE", request.validation.table, "A table to validate on")
      ->needs("--csv")
      ->excludes(split)
      ->excludes(x);
  validation.count("--validation-freq", request.validation_freq, 1, "Validate after every Nth epoch");
}

void add_run_flags(CLI::App& command, Request& request, bool runs_steps) {
  constexpr int64_t kMostThreads = 4096;
  const Flags flags(command, "Running");
  flags.count("--batch-size", request.batch_size, 1, "Samples in a step; by default 32");
  flags.value("--mode", "eager|graph|jit", "How steps run; by default CORNU_MODE, else jit", "eager, graph or jit",
              [&request](const std::string& text) {
                request.mode = text;
                return text == "eager" || text == "graph" || text == "jit";
              });
  flags.text("--backend", "NAME", request.backend, "One that `cornu info` lists; by default CORNU_BACKEND, else cpu");
  flags.count("--threads", request.threads, 1, "By default CORNU_THREADS, else all cores", kMostThreads);
  if (!runs_steps) return;
  flags.count("--steps-per-execution", request.steps_per_execution, 1, "Steps between updates of the progress");
  flags.count("--verbose", request.verbose, 0, "0 is silent, 1 shows a bar (the default), 2 a line an epoch", 2);
  flags.text("--report", "REPORT.json", request.report, "Where to write the results as JSON");
}

/// What CLI11's rules between pairs of flags can't say.
void check_usage(const CLI::App& command, const Request& request) {
  const std::string& name = command.get_name();
  if (request.samples.empty() && (name == "fit" || name == "evaluate" || name == "predict")) {
    throw CLI::RequiredError("--x or --csv");
  }
  if (name == "fit" && command.count("--validation-freq") > 0 && request.validation.empty() &&
      request.validation_split == 0) {
    throw CLI::RequiresError("--validation-freq", "--validation-split, --val-x or --val-csv");
  }
}

int run(int argc, char** argv) {
  Request request;
  void (*chosen)(const Request&) = nullptr;
  CLI::App app("Trains and runs Keras models (.keras archives) without Python.", "cornu");
  app.set_version_flag("--version", strformat("cornu {}", version()));
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(36);
  const auto add = [&](const std::string& name, void (*function)(const Request&), const std::string& help,
                       const std::string& example) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help)->footer(strformat("Example: cornu {} {}", name, example));
    command->callback([&, command, function] {
      check_usage(*command, request);
      chosen = function;
    });
    if (function != info) command->add_option("MODEL", request.model, "A .keras archive")->required()->option_text(" ");
    return *command;
  };

  CLI::App& fitting = add("fit", fit, "Train a model",
                          "model.keras --csv iris.csv --target species --epochs 50 --output trained.keras");
  add_data_flags(fitting, request, true);
  add_training_flags(fitting, request);
  add_compile_flags(fitting, request, true);
  add_run_flags(fitting, request, true);

  CLI::App& evaluating =
      add("evaluate", evaluate, "Measure a model's loss and metrics", "model.keras --x x.npy --y y.npy");
  add_data_flags(evaluating, request, true);
  add_compile_flags(evaluating, request, false);
  add_run_flags(evaluating, request, true);

  CLI::App& predicting = add("predict", predict, "Write a model's outputs", "model.keras --x x.npy --output out.npy");
  Flags(predicting, "Options")
      .text("--output", "FILE", request.output, "A .npy, .npz or .csv file (required)")
      ->required();
  add_data_flags(predicting, request, false);
  add_run_flags(predicting, request, true);

  add("summary", summary, "List a model's layers, shapes and sizes", "model.keras");

  CLI::App& explaining = add("explain", explain, "Show the compiled training step: kernels, library calls and memory",
                             "model.keras --batch-size 128");
  add_data_flags(explaining, request, true);
  add_compile_flags(explaining, request, true);
  add_run_flags(explaining, request, false);

  add("info", info, "Show the version, the backends, the CPU's features and the cache folder", "");
  app.footer(
      "`cornu SUBCOMMAND --help` lists its flags. Exit status: 0 done, 1 bad input or a failure, 2 wrong usage.");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (chosen == nullptr) {
    std::fputs(app.help().c_str(), stderr);
    return kWrongUsage;
  }
  chosen(request);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail<FileError>("cannot write to standard output");
  return 0;
}

}  // namespace
}  // namespace cornu::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then fails the write, which cleans up after itself.
  try {
    return cornu::cli::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cornu: %s\n", error.what());
    return cornu::cli::kFailure;
  }
}
