#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/scope.h>
#include <cornu/core/symbolic.h>
#include <cornu/layers/preprocessing/category_encoding.h>
#include <cornu/layers/preprocessing/discretization.h>
#include <cornu/layers/preprocessing/quantiles.h>

#include <algorithm>
#include <cmath>

namespace cornu::layers {
namespace {
const Registration kDiscretization([] { register_builtin<Discretization>("keras.layers", "Discretization"); });
}  // namespace

Discretization::Discretization(const Options& options)
    : Adaptable(options), options_(checked("Discretization", options)) {
  if (options.bin_boundaries.has_value() == options.num_bins.has_value()) {
    fail("Discretization: give either bin_boundaries or num_bins");
  }
  if (options.bin_boundaries) set_boundaries(*options.bin_boundaries);
  set_input_spec({});
  set_full_precision();
}

Discretization Discretization::from_config(const Config& config) {
  ConfigReader reader(config);
  // Earlier versions of Keras give the type of the bins' numbers here.
  if (const Config* dtype = config.find("dtype"); dtype != nullptr && (*dtype == "int64" || *dtype == "int32")) {
    reader.ignore({"dtype"});
  }
  auto options = reader.allow({{"sparse", false}}).finish<Options>();
  // An adapted layer has both.
  const auto adapted = options.num_bins ? std::exchange(options.bin_boundaries, std::nullopt) : std::nullopt;
  Discretization layer(options);
  if (adapted) layer.set_boundaries(*adapted);
  return layer;
}

Config Discretization::get_config() const {
  Config config = write_options(options_, Layer::get_config());
  config.set("sparse", false);
  config.take("trainable");  // Keras's constructor refuses it.
  return config;
}

void Discretization::set_boundaries(std::vector<double> boundaries) {
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (std::ranges::any_of(boundaries, is_nan) || !std::ranges::is_sorted(boundaries)) {
    fail("Discretization: bin_boundaries must ascend, got ({})", join(boundaries));
  }
  const OutsideTrace outside;
  const Tensor values = ops::cast(Tensor(boundaries, {std::ssize(boundaries)}), dtype_policy().variable_dtype());
  if (!boundaries_.defined())
    boundaries_ = Variable::zeros(values.spec(), {.name = "bin_boundaries", .trainable = false});
  boundaries_.assign(values);
  options_.bin_boundaries = std::move(boundaries);
}

Tensor Discretization::encoded(const Tensor& bins) const {
  if (options_.output_mode == "int") return bins;
  const int64_t depth = boundaries_.defined() ? boundaries_.shape()[0] + 1 : *options_.num_bins;
  return encode_categories(bins, depth, options_.output_mode, compute_dtype());
}

// A model can be put together before the layer is adapted.
SpecTree Discretization::compute_output_spec(const SpecTree& inputs) const {
  const std::vector<TensorSpec> bins{{inputs.leaf().shape, DType::Int32}};
  const OutsideTrace outside;
  return infer_specs(bins, [&](std::span<const Tensor> traced) { return Tensors{encoded(traced[0])}; }).front();
}

TensorTree Discretization::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  if (!boundaries_.defined())
    fail<StateError>("it was given no bin_boundaries, and has learned none yet. A program can call adapt first");
  return encoded(ops::sum(~(ops::expand_dims(inputs, -1) < boundaries_), -1));
}

void Discretization::learn_from(NextBatch next) {
  if (!options_.num_bins) fail<StateError>("{} was given its bin_boundaries, so it can't adapt", describe());
  QuantileSketch sketch(options_.epsilon);
  for (Tensor batch = next(); batch.defined(); batch = next()) {
    std::vector<float> values = batch.to_vector();
    const auto odd = std::ranges::find_if_not(values, [](float value) { return std::isfinite(value); });
    if (odd != values.end()) fail("{}: adapt needs finite values, got {}", describe(), *odd);
    sketch.add(std::move(values));
  }
  set_boundaries(sketch.cuts(*options_.num_bins));
}

}  // namespace cornu::layers
