#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/initializers.h>
#include <cornu/layers/normalization/spectral_normalization.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/sublayer_config.h>

#include <algorithm>

namespace cornu::layers {
namespace {

const Registration kSpectralNormalization([] {
  register_builtin<SpectralNormalization>("keras.layers", "SpectralNormalization");
});

}  // namespace

SpectralNormalization::SpectralNormalization(const Ref<Layer>& layer, const SpectralNormalizationOptions& options)
    : Layer(options), options_(checked("SpectralNormalization", options)) {
  if (!layer) fail("SpectralNormalization: layer must be a layer, got none");
  layer_ = add_layer("layer", layer);
  set_input_spec({.min_rank = 1});
}

SpectralNormalization SpectralNormalization::from_config(const Config& config) {
  ConfigReader reader(config);
  const Ref<Layer> layer = detail::read_sublayer(reader.take<Config>("layer"));
  return SpectralNormalization(layer, reader.finish<SpectralNormalizationOptions>());
}

Config SpectralNormalization::get_config() const {
  return write_options(options_, with_entries(Layer::get_config(), {{"layer", detail::write_sublayer(layer_)}}));
}

void SpectralNormalization::build(const SpecTree& inputs) {
  layer_->build_for(inputs);
  const Variables weights = layer_->own_weights();
  const auto kernel = std::ranges::find_if(weights, [](const Variable& weight) {
    return weight.name().ends_with("/kernel") || weight.name().ends_with("/embeddings");
  });
  if (kernel == weights.end()) fail(R"({} has no weight named "kernel" or "embeddings")", layer_->describe());
  kernel_ = *kernel;
  share_weight(kernel_);
  vector_u_ = add_weight(
      "vector_u", {1, kernel_.shape()[-1]},
      {.initializer = initializers::TruncatedNormal({.stddev = 0.02}), .dtype = kernel_.dtype(), .trainable = false});
}

// Miyato et al. (2018), algorithm 1.
void SpectralNormalization::normalize_kernel() const {
  const AutocastScope unrounded(DType::Float32);
  const Tensor kernel = ops::stop_gradient(kernel_);
  const Tensor matrix = ops::reshape(kernel, {-1, kernel.dim(-1)});
  const auto iterate = [&](const Tensor& u) {
    return ops::matmul(ops::normalize(ops::matmul(u, ops::transpose(matrix))), matrix);
  };
  Tensor stretched = iterate(vector_u_);
  if (options_.power_iterations > 1) {
    const auto again = [&](const TensorTree& last, const TensorTree& /*none*/) {
      return ops::ScanResult{iterate(ops::normalize(last)), {}};
    };
    stretched = ops::scan(again, stretched, {}, {.length = options_.power_iterations - 1}).carry;
  }
  const Tensor u = ops::normalize(stretched);
  // A kernel of zeros has no direction to find.
  const Tensor usable = ops::any(kernel);
  vector_u_.assign(ops::where(usable, u, vector_u_));
  kernel_.assign(kernel / ops::where(usable, ops::sum(stretched * u), 1));
}

TensorTree SpectralNormalization::call(const TensorTree& inputs, const CallOptions& options) {
  if (options.training) normalize_kernel();
  return layer_(inputs);
}

}  // namespace cornu::layers
