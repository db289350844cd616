#include <cornu/core/backend.h>
#include <cornu/core/distribution/group.h>
#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/log.h>
#include <cornu/tools/cli/bench_session.h>
#include <cornu/tools/cli/report.h>
#include <cornu/trainer/benchmark/samples.h>
#include <cornu/trainer/saving/json.h>

#include <algorithm>

namespace cornu::cli {

BenchSession::BenchSession(BenchFlags flags, BenchmarkOptions defaults, const std::string& input)
    : flags_(std::move(flags)), options_(std::move(defaults)) {
  // A run keeps its number of batches when only their size is given.
  const int64_t batches = options_.batches_in_run();
  options_.batch_size = flags_.batch_size.value_or(options_.batch_size);
  options_.samples = flags_.samples ? *flags_.samples : Shape{batches, options_.batch_size}.numel();
  options_.warmup_batches = flags_.warmup_batches.value_or(options_.warmup_batches);
  options_.runs = flags_.runs.value_or(options_.runs);
  options_.batches_in_run();

  Request files;
  files.model = input;
  files.report = flags_.report;
  check_destinations(files, {});

  if (flags_.threads) set_thread_count(static_cast<int>(*flags_.threads));
  if (flags_.backends.empty()) flags_.backends = {backend_name()};
  for (const std::string& name : flags_.backends) {
    const std::string why = find_backend(name).why_no_jit();
    for (const std::string& mode : flags_.modes) {
      if (parse_mode(mode) == Mode::Jit && !why.empty()) fail("the {} backend can't run in jit mode: {}", name, why);
    }
  }
  set_backend(flags_.backends.front());
}

std::string BenchSession::setting() const { return strformat("{} {}", backend_name(), *options_.mode); }

void BenchSession::for_each_setting(FunctionRef<void()> measure) {
  for (const std::string& backend : flags_.backends) {
    set_backend(backend);
    for (size_t i = 0; i < std::max<size_t>(flags_.modes.size(), 1); ++i) {
      options_.mode = flags_.modes.empty() ? default_mode() : parse_mode(flags_.modes[i]);
      measure();
    }
  }
}

TensorTree BenchSession::inputs(const Layer& layer, const SpecTree& batch) const {
  constexpr double kMostBytes = 256 << 20;
  const auto fitting = static_cast<int64_t>(kMostBytes / std::max(total_bytes(batch), 1.0));
  // Each batch also takes some bookkeeping, however small it is.
  constexpr int64_t kMostBatches = 1 << 16;
  return random_inputs(layer, batch,
                       std::clamp<int64_t>(std::min(fitting, kMostBatches), 1, options_.batches_in_run()));
}

void BenchSession::add(const std::string& step, const BenchmarkResult& result, const Config& details) {
  rows_.emplace_back(strformat("{}, {}", step, setting()), result);
  Config entry = Config::dict({{"step", step}, {"backend", backend_name()}, {"mode", to_string(*options_.mode)}});
  for (const Config& part : {details, result.to_config()}) {
    for (const std::string& key : part.keys()) entry.set(key, part[key]);
  }
  results_.push_back(std::move(entry));
}

void BenchSession::print_heading(std::string_view subject) const {
  write_log(LogLevel::Output,
            strformat("{}\nBatch size: {}; batches a run: {}; runs: {}; warm-up batches: {}; threads: {}\n\n", subject,
                      options_.batch_size, options_.batches_in_run(), options_.runs, options_.warmup_batches,
                      thread_count()));
}

void BenchSession::print_table() const { write_log(LogLevel::Output, benchmark_table(rows_)); }

void BenchSession::write_report(Config summary) const {
  if (flags_.report.empty() || distribution::is_follower()) return;
  if (const distribution::Group* group = distribution::current_group()) summary.set("ranks", group->share().ranks);
  summary.set("threads", thread_count());
  summary.set("warmup_batches", options_.warmup_batches);
  summary.set("results", results_);
  io::AtomicFile file(flags_.report);
  file.write(saving::to_json(summary) + "\n");
  file.commit();
}

double total_bytes(const SpecTree& specs) {
  double bytes = 0;
  specs.for_each([&](const TensorSpec& spec) { bytes += static_cast<double>(spec.bytes()); });
  return bytes;
}

}  // namespace cornu::cli
