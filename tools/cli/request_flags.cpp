#include <cornu/tools/cli/flags.h>
#include <cornu/tools/cli/literals.h>
#include <cornu/tools/cli/request_flags.h>

namespace cornu::cli {
namespace {

void add_table_flags(CLI::App& command, Request& request) {
  const Flags flags(command, "Tables");
  CLI::Option* table = flags.text("--csv", "TABLE", request.samples.table, "One table, in place of --x and --y");
  table->excludes("--x");
  flags.names("--target", "COLUMN", request.csv.target, "The columns to predict, by name or position from 1")
      ->needs(table);
  flags.names("--features", "COLUMN", request.csv.features, "The columns to learn from; by default all others")
      ->needs(table);
  flags.names("--categories", "COLUMN", request.csv.categories, "The features that hold text or integer categories")
      ->needs(table);
  flags.toggle("--fill-missing", request.csv.fill_missing, "Take a feature's empty cell as the mean, or as unknown")
      ->needs(table);
  flags.toggle("--standardize", request.csv.standardize, "Scale the features' numbers to mean 0 and deviation 1")
      ->needs(table);
  flags.toggle("--text-labels", request.csv.text_labels, "Take every target cell as a label, just as written")
      ->needs(table);
  flags.toggle("--forget-columns", request.forget_columns,
               "Ignore the columns, labels and classes that the model remembers");
  data::CsvFormat& format = request.csv.format;
  flags.value("--delimiter", "CHAR|tab", "What separates cells; by default found out", "one character, or tab",
              [&format](const std::string& text) {
                format.delimiter = text == "tab" ? '\t' : text[0];
                return text == "tab" || text.size() == 1;
              });
  flags.value("--decimal", ".|,", "The decimal mark; by default found out", "a point or a comma",
              [&format](const std::string& text) {
                format.decimal = text[0];
                return text == "." || text == ",";
              });
  flags.either("header", format.header, "A row names the columns; by default found out");
  flags.count("--skip-lines", format.skip_lines, 0, "Lines to pass over at the top");
}

bool take_class_weights(const std::string& text, Request& request) {
  for (const std::string_view pair : split_at_commas(text)) {
    const size_t sign = pair.find('=');
    if (sign == std::string_view::npos) return false;
    const std::optional<int64_t> number = to_number<int64_t>(pair.substr(0, sign));
    const std::optional<double> weight = to_number<double>(pair.substr(sign + 1));
    if (!number || !weight || *number < 0) return false;
    request.class_weight.emplace_back(*number, *weight);
  }
  return !text.empty();
}

bool take_callback(const std::string& text, Request& request) {
  const size_t colon = text.find(':');
  CallbackRequest callback{.name = text.substr(0, colon)};
  for (const std::string& pair : split_at_commas(colon == std::string::npos ? "" : text.substr(colon + 1))) {
    const size_t sign = pair.find('=');
    const std::string key = pair.substr(0, sign);
    if (sign == std::string::npos || key.empty() || callback.arguments.find(key) != nullptr) return false;
    const std::string value = pair.substr(sign + 1);
    callback.arguments.set(key, parse_literal(value).value_or(value));
  }
  request.callbacks.push_back(callback);
  return !callback.name.empty() && callback.name.find_first_of("=,") == std::string::npos;
}

}  // namespace

void add_data_flags(CLI::App& command, Request& request, bool with_targets, bool runs_steps) {
  const Flags flags(command, "Data (.npy, .npz keyed by input or output name, .csv, or IDX)");
  CLI::Option* x = flags.text("--x", "FILE", request.samples.x, "The inputs");
  if (with_targets) {
    flags.text("--y", "FILE", request.samples.y, "The targets")->needs(x);
    flags.text("--sample-weight", "FILE", request.samples.sample_weight, "A weight for each sample");
  }
  if (runs_steps)
    flags.either("stream", request.stream, "Read each batch from disk; by default for files of over 2 GiB in all");
  add_table_flags(command, request);
  CLI::Option* images = Flags(command, "Pictures (JPEG and PNG, resized to the model's input)")
                            .text("--images", "FOLDER", request.samples.images,
                                  with_targets ? "One subfolder a class, in place of --x and --y"
                                               : "All pictures under it, in place of --x");
  images->excludes(x)->excludes("--csv");
  if (runs_steps) images->excludes("--no-stream");
  if (with_targets) images->excludes("--sample-weight");
}

void add_compile_flags(CLI::App& command, Request& request, bool with_optimizer) {
  const Flags flags(command, "In place of what the archive says (by Keras's names)");
  if (with_optimizer) {
    flags.text("--optimizer", "NAME", request.optimizer, "A new optimizer, such as adam");
    flags.value(
        "--learning-rate", "RATE", "The optimizer's learning rate", "a number from 0 up",
        [&request](const std::string& text) { return (request.learning_rate = to_number<double>(text)) >= 0.0; });
  }
  flags.text("--loss", "NAME", request.loss, "The loss of every output, such as mse");
  flags.names_or_none("--metrics", "NAME", request.metrics,
                      "The metrics of every output, such as accuracy; '' for none");
}

void add_training_flags(CLI::App& command, Request& request) {
  const Flags flags(command, "Training");
  flags.text("--output", "TRAINED.keras", request.output, "Where to save the trained model; it may be MODEL");
  flags.count("--epochs", request.epochs, 0, "The epoch before which to stop; by default 1");
  flags.count("--initial-epoch", request.initial_epoch, 0, "The epoch to start at, to resume a run");
  flags.count("--steps-per-epoch", request.steps_per_epoch, 1, "Batches in an epoch; by default all");
  flags.toggle("--no-shuffle", request.no_shuffle, "Take the samples in their order");
  flags.count("--seed", request.seed, 0, "Makes shuffling and dropout repeatable");
  flags
      .value("--class-weight", "CLASS=WEIGHT,...", "Such as 0=1,1=5; other classes weigh 1", "pairs such as 0=1,1=5",
             [&request](const std::string& text) { return take_class_weights(text, request); })
      ->excludes("--sample-weight");
  flags.repeated("--callback", "NAME[:KEY=VALUE,...]",
                 "By Keras's names, such as EarlyStopping:monitor=val_loss,patience=2; repeatable",
                 "NAME or NAME:KEY=VALUE,KEY=VALUE, with each key once",
                 [&request](const std::string& text) { return take_callback(text, request); });
  flags.text("--plot", "FILE.svg", request.plot, "Where to draw the learning curves");

  const Flags tuning(command, "Fine-tuning");
  tuning
      .value("--new-head", "[UNITS]",
             "Make the last Dense layer anew; by default with a unit for each class of --images",
             "no value, or a whole number from 1 up",
             [&request](const std::string& text) {
               request.new_head = to_number<int64_t>(text).value_or(0);
               return text.empty() || request.new_head > 0;
             })
      ->expected(0, 1);
  tuning
      .value("--freeze", "[LAYER|N]",
             "Train only the layers after this one, or after the first N; by default only the last with weights",
             "a layer's name or a count",
             [&request](const std::string& text) {
               request.freeze = text;
               return true;
             })
      ->expected(0, 1);

  const Flags validation(command, "Validation");
  CLI::Option* split =
      validation.value("--validation-split", "SHARE", "Hold out this share of the samples, from the end",
                       "a number from 0 to below 1", [&request](const std::string& text) {
                         request.validation_split = to_number<double>(text).value_or(-1);
                         return request.validation_split >= 0 && request.validation_split < 1;
                       });
  CLI::Option* x = validation.text("--val-x", "FILE", request.validation.x, "Inputs to validate on")->excludes(split);
  validation.text("--val-y", "FILE", request.validation.y, "Their targets")->needs(x);
  validation.text("--val-csv", "TABLE", request.validation.table, "A table to validate on")
      ->needs("--csv")
      ->excludes(split)
      ->excludes(x);
  validation.text("--val-images", "FOLDER", request.validation.images, "Pictures to validate on")
      ->needs("--images")
      ->excludes(split)
      ->excludes(x);
  validation.count("--validation-freq", request.validation_freq, 1, "Validate after every Nth epoch");
}

void add_run_flags(CLI::App& command, Request& request, bool runs_steps) {
  const Flags flags(command, "Running");
  flags.count("--batch-size", request.batch_size, 1, "Samples in a step; by default 32");
  flags.value("--mode", "eager|graph|jit", "How steps run; by default CORNU_MODE, else jit", "eager, graph or jit",
              [&request](const std::string& text) {
                request.mode = text;
                return is_mode(text);
              });
  flags.text("--backend", "NAME", request.backend, "One that `cornu info` lists; by default CORNU_BACKEND, else cpu");
  flags.threads(request.threads);
  if (!runs_steps) return;
  flags.count("--steps-per-execution", request.steps_per_execution, 1, "Steps between updates of the progress");
  flags.count("--verbose", request.verbose, 0, "0 is silent, 1 shows a bar (the default), 2 a line an epoch", 2);
  flags.text("--report", "REPORT.json", request.report, "Where to write the results as JSON");
  flags
      .value("--profile", "[TRACE.json]", "Print the time by layer and by kernel, and write a trace for Perfetto",
             "no value, or a name that ends in .json",
             [&request](const std::string& text) {
               request.profile = true;
               request.trace = text;
               return text.empty() || text.ends_with(".json");
             })
      ->expected(0, 1);
}

}  // namespace cornu::cli
