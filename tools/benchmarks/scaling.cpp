// Measures how the time of training grows with the batch, the data and the depth, and how it falls with threads
// and from mode to mode.

#include <cornu/core/format.h>
#include <cornu/cornu.h>
#include <cornu/tools/benchmarks/workloads.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <future>

namespace cornu::benchmarks {
namespace {

using namespace layers;

constexpr int64_t kTimes = 10;
constexpr int kTurns = 11;

/// A compiled model with its data, whose epochs can be timed one at a time.
class Job {
 public:
  Job(const Workload& workload, Ref<Model> model, Samples samples, int64_t batch_size, Mode mode = default_mode(),
      std::optional<int> threads = std::nullopt)
      : model_(std::move(model)), samples_(std::move(samples)), batch_size_(batch_size), shuffle_(workload.shuffle) {
    model_->compile(workload.compile_options());
    model_->set_steps_per_execution(32);
    model_->set_mode(mode);
    model_->set_threads(threads);
    epoch_seconds();  // The first epoch compiles.
  }

  double epoch_seconds() const {
    const History history =
        model_->fit(samples_.x, samples_.y, {.batch_size = batch_size_, .verbose = 0, .shuffle = shuffle_});
    return history.epoch_seconds[0];
  }

 private:
  Ref<Model> model_;
  Samples samples_;
  int64_t batch_size_;
  bool shuffle_;
};

double median(std::array<double, kTurns> values) {
  std::ranges::sort(values);
  return values[kTurns / 2];
}

/// The two take turns, so that a change in the machine's speed reaches both. This is the median turn's ratio.
double time_ratio(const Job& longer, const Job& shorter) {
  std::array<double, kTurns> ratios{};
  for (double& ratio : ratios) {
    const double first = longer.epoch_seconds();
    ratio = first / shorter.epoch_seconds();
  }
  return median(ratios);
}

/// The epochs a second of all the jobs, when each has a thread and they run at once.
double joint_rate(const std::vector<Job>& jobs) {
  std::vector<std::future<double>> others;
  for (const Job& job : std::span(jobs).subspan(1)) {
    others.push_back(std::async(std::launch::async, [&job] { return job.epoch_seconds(); }));
  }
  double rate = 1 / jobs[0].epoch_seconds();
  for (std::future<double>& seconds : others) rate += 1 / seconds.get();
  return rate;
}

/// Speeds over that of one thread. Separate jobs never wait for each other, so they show what the cores can give.
struct ThreadGains {
  double one_job;
  double separate_jobs;
};

ThreadGains thread_gains(const Workload& workload, const Samples& samples) {
  const auto job = [&](int threads) {
    return Job(workload, workload.make_model(), samples, workload.batch_size, default_mode(), threads);
  };
  const Job shared = job(thread_count());
  std::vector<Job> separate;
  while (std::ssize(separate) < thread_count()) separate.push_back(job(1));
  std::array<double, kTurns> one_job{};
  std::array<double, kTurns> separate_jobs{};
  for (size_t turn = 0; turn < kTurns; ++turn) {
    const double rate = joint_rate(separate);
    const double alone = separate[0].epoch_seconds();
    one_job[turn] = alone / shared.epoch_seconds();
    separate_jobs[turn] = alone * rate;
  }
  return {median(one_job), median(separate_jobs)};
}

void print_row(const Workload& workload) {
  const auto job = [&](int64_t batch_size, int64_t steps, Mode mode = default_mode()) {
    return Job(workload, workload.make_model(), workload.make_data(batch_size * steps), batch_size, mode);
  };
  const int64_t batch = workload.batch_size;
  const int64_t steps = workload.steps_per_epoch;
  const int64_t few = std::max<int64_t>(1, steps / kTimes);
  const ThreadGains gains = thread_gains(workload, workload.make_data(batch * steps));
  const Job small = job(batch, few);
  const double batches = time_ratio(job(kTimes * batch, few), small);
  const double data = time_ratio(job(batch, kTimes * few), small);
  const Job graph = job(batch, steps, Mode::Graph);
  const double eager = time_ratio(job(batch, steps, Mode::Eager), graph);
  const double compiled = time_ratio(graph, job(batch, steps));
  std::fputs(strformat("{:<12}{:>10.2f}{:>10.2f}{:>10.1f}{:>10.1f}{:>10.2f}{:>10.2f}\n", workload.name, gains.one_job,
                       gains.separate_jobs, batches, data, eager, compiled)
                 .c_str(),
             stdout);
  std::fflush(stdout);
}

/// A kind of model that is nothing but equal blocks, with a classifier on top.
struct Stack {
  Workload workload;
  Tensor (*block)(const Tensor& x);
};

template <int64_t... Sizes>
Samples noise(int64_t count) {
  return {random::normal({count, Sizes...}, 0.0, 1.0, DType::Float32, 1),
          random::randint({count}, 0, 2, DType::Int32, 2)};
}

const std::array<Stack, 4> kStacks{{
    {{.name = "dense", .batch_size = 32, .steps_per_epoch = 256, .optimizer = "adam", .make_data = noise<256>},
     [](const Tensor& x) -> Tensor { return Dense(256, {.activation = "relu"})(x); }},
    {{.name = "residual", .batch_size = 64, .steps_per_epoch = 4, .optimizer = "sgd", .make_data = noise<16, 16, 32>},
     [](const Tensor& x) -> Tensor {
       return ReLU()(Add()({x, BatchNormalization()(Conv2D(32, 3, {.padding = "same", .use_bias = false})(x))}));
     }},
    {{.name = "attention", .batch_size = 32, .steps_per_epoch = 2, .optimizer = "adamw", .make_data = noise<64, 128>},
     [](const Tensor& x) -> Tensor {
       const Tensor y = LayerNormalization()(Add()({x, MultiHeadAttention(4, 32)(x, x)}));
       return LayerNormalization()(Add()({y, Dense(128)(Dense(512, {.activation = "gelu"})(y))}));
     }},
    {{.name = "recurrent", .batch_size = 32, .steps_per_epoch = 4, .optimizer = "adam", .make_data = noise<40, 128>},
     [](const Tensor& x) -> Tensor { return LSTM(128, {.return_sequences = true})(x); }},
}};

void print_row(const Stack& stack) {
  const Workload& workload = stack.workload;
  const auto job = [&](int64_t blocks) {
    const Ints batch = workload.make_data(1).x.shape().dims();
    const Tensor input = Input(Ints(batch.begin() + 1, batch.end()));
    Tensor x = input;
    for (int64_t block = 0; block < blocks; ++block) x = stack.block(x);
    x = GlobalAveragePooling1D()(Reshape({-1, batch.back()})(x));
    return Job(workload, Functional(input, Dense(2)(x)),
               workload.make_data(workload.batch_size * workload.steps_per_epoch), workload.batch_size);
  };
  // The first block's input needs no gradient, so it does less than the others. Several blocks make that matter less.
  constexpr int64_t kBlocks = 4;
  const double depth = time_ratio(job(kTimes * kBlocks), job(kBlocks));
  std::fputs(strformat("{:<12}{:>10.1f}\n", workload.name, depth).c_str(), stdout);
  std::fflush(stdout);
}

void run(std::span<char*> names) {
  for (const std::string_view name : names) {
    if (std::ranges::none_of(kStacks, [&](const Stack& stack) { return stack.workload.name == name; })) {
      find_workload(name);
    }
  }
  const auto wanted = [&](const Workload& workload) {
    return names.empty() || std::ranges::any_of(names, [&](std::string_view name) { return name == workload.name; });
  };
  std::printf("The speed on %d threads over that on 1, for one job and for a job on each thread;\n", thread_count());
  std::puts("the time with ten times the batch or the data, in eager over graph mode, and in graph over the default");
  std::puts("workload       threads  separate     batch      data     eager     graph");
  for (const Workload& workload : workloads()) {
    if (wanted(workload)) print_row(workload);
  }
  std::puts("\nThe time with 40 blocks over that with 4\nstack            depth");
  for (const Stack& stack : kStacks) {
    if (wanted(stack.workload)) print_row(stack);
  }
}

}  // namespace
}  // namespace cornu::benchmarks

int main(int argc, char** argv) {
  try {
    cornu::benchmarks::run(std::span(argv, static_cast<size_t>(argc)).subspan(1));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "scaling: %s\nUsage: scaling [WORKLOAD|dense|residual|attention|recurrent]...\n",
                 error.what());
    return 1;
  }
}
