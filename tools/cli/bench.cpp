// `cornu bench layer` and `cornu bench model`.

#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/tools/cli/bench_session.h>
#include <cornu/tools/cli/model.h>
#include <cornu/trainer/benchmark/samples.h>
#include <cornu/trainer/saving/saving.h>

#include <algorithm>

namespace cornu::cli {
namespace {

void measure_both_steps(BenchSession& session, Layer& layer, const TensorTree& x, const TensorTree& y) {
  session.for_each_setting([&] { session.add("predict", benchmark_predict(layer, x, session.options())); });
  session.for_each_setting([&] { session.add("train", benchmark_train(layer, x, y, session.options())); });
  session.print_table();
}

/// What the model says of its inputs, if anything.
SpecTree declared_inputs(const Model& model) {
  const SpecTree specs = inputs_of(model).specs;
  return specs.is_none() ? model.build_inputs() : specs;
}

SpecTree model_batch_specs(const Model& model, const BenchModelRequest& request, int64_t batch_size) {
  const SpecTree declared = declared_inputs(model);
  std::vector<DType> types;
  declared.for_each([&](const TensorSpec& spec) { types.push_back(spec.dtype); });
  if (!request.input_shapes.empty()) {
    SpecTree given = parse_input_shapes(request.input_shapes, batch_size, types);
    if (declared.is_none()) return given;
    if (types.size() == request.input_shapes.size()) return declared.unflatten(given.flatten());
    fail("{}: the model takes {}; give --input-shape once for each input, not {} times", request.model, declared,
         request.input_shapes.size());
  }
  if (declared.is_none()) fail("{}: the model doesn't declare its inputs; give --input-shape", request.model);
  return declared.map([&](const TensorSpec& spec) {
    TensorSpec batch{spec.shape.with(0, batch_size), spec.dtype};
    if (batch.shape.is_known()) return batch;
    fail("{}: the model takes {}, which leaves sizes open; give --input-shape", request.model, declared);
  });
}

/// Targets that every built-in loss accepts: class numbers where it takes those, and else zeros and ones.
TensorTree model_targets(Model& model, const TensorTree& x, int64_t batch_size) {
  if (!model.compiled() || model.compile_options().loss.tree().is_none()) return {};
  const int64_t batches = x.flatten().front().dim(0) / batch_size;
  size_t output = 0;
  return benchmark_output_specs(model, x, batch_size).map([&](const TensorSpec& spec) {
    if (!takes_class_numbers(model, output++)) return random_batches(spec, batches, 2);
    return random_batches({Ints(spec.shape.begin(), spec.shape.end() - 1), DType::Int32}, batches, spec.shape[-1]);
  });
}

}  // namespace

void bench_layer(const BenchLayerRequest& request) {
  if (request.all) {
    bench_all_layers(request.flags);
    return;
  }
  BenchSession session(request.flags, {});
  const Ref<Layer> layer = parse_layer(request.name, request.arguments);
  const SpecTree batch = parse_input_shapes(request.input_shapes, session.options().batch_size);
  const TensorTree x = session.inputs(*layer, batch);
  const SpecTree outputs = benchmark_output_specs(*layer, x, session.options().batch_size);
  session.print_heading(strformat("{}: {} -> {}", request.name, batch, outputs));
  measure_both_steps(session, *layer, x, {});
  session.write_report(Config::dict(
      {{"layer", request.name}, {"arguments", write_config(request.arguments)}, {"inputs", to_string(batch)}}));
}

void bench_model(const BenchModelRequest& request) {
  // The session chooses the backend, which loading needs.
  BenchSession session(request.flags, {}, request.model);
  const Ref<Model> model = load_model(request.model);
  if (const std::string failure = restore_failure(*model); !failure.empty()) throw FileError(failure);
  const int64_t batch_size = session.options().batch_size;
  const SpecTree batch = model_batch_specs(*model, request, batch_size);
  const TensorTree x = session.inputs(*model, batch);
  const TensorTree y = model_targets(*model, x, batch_size);
  if (!model->compiled()) {
    write_log(LogLevel::Warning, request.model + " was saved with no loss, so it trains by SGD on the squared error");
  }
  session.print_heading(strformat("{}: {}", request.model, batch));
  measure_both_steps(session, *model, x, y);
  session.write_report(Config::dict({{"model", request.model}, {"inputs", to_string(batch)}}));
}

}  // namespace cornu::cli
