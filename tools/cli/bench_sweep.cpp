// `cornu bench layer --all`: every built-in layer against the limits of the machine.

#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/ops/products.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/tools/cli/bench_session.h>
#include <cornu/trainer/benchmark/samples.h>

#include <algorithm>

namespace cornu::cli {
namespace {

struct SweepRow {
  std::string layer;
  std::vector<std::string> arguments;
  std::vector<std::string> input_shapes;
  /// The multiplications and additions of one sample's forward products. Other arithmetic is not counted.
  double flops = 0;
};

/// Most samples hold 16,384 floats, so that at the default sizes a run reads 64 MiB of each input.
std::vector<SweepRow> sweep_rows() {
  const std::string flat = "16384";
  const std::string sequence = "128,128";
  const std::string picture = "32,32,16";
  const std::string volume = "8,8,8,32";
  const double lstm_step = 2.0 * (64 + 128) * 4 * 128;
  const double conv_lstm_tap = 2.0 * 4 * 64 * (16 + 16) * 4 * 16;
  std::vector<SweepRow> rows = {
      {"Dense", {"units=1024"}, {"1024"}, 2.0 * 1024 * 1024},
      {"EinsumDense", {"equation=abc,cd->abd", "output_shape=128,128"}, {sequence}, 2.0 * 128 * 128 * 128},
      {"Conv1D", {"filters=64", "kernel_size=3"}, {sequence}, 2.0 * 126 * 64 * 3 * 128},
      {"Conv2D", {"filters=32", "kernel_size=3"}, {picture}, 2.0 * 30 * 30 * 32 * 9 * 16},
      {"Conv3D", {"filters=16", "kernel_size=3"}, {volume}, 2.0 * 6 * 6 * 6 * 16 * 27 * 32},
      {"Conv1DTranspose", {"filters=64", "kernel_size=3", "strides=2"}, {sequence}, 2.0 * 128 * 64 * 3 * 128},
      {"Conv2DTranspose", {"filters=16", "kernel_size=3", "strides=2"}, {picture}, 2.0 * 32 * 32 * 16 * 9 * 16},
      {"Conv3DTranspose", {"filters=16", "kernel_size=2", "strides=2"}, {volume}, 2.0 * 8 * 8 * 8 * 16 * 8 * 32},
      {"DepthwiseConv1D", {"kernel_size=3"}, {sequence}, 2.0 * 126 * 3 * 128},
      {"DepthwiseConv2D", {"kernel_size=3"}, {picture}, 2.0 * 30 * 30 * 9 * 16},
      {"SeparableConv1D", {"filters=64", "kernel_size=3"}, {sequence}, 2.0 * 126 * (3 + 64) * 128},
      {"SeparableConv2D", {"filters=32", "kernel_size=3"}, {picture}, 2.0 * 30 * 30 * (9 + 32) * 16},
      {"SpectralNormalization",
       {R"(layer={"class_name": "Dense", "config": {"units": 1024}})"},
       {"1024"},
       2.0 * 1024 * 1024},
      // Four projections, the scores and the weighted means.
      {"MultiHeadAttention",
       {"num_heads=4", "key_dim=32"},
       {"32,128", "32,128"},
       (4 * 2.0 * 32 * 128 * 128) + (2 * 2.0 * 32 * 32 * 128)},
      {"LSTM", {"units=128"}, {"32,64"}, 32 * lstm_step},
      {"RNN", {R"(cell={"class_name": "LSTMCell", "config": {"units": 128}})"}, {"32,64"}, 32 * lstm_step},
      {"LSTMCell", {"units=128"}, {"64", "128", "128"}, lstm_step},
      {"GRU", {"units=128"}, {"32,64"}, 32 * lstm_step * 3 / 4},
      {"GRUCell", {"units=128"}, {"64", "128"}, lstm_step * 3 / 4},
      {"SimpleRNN", {"units=128"}, {"32,64"}, 32 * lstm_step / 4},
      {"SimpleRNNCell", {"units=128"}, {"64", "128"}, lstm_step / 4},
      {"StackedRNNCells",
       {R"(cells=[{"class_name": "GRUCell", "config": {"units": 128}}])"},
       {"64", "128"},
       lstm_step * 3 / 4},
      {"Bidirectional", {R"(layer={"class_name": "LSTM", "config": {"units": 128}})"}, {"32,64"}, 64 * lstm_step},
      {"TimeDistributed",
       {R"(layer={"class_name": "Dense", "config": {"units": 128}})"},
       {sequence},
       2.0 * 128 * 128 * 128},
      // Four steps over 64 places, with four gates of 16 filters on 16 channels of input and 16 of state.
      {"ConvLSTM1D", {"filters=16", "kernel_size=3", "padding=same"}, {"4,64,16"}, conv_lstm_tap * 3},
      {"ConvLSTM2D", {"filters=16", "kernel_size=3", "padding=same"}, {"4,8,8,16"}, conv_lstm_tap * 9},
      {"ConvLSTM3D", {"filters=16", "kernel_size=3", "padding=same"}, {"4,4,4,4,16"}, conv_lstm_tap * 27},
      {"GroupQueryAttention",
       {"head_dim=32", "num_query_heads=4", "num_key_value_heads=2"},
       {"32,128", "32,128"},
       (3 * 2.0 * 32 * 128 * 128) + (2 * 2.0 * 32 * 32 * 128)},
      {"Attention", {}, {sequence, sequence}, 2 * 2.0 * 128 * 128 * 128},
      {"AdditiveAttention", {}, {"32,64", "32,64"}, 2 * 2.0 * 32 * 32 * 64},
      {"Dot", {"axes=2"}, {sequence, sequence}, 2.0 * 128 * 128 * 128},
      {"Embedding", {"input_dim=2048", "output_dim=128"}, {"128:int32"}},
      {"ReversibleEmbedding", {"input_dim=2048", "output_dim=128"}, {"128:int32"}},
      {"Pipeline", {R"(layers=[{"class_name": "Rescaling", "config": {"scale": 0.5}}])"}, {picture}},
      {"Activation", {"activation=gelu"}, {flat}},
      {"ReLU", {}, {flat}},
      {"LeakyReLU", {}, {flat}},
      {"PReLU", {}, {flat}},
      {"ELU", {}, {flat}},
      {"Softmax", {}, {sequence}},
      {"BatchNormalization", {}, {picture}},
      {"LayerNormalization", {}, {sequence}},
      {"GroupNormalization", {"groups=4"}, {picture}},
      {"RMSNormalization", {}, {sequence}},
      {"UnitNormalization", {}, {sequence}},
      {"Normalization", {}, {sequence}},
      {"Dropout", {"rate=0.5"}, {flat}},
      {"AlphaDropout", {"rate=0.5"}, {flat}},
      {"GaussianDropout", {"rate=0.5"}, {flat}},
      {"GaussianNoise", {"stddev=0.5"}, {flat}},
      {"ActivityRegularization", {"l2=0.01"}, {flat}},
      {"StochasticDepth", {"drop_path_rate=0.5"}, {flat}},
      {"LayerScale", {"init_values=0.5", "projection_dim=128"}, {sequence}},
      {"CustomScaleLayer", {"scale=0.5"}, {sequence, sequence}},
      {"CategoryEncoding", {"num_tokens=128", "output_mode=one_hot"}, {"128:int32"}},
      {"Discretization", {"bin_boundaries=-1,0,0.5,1"}, {flat}},
      {"Resizing", {"height=48", "width=48"}, {picture}},
      {"CenterCrop", {"height=28", "width=28"}, {picture}},
      {"RandomCrop", {"height=28", "width=28"}, {picture}},
      {"RandomFlip", {}, {picture}},
      {"RandomTranslation", {"height_factor=0.2", "width_factor=0.2"}, {picture}},
      {"RandomRotation", {"factor=0.2"}, {picture}},
      {"RandomZoom", {"height_factor=0.2"}, {picture}},
      {"RandomBrightness", {"factor=0.2"}, {picture}},
      {"RandomContrast", {"factor=0.2"}, {picture}},
      {"Rescaling", {"scale=0.5", "offset=1"}, {picture}},
      {"Masking", {}, {sequence}},
      {"Identity", {}, {flat}},
      {"InputLayer", {"batch_shape=None," + flat}, {flat}},
      {"Lambda", {"name=twice"}, {flat}},
      {"Flatten", {}, {picture}},
      {"Reshape", {"target_shape=" + sequence}, {flat}},
      {"Permute", {"dims=2,1"}, {sequence}},
      {"RepeatVector", {"n=128"}, {"128"}},
  };
  for (const char* merge : {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"}) {
    rows.push_back({merge, {}, {sequence, sequence}});
  }
  for (const auto& [rank, shape] : {std::pair{"1D", sequence}, {"2D", picture}, {"3D", volume}}) {
    for (const char* statistic : {"Max", "Average"}) {
      rows.push_back({strformat("{}Pooling{}", statistic, rank), {"pool_size=2"}, {shape}});
      rows.push_back({strformat("Global{}Pooling{}", statistic, rank), {}, {shape}});
      rows.push_back({strformat("Adaptive{}Pooling{}", statistic, rank), {"output_size=7"}, {shape}});
    }
    rows.push_back({strformat("ZeroPadding{}", rank), {"padding=1"}, {shape}});
    rows.push_back({strformat("Cropping{}", rank), {"cropping=1"}, {shape}});
    rows.push_back({strformat("UpSampling{}", rank), {"size=2"}, {shape}});
    rows.push_back({strformat("SpatialDropout{}", rank), {"rate=0.5"}, {shape}});
  }
  return rows;
}

/// An amount of work, or what the machine does in a second.
struct Work {
  double flops = 0;
  double bytes = 0;

  /// As speeds.
  std::string text() const { return strformat("{:.1f} GFLOP/s and {:.1f} GB/s", flops / 1e9, bytes / 1e9); }
};

/// The speed of the fastest batch of a large product and of a streaming pass, on this backend in its default mode.
Work measure_limits(int64_t runs) {
  constexpr int64_t kSide = 1024;
  constexpr int64_t kBatches = 16;
  const TensorSpec square{{kSide, kSide}};
  const Tensor data = random_batches(square, kBatches);
  const Variable right(batch_at(data, 0, kSide).leaf());
  const auto fastest = [&](FunctionRef<TensorTree(const TensorTree&)> step) {
    return benchmark_function(step, data, {.samples = kBatches * kSide, .batch_size = kSide, .runs = runs});
  };
  const BenchmarkResult product = fastest([&](const TensorTree& x) -> TensorTree { return ops::matmul(x, right); });
  const BenchmarkResult stream = fastest([](const TensorTree& x) -> TensorTree { return x + 1.0; });
  // One batch of the pass may find its memory in the cache, so a whole run counts.
  return {.flops = 2.0 * kSide * kSide * kSide / product.latency().min,
          .bytes = 2 * kBatches * total_bytes(square) / stream.total_time().min};
}

/// Shares mean little if other work slowed the machine for a part of the sweep.
void warn_if_unsteady(const Work& before, const Work& after) {
  constexpr double kMostDrift = 1.25;
  const auto drifted = [](double a, double b) { return std::max(a, b) > kMostDrift * std::min(a, b); };
  if (!drifted(before.flops, after.flops) && !drifted(before.bytes, after.bytes)) return;
  write_log(LogLevel::Warning, strformat("the limits were {} before the sweep and {} after it; is the machine busy?",
                                         before.text(), after.text()));
}

double variable_bytes(const Variables& variables) {
  double bytes = 0;
  for (const Variable& variable : variables) bytes += total_bytes(variable.spec());
  return bytes;
}

/// What no implementation can avoid for a batch. To predict, it reads the inputs and the weights and writes the
/// outputs. To train, it reads targets in place of writing outputs, writes the inputs' gradients and the trainable
/// weights, and adds two products for each, one for either operand's gradient.
Work least_work(const SweepRow& row, const Layer& layer, const SpecTree& inputs, const SpecTree& outputs, bool train) {
  const auto batch_size = static_cast<double>(inputs.flatten().front().shape[0]);
  Work work{row.flops * batch_size, total_bytes(inputs) + total_bytes(outputs) + variable_bytes(layer.weights())};
  if (!train) return work;
  work.flops *= 3;
  work.bytes += variable_bytes(layer.trainable_weights());
  inputs.for_each([&](const TensorSpec& spec) { work.bytes += is_floating(spec.dtype) ? total_bytes(spec) : 0; });
  return work;
}

/// A layer's worse step.
struct Laggard {
  double share = 0;
  std::string layer;
  std::string step;
};

/// Measures, prints and notes both steps of a row.
Laggard measure_row(BenchSession& session, const SweepRow& row, const Work& limits) {
  const BenchmarkOptions& options = session.options();
  const Ref<Layer> layer = parse_layer(row.layer, row.arguments);
  const SpecTree batch = parse_input_shapes(row.input_shapes, options.batch_size);
  const TensorTree x = session.inputs(*layer, batch);
  const SpecTree outputs = benchmark_output_specs(*layer, x, options.batch_size);
  std::string line = strformat("{:22}", row.layer);
  std::optional<Laggard> worse;
  for (const bool train : {false, true}) {
    const std::string step = train ? "train" : "predict";
    const BenchmarkResult result =
        train ? benchmark_train(*layer, x, {}, options) : benchmark_predict(*layer, x, options);
    const Work work = least_work(row, *layer, batch, outputs, train);
    const double computing = work.flops / limits.flops;
    const double moving = work.bytes / limits.bytes;
    const double share = std::max(computing, moving) / result.latency().median;
    const std::string_view bound = computing > moving ? "compute" : "memory";
    line += strformat(" | {:10.0f} {:7.1f} {:6.2f} {:4.0f}% {:7}", result.throughput().median, work.flops / 1e6,
                      work.bytes / 1e6, 100 * share, bound);
    session.add(step, result,
                Config::dict({{"layer", row.layer},
                              {"arguments", write_config(row.arguments)},
                              {"inputs", to_string(batch)},
                              {"flops", work.flops},
                              {"bytes", work.bytes},
                              {"bound", bound},
                              {"share_of_limit", share}}));
    if (!worse || share < worse->share) worse = {share, row.layer, step};
  }
  write_log(LogLevel::Output, line.erase(line.find_last_not_of(' ') + 1) + "\n");
  return *worse;
}

}  // namespace

void bench_all_layers(const BenchFlags& flags) {
  constexpr size_t kLaggardsShown = 5;
  register_lambda("twice", [](const Tensor& x) { return x * 2; });
  BenchSession session(flags, {.samples = 1024, .batch_size = 64});
  session.print_heading("Every built-in layer. Figures are for the median batch.");
  Config all_limits = Config::dict();
  Work limits;
  session.for_each_setting([&] {
    if (all_limits.find(backend_name()) == nullptr) limits = measure_limits(session.options().runs);
    all_limits.set(backend_name(),
                   Config::dict({{"flops_per_second", limits.flops}, {"bytes_per_second", limits.bytes}}));
    const std::string columns = strformat("{:>7} {:>6} {:13}", "MFLOP", "MB", "of the limit");
    write_log(LogLevel::Output, strformat("Limits: {}\n{:22} | {:>10} {} | {:>10} {}\n", limits.text(),
                                          session.setting(), "predict/s", columns, "train/s", columns));
    std::vector<Laggard> laggards;
    for (const SweepRow& row : sweep_rows()) laggards.push_back(measure_row(session, row, limits));
    std::ranges::sort(laggards, {}, &Laggard::share);
    std::string text = "\nFurthest from the limits:\n";
    for (const auto& [share, layer, step] : std::span(laggards).first(kLaggardsShown)) {
      text += strformat("{:5.1f}% {} ({})\n", 100 * share, layer, step);
    }
    write_log(LogLevel::Output, text + "\n");
    warn_if_unsteady(limits, measure_limits(session.options().runs));
  });
  session.write_report(Config::dict({{"limits", all_limits}}));
}

}  // namespace cornu::cli
