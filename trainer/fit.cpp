// The calls that run steps: their arguments, and the feeds that those make.

#include <cornu/core/format.h>
#include <cornu/core/random/seed.h>
#include <cornu/trainer/loop/accord.h>
#include <cornu/trainer/loop/evaluation.h>
#include <cornu/trainer/loop/training.h>

#include <algorithm>
#include <cmath>

namespace cornu {
namespace {

using Count = std::optional<int64_t>;

constexpr int64_t kDefaultBatchSize = 32;
constexpr Rule kVerbosity{"0, 1 or 2", [](const Config& value) { return value.as_int() >= 0 && value.as_int() <= 2; }};

void check_count(std::string_view call, std::string_view name, Count count) {
  check_argument(call, name, write_config(count), rules::kPositive);
}

/// Checks the arguments that `evaluate` and `predict` share.
template <class Options>
void check_pass_options(std::string_view call, const Options& options) {
  check_count(call, "batch_size", options.batch_size);
  check_count(call, "steps", options.steps);
  check_argument(call, "verbose", options.verbose, kVerbosity);
}

void check_fit_options(const FitOptions& options) {
  check_count("fit", "batch_size", options.batch_size);
  check_count("fit", "steps_per_epoch", options.steps_per_epoch);
  check_count("fit", "validation_steps", options.validation_steps);
  check_count("fit", "validation_batch_size", options.validation_batch_size);
  check_count("fit", "validation_freq", options.validation_freq.every);
  check_argument("fit", "validation_freq", write_config(options.validation_freq.epochs), rules::kPositive);
  check_argument("fit", "epochs", options.epochs, rules::kNonNegative);
  check_argument("fit", "initial_epoch", options.initial_epoch, rules::kNonNegative);
  check_argument("fit", "validation_split", options.validation_split, rules::kBelowOne);
  check_argument("fit", "verbose", options.verbose, kVerbosity);
}

void refuse_with_source(bool given, std::string_view name) {
  if (given) fail("{} can't be used with a data source, which makes its own batches", name);
}

SourceFeed source_feed(const DataSource& source, Count steps, std::string_view steps_name) {
  if (source.is_infinite() && !steps) fail("the data source never ends, so {} must be given", steps_name);
  return SourceFeed(source);
}

int64_t batch_size_for(int64_t rows, Count batch_size, Count steps) {
  return batch_size.value_or(steps ? ((rows - 1) / *steps) + 1 : kDefaultBatchSize);
}

TensorFeed whole_feed(const Batch& data, Count batch_size, Count steps) {
  const int64_t rows = count_rows(data);
  return {data, 0, rows, batch_size_for(rows, batch_size, steps)};
}

Count validation_batch_size(const FitOptions& options) {
  return options.validation_batch_size ? options.validation_batch_size : options.batch_size;
}

/// The feed of `validation_data`, or null.
std::unique_ptr<Feed> validation_feed(const FitOptions& options) {
  const ValidationData& data = options.validation_data;
  if (!data) return nullptr;
  try {
    if (data.source() == nullptr) {
      return std::make_unique<TensorFeed>(
          whole_feed(data.tensors(), validation_batch_size(options), options.validation_steps));
    }
    refuse_with_source(options.validation_batch_size.has_value(), "validation_batch_size");
    return std::make_unique<SourceFeed>(source_feed(*data.source(), options.validation_steps, "validation_steps"));
  } catch (Error& error) {
    error.add_subject("validation_data");
    throw;
  }
}

Logs run_evaluate(Trainer& model, Feed& feed, const EvaluateOptions& options) {
  const CallbackList callbacks(options.callbacks, model, {options.verbose, 1, steps_in_pass(feed, options.steps)});
  return Evaluation(model, feed, options.steps, callbacks).run(options.verbose);
}

TensorTree run_predict(Trainer& model, Feed& feed, const PredictOptions& options) {
  const Count steps = steps_in_pass(feed, options.steps);
  const CallbackList callbacks(options.callbacks, model, {options.verbose, 1, steps});
  Predictions sink(std::clamp<int64_t>(feed.size().value_or(1), 1, std::max<int64_t>(steps.value_or(1), 1)));
  ProgressBar progress(options.verbose, steps);
  feed.start(0);
  model.stop_predicting = false;
  callbacks.call(&Callback::on_predict_begin);
  const int64_t taken = StepLoop(model, Step::Predict, feed, sink, callbacks).run(options.steps, progress);
  progress.clear();
  callbacks.call(&Callback::on_predict_end);
  progress.finish(taken, {});
  return sink.result();
}

/// One step on all the rows.
void run_on_batch(Trainer& model, Step step, const Batch& data, Sink& sink) {
  TensorFeed feed = whole_feed(data, std::nullopt, 1);
  const CallbackList no_callbacks({}, model, {});
  ProgressBar silent(0, 1, std::nullopt);
  feed.start(0);
  if (step != Step::Predict) model.reset_metrics();
  StepLoop(model, step, feed, sink, no_callbacks).run(1, silent);
}

}  // namespace

History Trainer::fit(const TensorTree& x, const TensorTree& y, const FitOptions& options) {
  TrainerState& state = TrainerState::of(*this);
  state.require_compiled("fit");
  check_fit_options(options);
  const Batch data{x, y, options.sample_weight};
  const int64_t all_rows = count_rows(data);
  int64_t rows = all_rows;
  std::unique_ptr<Feed> validation = validation_feed(options);
  if (!validation && options.validation_split > 0) {
    rows = static_cast<int64_t>(std::floor(static_cast<double>(all_rows) * (1 - options.validation_split)));
    const int64_t held_out = all_rows - rows;
    if (rows == 0 || held_out == 0) {
      fail("fit: a validation_split of {} leaves no rows to {} on, out of {}", options.validation_split,
           rows == 0 ? "train" : "validate", all_rows);
    }
    validation = std::make_unique<TensorFeed>(
        data, rows, held_out, batch_size_for(held_out, validation_batch_size(options), options.validation_steps));
  }
  if (options.shuffle && !state.shuffle.seed) state.shuffle.seed = random::next_seed();
  agree_on_shuffling(state.shuffle);
  TensorFeed feed(data, 0, rows, batch_size_for(rows, options.batch_size, options.steps_per_epoch),
                  options.shuffle ? state.shuffle.seed : std::nullopt);
  return run_training(*this, feed, validation.get(), options);
}

History Trainer::fit(const DataSource& data, const FitOptions& options) {
  TrainerState::of(*this).require_compiled("fit");
  check_fit_options(options);
  refuse_with_source(options.batch_size.has_value(), "batch_size");
  refuse_with_source(options.validation_split > 0, "validation_split");
  refuse_with_source(!options.sample_weight.is_none(), "sample_weight");
  agree_on_shuffling(TrainerState::of(*this).shuffle);
  SourceFeed feed = source_feed(data, options.steps_per_epoch, "steps_per_epoch");
  return run_training(*this, feed, validation_feed(options).get(), options);
}

Logs Trainer::evaluate(const TensorTree& x, const TensorTree& y, const EvaluateOptions& options) {
  TrainerState::of(*this).require_compiled("evaluate");
  check_pass_options("evaluate", options);
  TensorFeed feed = whole_feed({x, y, options.sample_weight}, options.batch_size, options.steps);
  return run_evaluate(*this, feed, options);
}

Logs Trainer::evaluate(const DataSource& data, const EvaluateOptions& options) {
  TrainerState::of(*this).require_compiled("evaluate");
  check_pass_options("evaluate", options);
  refuse_with_source(options.batch_size.has_value(), "batch_size");
  refuse_with_source(!options.sample_weight.is_none(), "sample_weight");
  SourceFeed feed = source_feed(data, options.steps, "steps");
  return run_evaluate(*this, feed, options);
}

TensorTree Trainer::predict(const TensorTree& x, const PredictOptions& options) {
  check_pass_options("predict", options);
  TensorFeed feed = whole_feed({x}, options.batch_size, options.steps);
  return run_predict(*this, feed, options);
}

TensorTree Trainer::predict(const DataSource& data, const PredictOptions& options) {
  check_pass_options("predict", options);
  refuse_with_source(options.batch_size.has_value(), "batch_size");
  SourceFeed feed = source_feed(data, options.steps, "steps");
  return run_predict(*this, feed, options);
}

Logs Trainer::train_on_batch(const TensorTree& x, const TensorTree& y, const TrainOnBatchOptions& options) {
  TrainerState& state = TrainerState::of(*this);
  state.require_compiled("train_on_batch");
  StepLogs sink;
  run_on_batch(*this, state.prepare_training(options.class_weight), {x, y, options.sample_weight}, sink);
  return in_result_order(*this, sink.logs());
}

Logs Trainer::test_on_batch(const TensorTree& x, const TensorTree& y, const TestOnBatchOptions& options) {
  TrainerState::of(*this).require_compiled("test_on_batch");
  StepLogs sink;
  run_on_batch(*this, Step::Test, {x, y, options.sample_weight}, sink);
  return noted_as_evaluated(*this, sink.logs());
}

TensorTree Trainer::predict_on_batch(const TensorTree& x) {
  Predictions sink(1);
  run_on_batch(*this, Step::Predict, {x}, sink);
  return sink.result();
}

}  // namespace cornu
