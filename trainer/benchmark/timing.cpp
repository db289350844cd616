// Runs a step over batches, and reads the clock between them.

#include <cornu/core/backend.h>
#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/program.h>
#include <cornu/trainer/benchmark/benchmark.h>
#include <cornu/trainer/benchmark/samples.h>
#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/loop/progress_bar.h>

#include <algorithm>

namespace cornu {
namespace {

/// `run_batch` takes the number of a batch within its run.
BenchmarkResult time_batches(FunctionRef<void(int64_t)> run_batch, const BenchmarkOptions& options) {
  const Stopwatch watch;
  const auto now = [&] { return options.clock ? options.clock() : watch.seconds(); };
  const int64_t batches = options.batches_in_run();
  for (int64_t batch = 0; batch < options.warmup_batches; ++batch) run_batch(batch);
  BenchmarkResult result(options.batch_size);
  for (int64_t run = 0; run < options.runs; ++run) {
    std::vector<double> readings{now()};
    for (int64_t batch = 0; batch < batches; ++batch) {
      run_batch(batch);
      readings.push_back(now());
    }
    result.add_run(readings);
  }
  result.gather();
  return result;
}

/// Memory for each output of each batch. As in `predict`, a batch doesn't write where the last one did, which would
/// keep its outputs in the cache. The memory is touched here, so that no run pays for its pages.
std::vector<std::vector<Buffer>> output_places(const Program& program, int64_t batches) {
  std::vector<std::vector<Buffer>> places(static_cast<size_t>(batches));
  for (std::vector<Buffer>& place : places) {
    program.outputs().for_each([&](const TensorSpec& spec) {
      const Buffer& memory = place.emplace_back(Buffer::allocate(spec.bytes()));
      std::fill_n(memory.data(), memory.size(), std::byte{1});
    });
  }
  return places;
}

}  // namespace

int64_t BenchmarkOptions::batches_in_run() const {
  check_argument("benchmark", "batch_size", batch_size, rules::kPositive);
  check_argument("benchmark", "warmup_batches", warmup_batches, rules::kNonNegative);
  check_argument("benchmark", "runs", runs, rules::kPositive);
  if (samples < batch_size) fail("benchmark: {} samples don't fill one batch of {}", samples, batch_size);
  return samples / batch_size;
}

BenchmarkResult benchmark_function(TreeFunction step, const TensorTree& data, const BenchmarkOptions& options) {
  const int64_t size = options.batch_size;
  const int64_t wanted = options.batches_in_run();
  const int64_t distinct = std::min(wanted, count_rows({data}) / size);
  // Packed as the trainer does it, so that the inputs' masks come along.
  const TensorTree packed = pack({data});
  const TensorTree first = batch_at(packed, 0, size);
  const auto on_packed = [&](const TensorTree& batch) { return step(unpack(batch).x); };
  const Mode mode = options.mode ? *options.mode : default_mode();
  if (mode == Mode::Eager) {
    if (distribution::current_group() != nullptr)
      fail<StateError>("benchmark: a data-parallel run needs graph or jit mode");
    const auto run_eagerly = [&](int64_t batch, bool keep) {
      Transaction transaction;
      on_packed(batch_at(packed, batch % distinct, size));
      if (keep) transaction.commit();
      if (const Device* device = current_backend().device()) device->wait();
    };
    run_eagerly(0, false);  // Each op is compiled on its first use.
    return time_batches([&](int64_t batch) { run_eagerly(batch, true); }, options);
  }
  const Program program(mode, specs_of(first), on_packed);
  const Tensors leaves = packed.flatten();
  const std::vector<std::vector<Buffer>> places = output_places(program, distinct);
  const auto run_compiled = [&](int64_t batch) {
    program.run(leaves, {.first_row = batch % distinct * size}, places[static_cast<size_t>(batch % distinct)]);
  };
  return time_batches(run_compiled, options);
}

}  // namespace cornu
