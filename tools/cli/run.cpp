// The subcommands that run a model on data: fit, evaluate and predict.

#include <cornu/callbacks/by_name.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/tools/cli/compiling.h>
#include <cornu/tools/cli/interruption.h>
#include <cornu/tools/cli/pictures.h>
#include <cornu/tools/cli/report.h>
#include <cornu/tools/cli/samples.h>
#include <cornu/tools/cli/tuning.h>
#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/plots/plots.h>
#include <cornu/trainer/saving/saving.h>

#include <algorithm>
#include <cmath>

namespace cornu::cli {
namespace {

/// The process's mode holds, whatever the archive says.
void set_execution(Model& model, const Request& request) {
  model.set_mode(default_mode());
  if (request.steps_per_execution) model.set_steps_per_execution(*request.steps_per_execution);
}

/// The model keeps the seed of the shuffling, so that a resumed run goes on with it.
void settle_shuffle_seed(Model& model, const Request& request) {
  ShuffleState state = model.shuffle_state();
  state.seed = request.seed ? *request.seed : state.seed.value_or(random::next_seed());
  model.set_shuffle_state(state);
}

/// Batches shuffled by the seed that the model has when a pass begins: within `fit`, a backup may replace it.
class ShuffledBatches final : public DataSource {
 public:
  ShuffledBatches(const Model& model, const Samples& samples, Dataset rows, std::optional<int64_t> batch_size)
      : model_(&model), samples_(&samples), rows_(std::move(rows)), batch_size_(batch_size) {}

  std::unique_ptr<BatchIterator> iterate(int64_t pass) const override { return batches().iterate(pass); }
  std::unique_ptr<BatchIterator> iterate_share(int64_t pass, const Share& share) const override {
    return batches().iterate_share(pass, share);
  }
  std::optional<int64_t> size() const override { return batches().size(); }

 private:
  Dataset batches() const {
    return samples_->in_batches(rows_.shuffle({.seed = model_->shuffle_state().seed}), batch_size_);
  }

  const Model* model_;
  const Samples* samples_;
  Dataset rows_;
  std::optional<int64_t> batch_size_;
};

/// Does on a dataset what `fit` itself does on tensors: splits, shuffles and batches.
History fit_streamed(Model& model, const Samples& samples, FitOptions options) {
  Dataset rows = samples.rows();
  int64_t count = rows.size().value_or(0);
  if (const double split = std::exchange(options.validation_split, 0); split > 0) {
    const int64_t all = std::exchange(count, static_cast<int64_t>(static_cast<double>(count) * (1 - split)));
    if (count == 0 || count == all) fail("a validation split of {} leaves no samples on one side, of {}", split, all);
    options.validation_data = samples.in_batches(rows.skip(count), options.batch_size);
    rows = rows.take(count);
  }
  std::optional<int64_t> batch_size = std::exchange(options.batch_size, std::nullopt);
  if (!batch_size && options.steps_per_epoch) batch_size = ((count - 1) / *options.steps_per_epoch) + 1;
  if (!options.shuffle) return model.fit(samples.in_batches(rows, batch_size), options);
  return model.fit(ShuffledBatches(model, samples, rows, batch_size), options);
}

History fit_loaded(Model& model, const Samples& samples, FitOptions options) {
  const Batch all = samples.load();
  options.sample_weight = all.sample_weight;
  return model.fit(all.x, all.y, options);
}

void write_trained(const Model& model, const Request& request) {
  const auto save = [&] {
    if (!request.output.empty()) save_model(model, request.output);
  };
  const History& history = model.history();
  write_destinations(request, fit_report(history), save, request.plot.empty() ? "" : history_to_svg(history));
}

/// Acts once the callbacks before it have ended the run, and before `fit` removes the backups.
class AtTrainEnd final : public Callback {
 public:
  explicit AtTrainEnd(std::function<void()> action) : action_(std::move(action)) {}
  void on_train_end(const Logs& /*logs*/) override { action_(); }

 private:
  std::function<void()> action_;
};

Callbacks make_callbacks(const Request& request) {
  Callbacks made;
  for (const auto& [name, arguments] : request.callbacks) {
    try {
      made.push_back(callbacks::by_name(name, arguments));
    } catch (Error& error) {
      error.add_subject("--callback");
      throw;
    }
  }
  return made;
}

/// What an interrupted run has left, and how to go on.
std::string_view way_back(const Request& request) {
  const bool backed_up = std::ranges::count(request.callbacks, "BackupAndRestore", &CallbackRequest::name) > 0;
  return backed_up
             ? "the same command resumes from the backup"
             : "the model was not saved. With --callback BackupAndRestore:backup_dir=FOLDER, a run can be resumed";
}

ValidationData open_validation(const Request& request, const Model& model, const Samples& training) {
  if (request.validation.empty()) return {};
  const Samples samples = open_samples(request.validation, request, model, training.schema, Targets::Needed);
  if (samples.streamed) return samples.in_batches(samples.rows(), request.batch_size);
  const Batch all = samples.load();
  return {all.x, all.y};
}

/// A table of a classifier's outputs is headed by the labels, and ends with the likeliest one.
/// The rows for pictures start with their files.
void save_table(const std::string& path, const Tensor& values, const Samples& samples, const Model& model) {
  const std::optional<data::CsvSchema>& schema = samples.schema;
  std::vector<std::string> header;
  std::vector<std::string> likeliest;
  const auto width = static_cast<size_t>(values.rank() == 0 ? 0 : values.shape().with(0, 1).numel());
  const std::vector<data::CsvSchema::Target> targets = schema.value_or(data::CsvSchema()).targets;
  if (targets.size() == 1 && targets[0].labels.size() == width && width > 1) {
    header = targets[0].labels;
    header.push_back(targets[0].name);
    const std::vector<double> scores = values.to_vector<double>();
    for (size_t at = 0; at < scores.size(); at += width) {
      const auto row = std::span(scores).subspan(at, width);
      const bool broken = std::ranges::any_of(row, [](double score) { return std::isnan(score); });
      likeliest.push_back(broken ? "" : header[static_cast<size_t>(std::ranges::max_element(row) - row.begin())]);
    }
  } else if (!targets.empty() && targets.size() == width && schema &&
             (schema->has_header || !targets[0].labels.empty())) {
    // One output for two labels is the score of the second.
    for (const auto& target : targets) header.push_back(target.labels.size() == 2 ? target.labels[1] : target.name);
    if (const std::optional<double> threshold = binary_threshold(model);
        threshold && width == 1 && targets[0].labels.size() == 2) {
      header.push_back(targets[0].name);
      for (const double score : values.to_vector<double>())
        likeliest.push_back(std::isnan(score) ? "" : targets[0].labels[score > *threshold ? 1 : 0]);
    }
  }
  std::vector<std::string> files;
  if (samples.pictures) {
    for (int64_t file = 0; file < samples.pictures->size(); ++file) files.push_back(samples.pictures->path(file));
    for (size_t output = header.size(); output < width; ++output) header.push_back(strformat("output_{}", output));
    header.insert(header.begin(), "file");
  }
  data::save_csv(path, values, {.header = header, .row_names = files, .labels = likeliest});
}

}  // namespace

void fit(const Request& request) {
  check_destinations(request, {".keras"});
  const Callbacks requested = make_callbacks(request);
  Ref<Model> model = open_compiled_model(request);
  if (request.new_head) model = with_new_head(*model, request);
  if (request.freeze) freeze_layers(*model, request);
  if (!request.samples.images.empty()) settle_classes(*model, request);
  const Samples samples =
      open_samples(request.samples, request, *model, remembered_schema(*model, request), Targets::Needed);
  FitOptions options{.batch_size = request.batch_size,
                     .epochs = request.epochs,
                     .verbose = static_cast<int>(request.verbose),
                     .callbacks = requested,
                     .validation_split = request.validation_split,
                     .validation_data = open_validation(request, *model, samples),
                     .shuffle = !request.no_shuffle,
                     .class_weight = request.class_weight,
                     .initial_epoch = request.initial_epoch,
                     .steps_per_epoch = request.steps_per_epoch,
                     .validation_freq = request.validation_freq};
  if (request.initial_epoch >= request.epochs) {
    write_log(LogLevel::Warning,
              strformat("nothing is trained: --epochs is the epoch to stop at, and {} is not after {}", request.epochs,
                        request.initial_epoch));
  }

  // The mode is a matter of this run: an archive that says "eager" would make Keras slow.
  const auto saved_mode = std::pair(model->run_eagerly, model->jit_compile);
  set_execution(*model, request);
  settle_shuffle_seed(*model, request);
  const Interruption interruption(*model);
  RunProfile profile(request);
  // The backups outlast the writing, so that neither a full disk nor a kill can lose a finished run.
  options.callbacks.emplace_back(AtTrainEnd([&] {
    profile.stop();
    std::tie(model->run_eagerly, model->jit_compile) = saved_mode;
    if (!samples.pictures) remember_schema(*model, samples.schema);
    if (!samples.pictures && request.forget_columns) remember_classes(*model, {});
    write_trained(*model, request);
  }));
  const History history =
      samples.streamed ? fit_streamed(*model, samples, options) : fit_loaded(*model, samples, options);
  if (history.interrupted) throw Interrupted(Interruption::signal(), way_back(request));
  if (!history.logs.empty()) print_results(history.logs.back());
  profile.write();
}

void evaluate(const Request& request) {
  check_destinations(request, {});
  const Ref<Model> model = open_compiled_model(request);
  set_execution(*model, request);
  const Samples samples =
      open_samples(request.samples, request, *model, remembered_schema(*model, request), Targets::Needed);
  const auto verbose = static_cast<int>(request.verbose);
  RunProfile profile(request);
  Logs results;
  if (samples.streamed) {
    results = model->evaluate(samples.in_batches(samples.rows(), request.batch_size), {.verbose = verbose});
  } else {
    const Batch all = samples.load();
    results = model->evaluate(
        all.x, all.y, {.batch_size = request.batch_size, .verbose = verbose, .sample_weight = all.sample_weight});
  }
  profile.stop();
  write_destinations(request, evaluate_report(results), [] {});
  print_results(results);
  profile.write();
}

void predict(const Request& request) {
  check_destinations(request, {".npy", ".npz", ".csv"});
  const Ref<Model> model = open_model(request);
  set_execution(*model, request);
  const std::vector<std::string> names = outputs_of(*model).names;
  const bool keyed = request.output.ends_with(".npz");
  if (names.size() > 1 && !keyed) {
    fail("{}: the model has several outputs ({}), so they need an .npz file", request.output, join(names));
  }
  const Samples samples =
      open_samples(request.samples, request, *model, remembered_schema(*model, request), Targets::Unused);
  const auto verbose = static_cast<int>(request.verbose);
  RunProfile profile(request);
  Tensors outputs =
      (samples.streamed ? model->predict(samples.in_batches(samples.rows(), request.batch_size), {.verbose = verbose})
                        : model->predict(samples.load().x, {.batch_size = request.batch_size, .verbose = verbose}))
          .flatten();
  profile.stop();
  if (outputs.size() != names.size()) {
    fail("{}: the model gave {} outputs, but has names for {}", request.model, outputs.size(), names.size());
  }
  // NumPy has no bfloat16, and a table has no types.
  for (Tensor& output : outputs) {
    if (is_half(output.dtype())) output = Tensor(output.to_vector<float>(), output.shape());
  }

  write_destinations(request, predict_report(samples.rows().size().value_or(0)), [&] {
    if (keyed) {
      std::vector<TensorTree::Entry> entries;
      entries.reserve(names.size());
      for (size_t i = 0; i < names.size(); ++i) entries.emplace_back(names[i], outputs[i]);
      data::save_npz(request.output, TensorTree::dict(std::move(entries)));
    } else if (request.output.ends_with(".csv")) {
      save_table(request.output, outputs[0], samples, *model);
    } else {
      data::save_npy(request.output, outputs[0]);
    }
  });
  profile.write();
}

}  // namespace cornu::cli
