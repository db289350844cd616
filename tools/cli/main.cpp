// The `cornu` command: its subcommands, its help and its exit status.

#include <cornu/core/distribution/data_parallel.h>
#include <cornu/core/settings.h>
#include <cornu/tools/cli/bench.h>
#include <cornu/tools/cli/flags.h>
#include <cornu/tools/cli/interruption.h>
#include <cornu/tools/cli/request_flags.h>
#include <cornu/tools/cli/usage.h>

#include <csignal>
#include <cstdio>

namespace cornu::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;
constexpr int kSignalled = 128;

void add_bench_flags(CLI::App& command, BenchFlags& into) {
  const Flags flags(command, "Measuring");
  flags.count("--batch-size", into.batch_size, 1, "Samples in a batch");
  flags.count("--samples", into.samples, 1, "Samples in a run, rounded down to whole batches");
  flags.count("--warmup-batches", into.warmup_batches, 0, "Batches that run untimed first");
  flags.count("--runs", into.runs, 1, "How often the timed run is repeated");
  flags.value("--mode", "MODE,...", "Any of eager, graph and jit, side by side; by default CORNU_MODE, else jit",
              "eager, graph or jit, with commas between", [&into](const std::string& text) {
                into.modes = split_at_commas(text);
                return !into.modes.empty() && std::ranges::all_of(into.modes, is_mode);
              });
  flags.names("--backend", "NAME", into.backends, "Side by side; by default CORNU_BACKEND, else cpu");
  flags.threads(into.threads);
  flags.text("--report", "REPORT.json", into.report, "Where to write the figures as JSON");
}

CLI::Option* add_input_shapes(CLI::App& command, std::vector<std::string>& into, const std::string& help) {
  return Flags(command, "Options")
      .repeated("--input-shape", "SHAPE", help, "a shape",
                [&into](const std::string& text) { return !into.emplace_back(text).empty(); });
}

/// The subcommands. Parsing only chooses the work, so that no work starts before every flag has been checked.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", strformat("cornu {}", version()));
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(36);
    add_running();
    add_describing();
    add_benchmarks();
    app_.footer(
        "`cornu SUBCOMMAND --help` lists its flags. Exit status: 0 done, 1 bad input or a failure, 2 wrong usage,\n"
        "128 plus the signal that interrupted it.");
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kWrongUsage;
    }
    if (!work_) {
      std::fputs(app_.help().c_str(), stderr);
      return kWrongUsage;
    }
    std::optional<DataParallel> ranks;
    if (data_parallel_) ranks.emplace();
    work_();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail<FileError>("cannot write to standard output");
    return 0;
  }

 private:
  CLI::App& add(const std::string& name, void (*function)(const Request&), const std::string& help,
                const std::string& example) {
    CLI::App* command = app_.add_subcommand(name, help)->footer(strformat("Example: cornu {} {}", name, example));
    command->callback([this, command, function] {
      check_usage(*command, request_);
      request_.trains = function == fit || function == explain;
      work_ = [this, function] { function(request_); };
    });
    if (function != info && function != classes) add_model_argument(*command, request_.model);
    return *command;
  }

  static void add_model_argument(CLI::App& command, std::string& into) {
    command.add_option("MODEL", into, "A .keras archive")->required()->option_text(" ");
  }

  void add_ranks_flag(CLI::App& command, const std::string& group) {
    Flags(command, group)
        .toggle("--data-parallel", data_parallel_, "Share each batch among the ranks of mpirun or srun");
  }

  void add_running() {
    CLI::App& fitting = add("fit", fit, "Train a model",
                            "model.keras --csv iris.csv --target species --epochs 50 --output trained.keras");
    add_data_flags(fitting, request_, true, true);
    add_training_flags(fitting, request_);
    add_compile_flags(fitting, request_, true);
    add_run_flags(fitting, request_, true);

    CLI::App& evaluating =
        add("evaluate", evaluate, "Measure a model's loss and metrics", "model.keras --x x.npy --y y.npy");
    add_data_flags(evaluating, request_, true, true);
    add_compile_flags(evaluating, request_, false);
    add_run_flags(evaluating, request_, true);

    CLI::App& predicting = add("predict", predict, "Write a model's outputs", "model.keras --x x.npy --output out.npy");
    Flags(predicting, "Options")
        .text("--output", "FILE", request_.output, "A .npy, .npz or .csv file (required)")
        ->required();
    add_data_flags(predicting, request_, false, true);
    add_run_flags(predicting, request_, true);
    for (CLI::App* command : {&fitting, &evaluating, &predicting}) add_ranks_flag(*command, "Running");
  }

  void add_describing() {
    CLI::App& summarising = add("summary", summary, "List a model's layers, shapes and sizes, or draw them",
                                "model.keras --dot | dot -Tsvg > model.svg");
    Flags(summarising, "Options").toggle("--dot", request_.dot, "Print the model as a graph, for Graphviz");

    CLI::App& explaining = add("explain", explain, "Show the compiled training step: kernels, library calls and memory",
                               "model.keras --batch-size 128");
    add_data_flags(explaining, request_, true, false);
    add_compile_flags(explaining, request_, true);
    add_run_flags(explaining, request_, false);
    add_ranks_flag(explaining, "Running");

    add("classes", classes, "List Keras's classes as supported or not", "");
    add("info", info, "Show the version, the backends, the CPU's features and the cache folder", "");
  }

  template <class Bench>
  CLI::App& add_bench(CLI::App& parent, const std::string& name, void (*function)(const Bench&), Bench& request,
                      const std::string& help, const std::string& example) {
    CLI::App* command =
        parent.add_subcommand(name, help)->footer(strformat("Example: cornu bench {} {}", name, example));
    command->parse_complete_callback(
        [this, function, &request] { work_ = [function, &request] { function(request); }; });
    add_bench_flags(*command, request.flags);
    return *command;
  }

  void add_benchmarks() {
    CLI::App& bench = *app_.add_subcommand("bench", "Measure the speed of a layer, a model or a custom loop");
    bench.require_subcommand(1)->footer("`cornu bench SUBCOMMAND --help` lists its flags.");

    CLI::App& layer = add_bench(bench, "layer", bench_layer, layer_, "How fast a layer predicts and trains",
                                "Conv2D filters=32 kernel_size=3,3 --input-shape 28,28,1 --mode graph,jit");
    CLI::Option* name = layer.add_option("NAME", layer_.name, "A layer's class, such as Dense")->option_text(" ");
    layer.add_option("ARGUMENTS", layer_.arguments, "Each as KEY=VALUE, by Keras's names")->option_text(" ");
    CLI::Option* shapes =
        add_input_shapes(layer, layer_.input_shapes, "A sample's, such as 28,28,1 or 80:int32; once for each input");
    Flags(layer, "Options")
        .toggle("--all", layer_.all, "Sweep the built-in layers, against the machine's limits")
        ->excludes(name)
        ->excludes(shapes);
    layer.final_callback([this] {
      if (!layer_.all && (layer_.name.empty() || layer_.input_shapes.empty())) {
        throw CLI::RequiredError("NAME with --input-shape, or --all,");
      }
    });

    CLI::App& loop =
        add_bench(bench, "loop", bench_loop, loop_, "Custom loops of layers and of bare ops, beside fit", "--runs 10");
    Flags(loop, "Options").count("--features", loop_.features, 1, "The width of the network's input; by default 8192");

    CLI::App& model = add_bench(bench, "model", bench_model, model_, "How fast a model predicts and trains",
                                "model.keras --batch-size 128");
    add_model_argument(model, model_.model);
    add_input_shapes(model, model_.input_shapes, "A sample's, once for each input, if the model leaves a size open");
    add_ranks_flag(model, "Measuring");
    model.final_callback([this, &model] { check_modes_for_ranks(model, model_.flags.modes); });
  }

  CLI::App app_{"Trains and runs Keras models (.keras archives) without Python.", "cornu"};
  Request request_;
  BenchLayerRequest layer_;
  BenchLoopRequest loop_;
  BenchModelRequest model_;
  bool data_parallel_ = false;
  std::function<void()> work_;
};

}  // namespace
}  // namespace cornu::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then fails the write, which cleans up after itself.
  try {
    return cornu::cli::CommandLine().run(argc, argv);
  } catch (const cornu::cli::Interrupted& stop) {
    std::fprintf(stderr, "cornu: %s\n", stop.what());
    return cornu::cli::kSignalled + stop.signal();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cornu: %s\n", error.what());
    return cornu::cli::kFailure;
  }
}
