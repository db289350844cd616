// Measures the time of a training step: batching, the loss, one metric and the update included.

#include <cornu/core/distribution/data_parallel.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/core/profile.h>
#include <cornu/tools/benchmarks/workloads.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>

namespace cornu::benchmarks {
namespace {

constexpr std::string_view kUsage =
    R"(Usage: train_step [WORKLOAD...] [--mode eager|graph|jit] [--epochs N] [--explain] [--profile] [--predict]
                  [--policy NAME] [--data-parallel]

Trains each workload, by default all, and prints the time of a step in the median epoch after the first.
  --epochs N  how many epochs to train, 2 or more (default 4)
  --explain   also print the compiled step
  --profile   also train one more epoch under the profiler, and print its table
  --predict   also time `predict` on one sample
  --policy NAME    the layers' precision, such as mixed_bfloat16 (default float32)
  --data-parallel  under mpirun, each rank takes a share as large as the workload's batch
)";

struct Request {
  std::vector<const Workload*> workloads;
  std::optional<Mode> mode;
  int64_t epochs = 4;
  DTypePolicy policy;
  bool explain = false;
  bool profile = false;
  bool predict = false;
  bool data_parallel = false;
  bool help = false;
};

int64_t parse_epochs(std::string_view text) {
  int64_t epochs = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), epochs);
  if (error != std::errc() || end != text.data() + text.size() || epochs < 2) {
    fail(R"(--epochs must be a whole number, 2 or more, got "{}")", text);
  }
  return epochs;
}

Request parse_request(std::span<char*> words) {
  Request request;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const auto value = [&]() -> std::string_view {
      if (++i == words.size()) fail("{} needs a value", word);
      return words[i];
    };
    if (word == "--mode") {
      request.mode = parse_mode(value());
    } else if (word == "--epochs") {
      request.epochs = parse_epochs(value());
    } else if (word == "--policy") {
      request.policy = value();
    } else if (word == "--explain") {
      request.explain = true;
    } else if (word == "--profile") {
      request.profile = true;
    } else if (word == "--predict") {
      request.predict = true;
    } else if (word == "--data-parallel") {
      request.data_parallel = true;
    } else if (word == "--help" || word == "-h") {
      request.help = true;
    } else if (word.starts_with('-')) {
      fail(R"(unknown option "{}"; try --help)", word);
    } else {
      request.workloads.push_back(&find_workload(word));
    }
  }
  if (request.workloads.empty()) {
    for (const Workload& workload : workloads()) request.workloads.push_back(&workload);
  }
  return request;
}

template <class... Arguments>
void print(std::string_view pattern, const Arguments&... arguments) {
  write_log(LogLevel::Output, strformat(pattern, arguments...));
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

TensorSpec batch_spec(const Tensor& all, int64_t batch_size) { return {all.shape().with(0, batch_size), all.dtype()}; }

void measure_predict(Model& model, const Tensor& sample) {
  std::vector<double> seconds;
  for (int call = 0; call < 1000; ++call) {
    const auto start = std::chrono::steady_clock::now();
    model.predict(sample, {.verbose = 0});
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  print("  predict on one sample: {:.1f} microseconds\n", median(seconds) * 1e6);
}

void measure(Workload workload, const Request& request, int ranks) {
  workload.batch_size *= ranks;
  set_random_seed(0);
  const auto [x, y] = workload.make_data(workload.batch_size * workload.steps_per_epoch);
  const Ref<Model> model = workload.make_model();
  model->compile(workload.compile_options());
  model->set_steps_per_execution(32);
  if (request.mode) model->set_mode(*request.mode);
  if (request.explain) {
    const auto program = model->train_program(batch_spec(x, workload.batch_size), batch_spec(y, workload.batch_size));
    print("{}\n", program->explain());
  }

  const History history = model->fit(
      x, y, {.batch_size = workload.batch_size, .epochs = request.epochs, .verbose = 0, .shuffle = workload.shuffle});
  // The first epoch compiles.
  const double step = median({history.epoch_seconds.begin() + 1, history.epoch_seconds.end()}) /
                      static_cast<double>(workload.steps_per_epoch);
  const double flops = workload.flops_per_sample * static_cast<double>(workload.batch_size);
  print("{:<12}{:>12.4f}{:>10.1f}{:>11.4f}\n", workload.name, step * 1e3, flops / step * 1e-9, history["loss"].back());
  if (request.predict) measure_predict(*model, x[Slice{0, 1}]);
  if (request.profile) {
    Profiler profiler;
    model->fit(x, y, {.batch_size = workload.batch_size, .verbose = 0, .shuffle = workload.shuffle});
    print("{}\n", profiler.stop().table(40));
  }
}

void run(const Request& request) {
  if (request.help) {
    print("{}Workloads:", kUsage);
    for (const Workload& workload : workloads()) print(" {}", workload.name);
    print("\n");
    return;
  }
  set_dtype_policy(request.policy);
  std::optional<DataParallel> ranks;
  if (request.data_parallel) print("{} ranks, each with the ", ranks.emplace().size());
  print("{} backend, {} mode, {} threads\n", backend_name(), to_string(request.mode.value_or(default_mode())),
        thread_count());
  print("{:<12}{:>12}{:>10}{:>11}\n", "workload", "ms a step", "GFLOP/s", "last loss");
  for (const Workload* workload : request.workloads) measure(*workload, request, ranks ? ranks->size() : 1);
}

}  // namespace
}  // namespace cornu::benchmarks

int main(int argc, char** argv) {
  try {
    cornu::benchmarks::run(cornu::benchmarks::parse_request(std::span(argv, static_cast<size_t>(argc)).subspan(1)));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "train_step: %s\n", error.what());
    return 1;
  }
}
