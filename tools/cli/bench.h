#pragma once
// `cornu bench`: its subcommands, and what the command line tells them. Each throws on failure.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cornu::cli {

/// The flags that all three subcommands have. Where one is unset, each has a default of its own.
struct BenchFlags {
  /// `--batch-size N`, from 1: samples in a batch.
  std::optional<int64_t> batch_size;
  /// `--samples N`, from 1: samples in a run, rounded down to whole batches.
  std::optional<int64_t> samples;
  /// `--warmup-batches N`, from 0: batches that run untimed first.
  std::optional<int64_t> warmup_batches;
  /// `--runs N`, from 1: how often the timed run is repeated.
  std::optional<int64_t> runs;
  /// `--mode MODE,...`: any of eager, graph and jit, side by side; by default CORNU_MODE, else jit.
  std::vector<std::string> modes;
  /// `--backend NAME,...`: side by side; by default CORNU_BACKEND, else cpu.
  std::vector<std::string> backends;
  /// `--threads N`, from 1 to 4096.
  std::optional<int64_t> threads;
  /// `--report REPORT.json`: where to write the figures as JSON.
  std::string report;
};

/// `cornu bench layer`. It needs either `--all`, or NAME and `--input-shape`; `--all` excludes the other fields here.
struct BenchLayerRequest {
  BenchFlags flags;
  /// `NAME`, the first positional: a layer's class name, such as Dense.
  std::string name;
  /// `key=value...`, the other positionals, just as typed: Keras's arguments, such as `kernel_size=3,3`.
  std::vector<std::string> arguments;
  /// `--input-shape SHAPE`, one value each time and once for each input, just as typed (not split at commas): a
  /// sample's shape, such as `28,28,1`. `80:int32` gives another type than float32.
  std::vector<std::string> input_shapes;
  /// `--all`: sweep a table of every built-in layer, and compare each with the machine's limits.
  bool all = false;
};

/// `cornu bench loop`.
struct BenchLoopRequest {
  BenchFlags flags;
  /// `--features N`, from 1: the width of the network's input; by default 8192.
  int64_t features = 8192;
};

/// `cornu bench model`.
struct BenchModelRequest {
  BenchFlags flags;
  /// `MODEL`, a required positional: a .keras archive.
  std::string model;
  /// `--input-shape SHAPE`, as for a layer: needed only if the model leaves a size open.
  std::vector<std::string> input_shapes;
};

/// Measures how fast a layer predicts and trains. Example: `cornu bench layer Dense units=256 --input-shape 512`.
void bench_layer(const BenchLayerRequest& request);
/// Compares custom training loops, made of layers and of bare ops, with fit. Example: `cornu bench loop --runs 10`.
void bench_loop(const BenchLoopRequest& request);
/// Measures how fast a model predicts and trains. Example: `cornu bench model model.keras --batch-size 128`.
void bench_model(const BenchModelRequest& request);

}  // namespace cornu::cli
