#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/pooling/global_pooling.h>

#include <numeric>

namespace cornu::layers {
namespace {
const Registration kGlobalPoolings([] {
  register_builtin<GlobalAveragePooling1D>("keras.layers", "GlobalAveragePooling1D");
  register_builtin<GlobalAveragePooling2D>("keras.layers", "GlobalAveragePooling2D");
  register_builtin<GlobalAveragePooling3D>("keras.layers", "GlobalAveragePooling3D");
  register_builtin<GlobalMaxPooling1D>("keras.layers", "GlobalMaxPooling1D");
  register_builtin<GlobalMaxPooling2D>("keras.layers", "GlobalMaxPooling2D");
  register_builtin<GlobalMaxPooling3D>("keras.layers", "GlobalMaxPooling3D");
});
}  // namespace

GlobalPooling::GlobalPooling(Pooled statistic, int64_t spatial_rank, const Options& options)
    : Layer(options),
      statistic_(statistic),
      options_(checked(strformat("Global{}Pooling{}D", name_of(statistic), spatial_rank), options)) {
  set_supports_masking(statistic == Pooled::Average && spatial_rank == 1);
  set_input_spec({.rank = spatial_rank + 2});
}

Config GlobalPooling::get_config() const { return write_options(options_, Layer::get_config()); }

TensorTree GlobalPooling::call(const TensorTree& inputs, const CallOptions& options) {
  const Tensor& x = inputs;
  const bool channels_last = options_.data_format == "channels_last";
  Ints axes(static_cast<size_t>(x.rank() - 2));
  std::iota(axes.begin(), axes.end(), channels_last ? 1 : 2);
  if (statistic_ == Pooled::Max) return ops::max(x, axes, options_.keepdims);
  if (options.mask.is_none() || !supports_masking()) return ops::mean(x, axes, options_.keepdims);

  const Tensor kept = ops::expand_dims(ops::cast(options.mask, DType::Bool), channels_last ? 2 : 1);
  const Tensor count = ops::maximum(ops::sum(kept, axes, options_.keepdims), 1);
  return ops::sum(ops::where(kept, x, 0), axes, options_.keepdims) / count;
}

TensorTree GlobalPooling::compute_mask(const TensorTree& inputs, const TensorTree& mask) {
  // The mean uses the mask up; the others warn that they drop it.
  return supports_masking() ? TensorTree() : Layer::compute_mask(inputs, mask);
}

}  // namespace cornu::layers
