// The subcommands that run a model on data: fit, evaluate and predict.

#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/tools/cli/report.h>
#include <cornu/tools/cli/samples.h>
#include <cornu/trainer/data/arrays.h>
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

/// The seed of the shuffling, which the model keeps so that a resumed run goes on with it.
int64_t settle_shuffle_seed(Model& model, const Request& request) {
  ShuffleState state = model.shuffle_state();
  const int64_t seed = request.seed ? *request.seed : state.seed.value_or(random::next_seed());
  state.seed = seed;
  model.set_shuffle_state(state);
  return seed;
}

/// Does on a dataset what `fit` itself does on tensors: splits, shuffles and batches.
History fit_streamed(Model& model, const Samples& samples, FitOptions options, int64_t seed) {
  Dataset rows = samples.rows();
  int64_t count = rows.size().value_or(0);
  if (const double split = std::exchange(options.validation_split, 0); split > 0) {
    const int64_t all = std::exchange(count, static_cast<int64_t>(static_cast<double>(count) * (1 - split)));
    if (count == 0 || count == all) fail("a validation split of {} leaves no samples on one side, of {}", split, all);
    options.validation_data = in_batches(rows.skip(count), options.batch_size);
    rows = rows.take(count);
  }
  std::optional<int64_t> batch_size = std::exchange(options.batch_size, std::nullopt);
  if (!batch_size && options.steps_per_epoch) batch_size = ((count - 1) / *options.steps_per_epoch) + 1;
  return model.fit(in_batches(options.shuffle ? rows.shuffle({.seed = seed}) : rows, batch_size), options);
}

ValidationData open_validation(const Request& request, const Model& model, const Samples& training) {
  if (request.validation.empty()) return {};
  const Samples samples = open_samples(request.validation, request, model, training.schema, Targets::Needed);
  if (samples.streamed) return in_batches(samples.rows(), request.batch_size);
  const Batch all = samples.load();
  return {all.x, all.y};
}

/// A table of a classifier's outputs is headed by the labels, and ends with the likeliest one.
void save_table(const std::string& path, const Tensor& values, const std::optional<data::CsvSchema>& schema) {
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
  }
  data::save_csv(path, values, header, likeliest);
}

}  // namespace

void fit(const Request& request) {
  check_destinations(request, {".keras"});
  const Ref<Model> model = open_model(request);
  compile_by_flags(*model, request);
  const Samples samples =
      open_samples(request.samples, request, *model, remembered_schema(*model, request), Targets::Needed);
  FitOptions options{.batch_size = request.batch_size,
                     .epochs = request.epochs,
                     .verbose = static_cast<int>(request.verbose),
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
  const int64_t seed = settle_shuffle_seed(*model, request);
  History history;
  if (samples.streamed) {
    history = fit_streamed(*model, samples, options, seed);
  } else {
    const Batch all = samples.load();
    options.sample_weight = all.sample_weight;
    history = model->fit(all.x, all.y, options);
  }
  std::tie(model->run_eagerly, model->jit_compile) = saved_mode;

  remember_schema(*model, samples.schema);
  write_destinations(request, fit_report(history), [&] {
    if (!request.output.empty()) save_model(*model, request.output);
  });
  if (!history.logs.empty()) print_results(history.logs.back());
}

void evaluate(const Request& request) {
  check_destinations(request, {});
  const Ref<Model> model = open_model(request);
  compile_by_flags(*model, request);
  set_execution(*model, request);
  const Samples samples =
      open_samples(request.samples, request, *model, remembered_schema(*model, request), Targets::Needed);
  const auto verbose = static_cast<int>(request.verbose);
  Logs results;
  if (samples.streamed) {
    results = model->evaluate(in_batches(samples.rows(), request.batch_size), {.verbose = verbose});
  } else {
    const Batch all = samples.load();
    results = model->evaluate(
        all.x, all.y, {.batch_size = request.batch_size, .verbose = verbose, .sample_weight = all.sample_weight});
  }
  write_destinations(request, evaluate_report(results), [] {});
  print_results(results);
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
  const Tensors outputs =
      (samples.streamed ? model->predict(in_batches(samples.rows(), request.batch_size), {.verbose = verbose})
                        : model->predict(samples.load().x, {.batch_size = request.batch_size, .verbose = verbose}))
          .flatten();
  if (outputs.size() != names.size()) {
    fail("{}: the model gave {} outputs, but has names for {}", request.model, outputs.size(), names.size());
  }

  write_destinations(request, predict_report(samples.rows().size().value_or(0)), [&] {
    if (keyed) {
      std::vector<TensorTree::Entry> entries;
      entries.reserve(names.size());
      for (size_t i = 0; i < names.size(); ++i) entries.emplace_back(names[i], outputs[i]);
      data::save_npz(request.output, TensorTree::dict(std::move(entries)));
    } else if (request.output.ends_with(".csv")) {
      save_table(request.output, outputs[0], samples.schema);
    } else {
      data::save_npy(request.output, outputs[0]);
    }
  });
}

}  // namespace cornu::cli
