#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/tools/cli/flags.h>
#include <cornu/tools/cli/pictures.h>
#include <cornu/tools/cli/samples.h>
#include <cornu/trainer/data/arrays.h>

#include <algorithm>

namespace cornu::cli {
namespace {

using data::Array;
using data::ArrayTree;

/// Up to this size, files are mapped, so that compiled steps take their rows without a copy.
constexpr uint64_t kStreamAbove = uint64_t{2} << 30;

ArrayTree arrange(const Ports& ports, const std::vector<Array>& arrays) {
  return ports.specs.is_none() ? ArrayTree(arrays[0]) : ports.specs.unflatten(arrays);
}

/// Matches a file's arrays to the ports by name. Outputs may be left out, since not every one has a loss.
ArrayTree bind_by_name(const ArrayTree& arrays, const Ports& ports, const std::string& path) {
  const std::vector<Array> leaves = arrays.flatten();
  if (ports.names.size() == 1 && leaves.size() == 1) return arrange(ports, leaves);
  const auto is_port = [&](const std::string& key) { return std::ranges::count(ports.names, key) > 0; };
  const bool complete = leaves.size() == ports.names.size();
  if (arrays.keys().empty() || !std::ranges::all_of(arrays.keys(), is_port) || (!complete && ports.kind == "input")) {
    fail("{}: expected an .npz file with an array for each {} of the model ({}), but it holds {}", path, ports.kind,
         join(ports.names), arrays.is_leaf() ? "one array without a name" : strformat("({})", join(arrays.keys())));
  }
  if (!complete) return arrays;
  std::vector<Array> ordered;
  ordered.reserve(leaves.size());
  for (const std::string& name : ports.names) ordered.push_back(arrays[name].leaf());
  return arrange(ports, ordered);
}

/// The model's only input, if it declares it.
std::optional<TensorSpec> table_input(const Ports& inputs, const std::string& path) {
  if (inputs.names.size() > 1) {
    fail("{}: a table can feed one input, but the model has {}; use an .npz file with the keys {}", path,
         inputs.names.size(), join(inputs.names));
  }
  return inputs.specs.is_none() ? std::nullopt : std::optional(inputs.specs.flatten()[0]);
}

/// Gives each row the shape of a sample, as for the pixels of a picture.
Tensor shape_features(const data::Table& table, const std::optional<TensorSpec>& input, const std::string& path) {
  if (!input || input->shape.rank() == 0) return table.x;
  const Shape shape = input->shape.with(0, table.x.dim(0));
  if (!shape.is_known()) return table.x;
  if (shape.numel() != table.x.numel()) {
    constexpr size_t kMostListed = 30;
    const std::vector<std::string>& names = table.schema.features;
    const bool widened = table.x.dim(1) != std::ssize(names);
    fail("{}: has {} feature columns{}{}, but the model's input of shape {} takes {}", path, names.size(),
         names.size() <= kMostListed ? strformat(" ({})", join(names)) : "",
         widened ? strformat(", which their categories make {} values", table.x.dim(1)) : "", input->shape,
         shape.with(0, 1).numel());
  }
  return Tensor::adopt(table.x.buffer(), {shape, table.x.dtype()});
}

/// One target column as an output's loss takes it: labels become one-hot rows unless it wants their numbers.
Tensor encode_target(const Tensor& column, const data::CsvSchema::Target& target, const Model& model, size_t output,
                     const std::string& path) {
  const std::vector<TensorSpec> specs = outputs_of(model).specs.flatten();
  if (target.labels.empty() || specs.empty() || specs[output].shape.rank() == 0) return column;
  const int64_t units = specs[output].shape.rank() == 1 ? 1 : specs[output].shape[-1];
  if (units == kUnknown) return column;
  if (std::ssize(target.labels) > std::max<int64_t>(units, 2)) {
    fail("{}: the column \"{}\" has {} different labels, but the model's output of shape {} can tell apart only {}",
         path, target.name, target.labels.size(), specs[output].shape, std::max<int64_t>(units, 2));
  }
  if (units == 1 || takes_class_numbers(model, output)) return column;
  return ops::one_hot(ops::cast(column, DType::Int32), units);
}

/// A model with several outputs takes one column for each, by name.
ArrayTree bind_targets(const data::Table& table, const Model& model, const std::string& path) {
  const Ports outputs = outputs_of(model);
  const std::vector<data::CsvSchema::Target>& targets = table.schema.targets;
  if (outputs.names.size() == 1) {
    return arrange(outputs, {targets.size() == 1 ? encode_target(table.y, targets[0], model, 0, path) : table.y});
  }
  std::vector<ArrayTree::Entry> columns;
  for (size_t i = 0; i < targets.size(); ++i) {
    const auto port = std::ranges::find_if(
        outputs.names, [&](const std::string& name) { return data::same_column_name(name, targets[i].name); });
    if (port == outputs.names.end()) {
      fail("{}: the target column \"{}\" is named after none of the model's outputs ({})", path, targets[i].name,
           join(outputs.names));
    }
    const Tensor column = targets.size() == 1 ? table.y : table.y[{Slice{}, static_cast<int64_t>(i)}];
    const auto output = static_cast<size_t>(port - outputs.names.begin());
    columns.emplace_back(*port, Array(encode_target(column, targets[i], model, output, path)));
  }
  return bind_by_name(ArrayTree::dict(std::move(columns)), outputs, path);
}

/// Flags may repeat what the model remembers, as when the command that trained it is run again, but not differ.
void leave_to_schema(data::CsvOptions& options, const Request& request) {
  const data::CsvSchema& schema = *options.schema;
  const auto require_same = [&](std::string_view what, std::vector<std::string> given,
                                const std::vector<std::string>& known) {
    for (std::string& name : given) {
      const size_t position = to_number<size_t>(name).value_or(0);
      const bool is_name = std::ranges::count(schema.columns, name) > 0;
      if (!is_name && position >= 1 && position <= schema.columns.size()) name = schema.columns[position - 1];
    }
    if (given.empty() || std::ranges::is_permutation(given, known, data::same_column_name)) return;
    fail("{}: the model remembers the {} {}; add --forget-columns to use others", request.model, what,
         known.empty() ? "to be none" : join(known));
  };
  std::vector<std::string> categories;
  for (size_t i = 0; i < schema.encodings.size(); ++i) {
    if (schema.encodings[i].is_category()) categories.push_back(schema.features[i]);
  }
  require_same("features", std::exchange(options.features, {}), schema.features);
  require_same("categories", std::exchange(options.categories, {}), categories);
  const auto require_known = [&](std::string_view flag, bool given, bool known) {
    if (given && !known)
      fail("{}: the model's columns were learned without {}; add --forget-columns to learn them anew", request.model,
           flag);
  };
  require_known("--fill-missing", std::exchange(options.fill_missing, false), schema.fill_missing);
  require_known("--standardize", std::exchange(options.standardize, false), schema.standardize);
  const auto has_labels = [](const data::CsvSchema::Target& target) { return !target.labels.empty(); };
  require_known("--text-labels", options.text_labels, std::ranges::all_of(schema.targets, has_labels));
}

void read_table(const std::string& path, const Request& request, const Model& model, Targets targets,
                Samples& samples) {
  const Ports inputs = inputs_of(model);
  const std::optional<TensorSpec> input = table_input(inputs, path);
  data::CsvOptions options = request.csv;
  options.schema = samples.schema;
  options.dtype = input && input->dtype != DType::Float32 ? DType::Float64 : DType::Float32;
  if (targets == Targets::Needed && options.target.empty() && (!options.schema || options.schema->targets.empty())) {
    fail("{}: name the column to predict with --target", path);
  }
  data::Table table;
  if (options.schema) leave_to_schema(options, request);
  const bool learns = !options.categories.empty() || options.fill_missing || options.standardize;
  if (learns && !request.trains) {
    fail(
        "{}: the model remembers no encoding of its columns, and only fit learns one; leave out --categories, "
        "--fill-missing and --standardize",
        request.model);
  }
  if (options.schema && targets == Targets::Unused) {
    table = {.x = data::load_csv_features(path, *options.schema, options.format, options.dtype),
             .schema = *options.schema};
  } else {
    table = data::load_csv(path, options);
  }
  samples.x = arrange(inputs, {shape_features(table, input, path)});
  if (targets == Targets::Needed) samples.y = bind_targets(table, model, path);
  // Bare inputs without names have nothing worth remembering.
  if (targets == Targets::Needed || table.schema.has_header) samples.schema = table.schema;
}

/// A table with one column is a list of numbers.
ArrayTree open_by_sample(const std::string& path, const Request& request) {
  ArrayTree arrays = data::open_arrays(path, request.csv.format);
  if (!data::is_table(path) || arrays.leaf().spec().shape[1] != 1) return arrays;
  const Tensor column = arrays.leaf().load();
  return Array(Tensor::adopt(column.buffer(), {{column.dim(0)}, column.dtype()}));
}

/// A loss needs targets. Without one, only metrics can use them or their weights.
void check_use_of_targets(const SampleFiles& files, const Request& request, const Model& model,
                          const Samples& samples) {
  const std::string_view flag = &files == &request.validation ? "--val-y" : "--y";
  if (has_loss(model)) {
    if (!samples.y.is_none()) return;
    fail("{}: the model's loss needs targets for these samples; give them with {}", files.x, flag);
  }
  const CompileOptions options = model.compile_options();
  if (!options.weighted_metrics.tree().flatten().empty()) return;
  const auto require_absent = [&](std::string_view idle, bool given) {
    if (given)
      fail("{}: the model has no loss, so {} has no effect; leave it out, or name a loss with --loss", request.model,
           idle);
  };
  require_absent(flag, !files.y.empty() && options.metrics.tree().flatten().empty());
  require_absent("--sample-weight", !files.sample_weight.empty());
  require_absent("--class-weight", !request.class_weight.empty());
}

}  // namespace

Batch Samples::load() const {
  const auto all = [](const Array& array) { return array.load(); };
  return {x.map(all), y.map(all), sample_weight.map(all)};
}

Samples open_samples(const SampleFiles& files, const Request& request, const Model& model,
                     const std::optional<data::CsvSchema>& schema, Targets targets) {
  if (!files.images.empty()) return open_pictures(files.images, request, model, targets);
  Samples samples{.schema = schema};
  const std::string& x_path = files.table.empty() ? files.x : files.table;
  if (!files.table.empty()) {
    if (!data::is_table(x_path)) fail("{}: not a CSV table; give arrays with --x and --y", x_path);
    if (targets == Targets::Unused && schema && !request.csv.target.empty()) {
      fail(
          "{}: the model remembers its columns, so --target has no effect on predict; leave it out, or add "
          "--forget-columns",
          request.model);
    }
    read_table(x_path, request, model, targets, samples);
  } else if (data::is_table(x_path)) {
    read_table(x_path, request, model, Targets::Unused, samples);
  } else {
    samples.x = bind_by_name(data::open_arrays(x_path), inputs_of(model), x_path);
  }
  if (!files.y.empty()) samples.y = bind_by_name(open_by_sample(files.y, request), outputs_of(model), files.y);
  if (targets == Targets::Needed) check_use_of_targets(files, request, model, samples);
  if (!files.sample_weight.empty()) {
    const ArrayTree weights = open_by_sample(files.sample_weight, request);
    samples.sample_weight = weights.is_leaf() ? weights : bind_by_name(weights, outputs_of(model), files.sample_weight);
  }

  const int64_t rows = samples.x.flatten()[0].rows();
  uint64_t on_disk = 0;
  const auto check = [&](const ArrayTree& arrays, const std::string& path) {
    arrays.for_each([&](const Array& array) {
      if (array.rows() != rows) fail("{} has {} samples, but an array in {} has {}", x_path, rows, path, array.rows());
      on_disk += array.is_on_disk() ? array.spec().bytes() : 0;
    });
  };
  check(samples.x, x_path);
  check(samples.y, files.y);
  check(samples.sample_weight, files.sample_weight);
  if (rows == 0) fail("{}: holds no samples", x_path);
  samples.streamed = request.stream.value_or(on_disk > kStreamAbove);
  return samples;
}

Dataset Samples::in_batches(const Dataset& some, std::optional<int64_t> batch_size) const {
  const Dataset batches = some.batch(batch_size.value_or(kDefaultBatchSize));
  return decode ? decode(batches) : batches.prefetch();
}

}  // namespace cornu::cli
