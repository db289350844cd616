// `cornu bench loop`: one network, trained three ways.

#include <cornu/core/autodiff.h>
#include <cornu/core/format.h>
#include <cornu/core/jit.h>
#include <cornu/core/log.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/tools/cli/bench_session.h>
#include <cornu/trainer/benchmark/samples.h>
#include <cornu/trainer/loop/progress_bar.h>
#include <cornu/trainer/losses/crossentropy.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/adam.h>

#include <cmath>

namespace cornu::cli {
namespace {

constexpr int64_t kLoopClasses = 2;

/// The batches of a run, as one tensor of inputs and one of classes.
struct LoopData {
  Tensor x;
  Tensor y;
  int64_t batch_size = 0;

  TensorTree batch(int64_t index) const { return batch_at({x, y}, index, batch_size); }
};

Ref<Model> loop_network(int64_t features) {
  return Sequential{Input({features}), layers::Dense(64, {.activation = "relu"}),
                    layers::Dense(8, {.activation = "relu"}), layers::Dense(kLoopClasses), layers::Softmax()};
}

Tensor loop_loss(const Tensor& y, const Tensor& y_pred) {
  return ops::mean(ops::sparse_categorical_crossentropy(y, y_pred));
}

/// One way to train the network.
class Contestant {
 public:
  virtual ~Contestant() = default;
  /// Trains on the first batches, and calls `batch_done` after each.
  virtual void train(const LoopData& data, int64_t batches, FunctionRef<void()> batch_done) = 0;
  /// The compiled step. Not for eager mode.
  virtual std::shared_ptr<const Program> program(const LoopData& data) = 0;
  virtual Tensor predict(const Tensor& x) = 0;
};

class CustomLoop : public Contestant {
 public:
  using Network = std::function<Tensor(const Tensor&)>;

  CustomLoop(const Network& network, const Variables& weights, Mode mode)
      : network_(network), step_(jit(Step{network, weights, optimizers::Adam()}, {.mode = mode})) {}

  void train(const LoopData& data, int64_t batches, FunctionRef<void()> batch_done) override {
    for (int64_t i = 0; i < batches; ++i) {
      step_(data.batch(i));
      batch_done();
    }
  }
  std::shared_ptr<const Program> program(const LoopData& data) override { return step_.program(data.batch(0)); }
  Tensor predict(const Tensor& x) override { return network_(x); }

 private:
  struct Step {
    Network network;
    Variables weights;
    Ref<Optimizer> optimizer;

    Tensor operator()(const TensorTree& batch) const {
      const auto [loss, gradients] = value_and_grad([&] { return loop_loss(batch[1], network(batch[0])); }, weights);
      optimizer->apply(gradients, weights);
      return loss;
    }
  };

  Network network_;
  Jitted<Step> step_;
};

class FitLoop : public Contestant {
 public:
  FitLoop(Ref<Model> model, Mode mode) : model_(std::move(model)) {
    model_->compile({.optimizer = optimizers::Adam(), .loss = losses::SparseCategoricalCrossentropy()});
    model_->set_mode(mode);
  }

  void train(const LoopData& data, int64_t batches, FunctionRef<void()> batch_done) override {
    const TensorTree taken = batch_at({data.x, data.y}, 0, batches * data.batch_size);
    model_->fit(taken[0], taken[1],
                {.batch_size = data.batch_size, .verbose = 0, .callbacks = {Hook(batch_done)}, .shuffle = false});
  }
  std::shared_ptr<const Program> program(const LoopData& data) override {
    const SpecTree specs = specs_of(data.batch(0));
    return model_->train_program(specs[0], specs[1]);
  }
  Tensor predict(const Tensor& x) override { return model_(x); }

 private:
  class Hook : public Callback {
   public:
    explicit Hook(FunctionRef<void()> batch_done) : batch_done_(batch_done) {}

   private:
    void on_train_batch_end(int64_t /*batch*/, const Logs& /*logs*/) override { batch_done_(); }
    FunctionRef<void()> batch_done_;
  };

  Ref<Model> model_;
};

struct Lane {
  std::string name;
  std::unique_ptr<Contestant> contestant;
  BenchmarkResult result;
};

/// Bare ops, layers and `fit`, all from the same weights.
std::vector<Lane> make_lanes(const Tensors& initial, int64_t features, const BenchmarkOptions& options) {
  const auto from_layers = [&] {
    Ref<Model> model = loop_network(features);
    model->set_weights(initial);
    return model;
  };
  Variables w;
  for (const Tensor& value : initial) w.emplace_back(value);
  const auto from_ops = [w](const Tensor& x) {
    const Tensor first = ops::relu(ops::matmul(x, w[0]) + w[1]);
    const Tensor second = ops::relu(ops::matmul(first, w[2]) + w[3]);
    return ops::softmax(ops::matmul(second, w[4]) + w[5]);
  };
  const Ref<Model> model = from_layers();
  const auto call_model = [model](const Tensor& x) -> Tensor { return model(x, {.training = true}); };
  const BenchmarkResult empty(options.batch_size);
  std::vector<Lane> lanes;
  lanes.push_back({"ops", std::make_unique<CustomLoop>(from_ops, w, *options.mode), empty});
  lanes.push_back(
      {"layers", std::make_unique<CustomLoop>(call_model, model->trainable_variables(), *options.mode), empty});
  lanes.push_back({"fit", std::make_unique<FitLoop>(from_layers(), *options.mode), empty});
  return lanes;
}

/// The lanes take turns, each run in a new order, so that a slow spell of the machine falls on all alike.
void race(std::vector<Lane>& lanes, const LoopData& data, const BenchmarkOptions& options) {
  const int64_t batches = options.batches_in_run();
  for (const Lane& lane : lanes) {
    if (options.mode != Mode::Eager) lane.contestant->program(data);
    for (int64_t i = 0; i < options.warmup_batches; ++i) lane.contestant->train(data, 1, [] {});
  }
  const Stopwatch watch;
  for (int64_t run = 0; run < options.runs; ++run) {
    for (size_t turn = 0; turn < lanes.size(); ++turn) {
      Lane& lane = lanes[(static_cast<size_t>(run) + turn) % lanes.size()];
      std::vector<double> readings{watch.seconds()};
      lane.contestant->train(data, batches, [&] { readings.push_back(watch.seconds()); });
      lane.result.add_run(readings);
    }
  }
}

/// Adds the lane's result to the session, and returns a line on its plan and on its loss, which shows that all lanes
/// did the same work.
std::string note_lane(BenchSession& session, const Lane& lane, const LoopData& data) {
  const TensorTree first = data.batch(0);
  const double loss = loop_loss(first[1], lane.contestant->predict(first[0])).item();
  Config details = Config::dict({{"final_loss", std::isfinite(loss) ? Config(loss) : Config()}});
  std::string line = strformat("  {:7} final loss {:.6g}", lane.name + ":", loss);
  if (session.options().mode != Mode::Eager) {
    const ProgramStats stats = lane.contestant->program(data)->stats();
    details.set("plan", Config::dict({{"loops", stats.loops},
                                      {"library_calls", stats.library_calls},
                                      {"stages", stats.stages},
                                      {"arena_bytes", stats.arena_bytes}}));
    line += strformat("; {} loops and {} library calls in {} stages", stats.loops, stats.library_calls, stats.stages);
  }
  session.add(lane.name, lane.result, details);
  return line + "\n";
}

}  // namespace

void bench_loop(const BenchLoopRequest& request) {
  BenchSession session(request.flags, {.samples = int64_t{20} * 4096, .batch_size = 4096, .runs = 9});
  const BenchmarkOptions& options = session.options();
  session.print_heading(
      strformat("The {}-64-8-2 network with Adam: custom loops of bare ops and of layers, and fit", request.features));
  const int64_t batches = options.batches_in_run();
  const LoopData data{random_batches({{options.batch_size, request.features}}, batches),
                      random_batches({{options.batch_size}, DType::Int32}, batches, kLoopClasses, 1),
                      options.batch_size};
  set_random_seed(0);
  const Tensors initial = loop_network(request.features)->get_weights();

  std::string notes;
  Config comparisons = Config::list();
  session.for_each_setting([&] {
    std::vector<Lane> lanes = make_lanes(initial, request.features, options);
    race(lanes, data, options);
    const auto ratio = [&](size_t a, size_t b) {
      return lanes[a].result.latency().median / lanes[b].result.latency().median;
    };
    notes += strformat("\n{}, by the median batch: layers take {:+.1f}% against ops, and {:+.1f}% against fit\n",
                       session.setting(), 100 * (ratio(1, 0) - 1), 100 * (ratio(1, 2) - 1));
    for (const Lane& lane : lanes) notes += note_lane(session, lane, data);
    comparisons.push_back(Config::dict({{"backend", backend_name()},
                                        {"mode", to_string(*options.mode)},
                                        {"layers_over_ops", ratio(1, 0)},
                                        {"layers_over_fit", ratio(1, 2)}}));
  });
  session.print_table();
  write_log(LogLevel::Output, notes);
  session.write_report(Config::dict({{"features", request.features}, {"comparisons", comparisons}}));
}

}  // namespace cornu::cli
