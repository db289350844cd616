// The subcommands that only describe: summary, explain and info.

#include <cornu/core/backend.h>
#include <cornu/core/catalogue.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/tools/cli/compiling.h>
#include <cornu/tools/cli/samples.h>
#include <cornu/trainer/plots/plots.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace cornu::cli {
namespace {

void print_line(std::string_view subject, std::string_view text) {
  write_log(LogLevel::Output, strformat("{}: {}\n", subject, text));
}

/// The ports' specs for a batch of that size.
SpecTree declared_specs(const Ports& ports, int64_t batch_size, const Request& request) {
  const auto known = [](const TensorSpec& spec) { return spec.shape.rank() > 0 && spec.shape.with(0, 1).is_known(); };
  if (ports.specs.is_none() || !std::ranges::all_of(ports.specs.flatten(), known)) {
    fail("{}: the model leaves sizes of its {} open; give data with --x and --y", request.model, ports.kind);
  }
  return ports.specs.map(
      [&](const TensorSpec& spec) { return TensorSpec{spec.shape.with(0, batch_size), spec.dtype}; });
}

/// A batch's x, y and sample_weight: those of the data if there is any, else what the model and its losses imply.
std::array<SpecTree, 3> batch_specs(const Model& model, const Request& request) {
  const int64_t batch_size = request.batch_size.value_or(kDefaultBatchSize);
  if (!request.samples.empty()) {
    const Samples samples =
        open_samples(request.samples, request, model, remembered_schema(model, request), Targets::Needed);
    if (samples.decode) {
      const Batch first = samples.in_batches(samples.rows().take(batch_size), batch_size).iterate(0)->next().value();
      return {specs_of(first.x), specs_of(first.y), SpecTree()};
    }
    const auto one_batch = [&](const data::Array& array) {
      return TensorSpec{array.spec().shape.with(0, std::min(batch_size, array.rows())), array.spec().dtype};
    };
    return {samples.x.map(one_batch), samples.y.map(one_batch), samples.sample_weight.map(one_batch)};
  }
  const SpecTree x = declared_specs(inputs_of(model), batch_size, request);
  size_t output = 0;
  const auto target_of = [&](const TensorSpec& spec) {
    if (!takes_class_numbers(model, output++)) return spec;
    return TensorSpec{Ints(spec.shape.begin(), spec.shape.end() - 1), DType::Int32};
  };
  return {x, declared_specs(outputs_of(model), batch_size, request).map(target_of), SpecTree()};
}

/// The processor's vector extensions, as the kernel lists them.
std::string cpu_features() {
  std::ifstream file("/proc/cpuinfo");
  std::string line;
  while (std::getline(file, line)) {
    if (line.starts_with("flags") || line.starts_with("Features")) break;
  }
  std::vector<std::string> features;
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    for (const char* family : {"sse4", "avx", "fma", "amx", "asimd", "sve"}) {
      if (word.starts_with(family)) features.push_back(word);
    }
  }
  return features.empty() ? "unknown" : join(features, " ");
}

}  // namespace

void summary(const Request& request) {
  const Ref<Model> model = open_model(request);
  if (request.dot) {
    write_log(LogLevel::Output, model_to_dot(*model));
    return;
  }
  const std::optional<data::CsvSchema> schema = remembered_schema(*model, request);
  const std::vector<std::string> classes = remembered_classes(*model, request);
  model->summary();
  if (!classes.empty()) print_line("Classes", join(classes));
  if (!schema) return;
  print_line("Features", join(schema->features));
  for (size_t i = 0; i < schema->encodings.size(); ++i) {
    const data::CsvSchema::Encoding& encoding = schema->encodings[i];
    print_line("  " + schema->features[i],
               encoding.is_category() ? "unknown, " + join(encoding.categories)
                                      : strformat("mean {:.6g}, deviation {:.6g}", encoding.mean, encoding.deviation));
  }
  if (schema->standardize) print_line("Numbers", "standardised");
  if (schema->fill_missing) print_line("Empty cells", "the mean, or unknown");
  for (const auto& [name, labels] : schema->targets) {
    print_line("Target", labels.empty() ? name : strformat("{}, with the labels {}", name, join(labels)));
  }
}

void explain(const Request& request) {
  const Ref<Model> model = open_compiled_model(request);
  if (default_mode() == Mode::Eager) fail("eager mode compiles no step to explain; use --mode graph or --mode jit");
  model->set_mode(default_mode());
  const auto [x, y, sample_weight] = batch_specs(*model, request);
  const std::string plan = model->train_program(x, y, sample_weight)->explain();
  print_line("Training step", strformat("{} mode on {}, x = {}, y = {}", default_mode(), backend_name(), x, y));
  write_log(LogLevel::Output, plan.ends_with('\n') ? plan : plan + "\n");
}

void classes(const Request& /*request*/) { write_log(LogLevel::Output, catalogue_text()); }

void info(const Request& /*request*/) {
  print_line("version", version());
  for (const std::string_view name : backend_names()) {
    std::string state;
    try {
      const Backend& backend = find_backend(name);
      state = backend.describe();
      if (const std::string why = backend.why_no_jit(); !why.empty()) state += "; no jit mode: " + why;
    } catch (const Error& error) {
      state = strformat("unavailable: {}", error.what());
    }
    print_line(strformat("backend {}", name), state);
  }
  print_line("CPU features", cpu_features());
  print_line("threads", std::to_string(thread_count()));
  print_line("cache folder", cache_directory().empty() ? "none" : cache_directory());
}

}  // namespace cornu::cli
