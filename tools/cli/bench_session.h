#pragma once
// What the subcommands of `cornu bench` share: their settings, their data and their report.

#include <cornu/tools/cli/bench.h>
#include <cornu/trainer/benchmark/benchmark.h>

namespace cornu::cli {

/// One call of a subcommand. It checks the flags and the report's path before anything is measured.
class BenchSession {
 public:
  /// `defaults` fills in what the flags leave out. The report must not replace the file `input`.
  BenchSession(BenchFlags flags, BenchmarkOptions defaults, const std::string& input = {});

  /// With the mode of the present setting.
  const BenchmarkOptions& options() const { return options_; }
  /// Such as "cpu jit".
  std::string setting() const;
  /// Calls `measure` under each backend in each mode.
  void for_each_setting(FunctionRef<void()> measure);

  /// Random inputs for batches of these specs: enough for a run, or if that is too much to hold, to outgrow any cache.
  TensorTree inputs(const Layer& layer, const SpecTree& batch) const;

  /// Notes a result under the present setting. `details` is a dict of further entries for the report.
  void add(const std::string& step, const BenchmarkResult& result, const Config& details = Config::dict());
  /// Prints a line on what is measured, and how.
  void print_heading(std::string_view subject) const;
  void print_table() const;
  /// Writes the report, if one was asked for: the entries of the dict `summary`, and the results.
  void write_report(Config summary) const;

 private:
  BenchFlags flags_;
  BenchmarkOptions options_;
  std::vector<std::pair<std::string, BenchmarkResult>> rows_;
  Config results_ = Config::list();
};

/// A batch's specs from shapes such as "28,28,1" and "80:int32": a leaf for one, and else a list. An input that names
/// no type has the one of its place in `types`, or else float32.
SpecTree parse_input_shapes(const std::vector<std::string>& shapes, int64_t batch_size,
                            const std::vector<DType>& types = {});

/// A registered layer by its class name, with arguments such as "units=8" and "kernel_size=3,3".
Ref<Layer> parse_layer(const std::string& name, const std::vector<std::string>& arguments);

/// The size of all the tensors.
double total_bytes(const SpecTree& specs);

/// `cornu bench layer --all`.
void bench_all_layers(const BenchFlags& flags);

}  // namespace cornu::cli
