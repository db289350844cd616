#include <cornu/core/format.h>
#include <cornu/core/ops/shaping.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/reshaping/reshape.h>

#include <algorithm>
#include <numeric>

namespace cornu::layers {
namespace {

const Registration kRearrangers([] {
  register_builtin<Reshape>("keras.layers", "Reshape");
  register_builtin<Permute>("keras.layers", "Permute");
  register_builtin<RepeatVector>("keras.layers", "RepeatVector");
});

}  // namespace

Reshape::Reshape(Ints target_shape, const LayerOptions& options)
    : Layer(options), target_shape_(std::move(target_shape)) {
  if (std::ranges::count(target_shape_, -1) > 1 ||
      std::ranges::any_of(target_shape_, [](int64_t size) { return size < -1; })) {
    fail("Reshape: target_shape must hold sizes and at most one -1, got ({})", join(target_shape_));
  }
  set_input_spec({.min_rank = 1});
}

Reshape Reshape::from_config(const Config& config) {
  return from_positional<Reshape, LayerOptions, Ints>(ConfigReader(config), {"target_shape"});
}

Config Reshape::get_config() const {
  return with_entries(Layer::get_config(), {{"target_shape", write_config(target_shape_)}});
}

Shape Reshape::output_shape(const Shape& input) const {
  Ints dims = target_shape_;
  const Shape sample(Ints(input.begin() + 1, input.end()));
  if (sample.is_known()) {
    const auto open = std::ranges::find(dims, -1);
    if (open != dims.end()) {
      *open = 1;
      *open = sample.numel() / std::max<int64_t>(Shape(dims).numel(), 1);
    }
    if (Shape(dims).numel() != sample.numel()) {
      fail("a sample of shape {} does not fit the target_shape ({})", sample, join(target_shape_));
    }
  }
  dims.insert(dims.begin(), input[0]);
  return dims;
}

// Tracing with a stand-in for an unknown size could fail where the real size would fit.
SpecTree Reshape::compute_output_spec(const SpecTree& inputs) const {
  const TensorSpec& x = inputs.leaf();
  return TensorSpec{output_shape(x.shape), is_floating(x.dtype) ? compute_dtype() : x.dtype};
}

TensorTree Reshape::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  return ops::reshape(inputs, output_shape(inputs.leaf().shape()));
}

Permute::Permute(Ints dims, const LayerOptions& options) : Layer(options), dims_(std::move(dims)) {
  Ints ascending(dims_.size());
  std::iota(ascending.begin(), ascending.end(), 1);
  Ints sorted = dims_;
  std::ranges::sort(sorted);
  if (sorted != ascending) fail("Permute: dims must hold each of 1 to {} once, got ({})", dims_.size(), join(dims_));
  set_input_spec({.rank = std::ssize(dims_) + 1});
}

Permute Permute::from_config(const Config& config) {
  return from_positional<Permute, LayerOptions, Ints>(ConfigReader(config), {"dims"});
}

Config Permute::get_config() const { return with_entries(Layer::get_config(), {{"dims", write_config(dims_)}}); }

TensorTree Permute::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  Ints axes = dims_;
  axes.insert(axes.begin(), 0);
  return ops::transpose(inputs, axes);
}

RepeatVector::RepeatVector(int64_t n, const LayerOptions& options)
    : Layer(options), n_(checked("RepeatVector", "n", n, rules::kPositive)) {
  set_input_spec({.rank = 2});
}

RepeatVector RepeatVector::from_config(const Config& config) {
  return from_positional<RepeatVector, LayerOptions, int64_t>(ConfigReader(config), {"n"});
}

Config RepeatVector::get_config() const { return with_entries(Layer::get_config(), {{"n", n_}}); }

TensorTree RepeatVector::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor& x = inputs;
  return ops::broadcast_to(ops::expand_dims(x, 1), {x.dim(0), n_, x.dim(1)});
}

}  // namespace cornu::layers
