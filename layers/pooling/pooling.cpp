#include <cornu/core/format.h>
#include <cornu/core/ops/pooling.h>
#include <cornu/layers/pooling/pooling.h>

namespace cornu::layers {
namespace {
const Registration kPoolings([] {
  register_builtin<AveragePooling1D>("keras.layers", "AveragePooling1D");
  register_builtin<AveragePooling2D>("keras.layers", "AveragePooling2D");
  register_builtin<AveragePooling3D>("keras.layers", "AveragePooling3D");
  register_builtin<MaxPooling1D>("keras.layers", "MaxPooling1D");
  register_builtin<MaxPooling2D>("keras.layers", "MaxPooling2D");
  register_builtin<MaxPooling3D>("keras.layers", "MaxPooling3D");
});
}  // namespace

Pooling::Pooling(Pooled statistic, int rank, const Sizes& pool_size, const PoolingOptions& options)
    : Layer(options), statistic_(statistic), options_(options) {
  const std::string owner = strformat("{}Pooling{}D", name_of(statistic), rank);
  pool_size_ = per_axis(owner, "pool_size", pool_size, rank);
  checked(owner, options);
  options_.strides = options.strides.is_none() ? pool_size_ : per_axis(owner, "strides", options.strides, rank);
  set_input_spec({.rank = rank + 2});
}

Config Pooling::get_config() const {
  return write_options(options_, with_entries(Layer::get_config(), {{"pool_size", write_config(pool_size_)}}));
}

TensorTree Pooling::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const auto pool = statistic_ == Pooled::Max ? ops::max_pool : ops::average_pool;
  return pool(inputs, pool_size_, options_.strides, options_.padding, options_.data_format);
}

}  // namespace cornu::layers
