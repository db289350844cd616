#include <cornu/core/format.h>
#include <cornu/core/ops/pooling.h>
#include <cornu/layers/pooling/adaptive_pooling.h>

namespace cornu::layers {
namespace {
const Registration kAdaptivePoolings([] {
  register_builtin<AdaptiveAveragePooling1D>("keras.layers", "AdaptiveAveragePooling1D");
  register_builtin<AdaptiveAveragePooling2D>("keras.layers", "AdaptiveAveragePooling2D");
  register_builtin<AdaptiveAveragePooling3D>("keras.layers", "AdaptiveAveragePooling3D");
  register_builtin<AdaptiveMaxPooling1D>("keras.layers", "AdaptiveMaxPooling1D");
  register_builtin<AdaptiveMaxPooling2D>("keras.layers", "AdaptiveMaxPooling2D");
  register_builtin<AdaptiveMaxPooling3D>("keras.layers", "AdaptiveMaxPooling3D");
});
}  // namespace

AdaptivePooling::AdaptivePooling(Pooled statistic, int rank, const Sizes& output_size, const DataFormatOptions& options)
    : Layer(options), statistic_(statistic), options_(options) {
  const std::string owner = strformat("Adaptive{}Pooling{}D", name_of(statistic), rank);
  output_size_ = per_axis(owner, "output_size", output_size, rank);
  checked(owner, options);
  set_input_spec({.rank = rank + 2});
}

Config AdaptivePooling::get_config() const {
  return write_options(options_, with_entries(Layer::get_config(), {{"output_size", write_config(output_size_)}}));
}

TensorTree AdaptivePooling::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const auto pool = statistic_ == Pooled::Max ? ops::adaptive_max_pool : ops::adaptive_average_pool;
  return pool(inputs, output_size_, options_.data_format);
}

}  // namespace cornu::layers
