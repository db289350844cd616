#include <cornu/core/format.h>
#include <cornu/core/ops/convolution.h>
#include <cornu/layers/pooling/max_pooling.h>

namespace cornu::layers {
namespace {

std::string max_pooling_name(int rank) { return strformat("MaxPooling{}D", rank); }

const Registration kMaxPoolings([] {
  register_builtin<MaxPooling1D>("keras.layers", max_pooling_name(1));
  register_builtin<MaxPooling2D>("keras.layers", max_pooling_name(2));
  register_builtin<MaxPooling3D>("keras.layers", max_pooling_name(3));
});

}  // namespace

template <int kRank>
MaxPooling<kRank>::MaxPooling(const Sizes& pool_size, const PoolingOptions& options)
    : Layer(options),
      pool_size_(per_axis(max_pooling_name(kRank), "pool_size", pool_size, kRank)),
      options_(checked(max_pooling_name(kRank), options)) {
  options_.strides =
      options.strides.is_none() ? pool_size_ : per_axis(max_pooling_name(kRank), "strides", options.strides, kRank);
  set_input_spec({.rank = kRank + 2});
}

template <int kRank>
MaxPooling<kRank> MaxPooling<kRank>::from_config(const Config& config) {
  ConfigReader reader(config);
  Sizes pool_size = 2;
  reader.take_into("pool_size", pool_size);
  return MaxPooling(pool_size, reader.finish<PoolingOptions>());
}

template <int kRank>
Config MaxPooling<kRank>::get_config() const {
  Config config = Layer::get_config();
  config.set("pool_size", write_config(pool_size_));
  return write_options(options_, std::move(config));
}

template <int kRank>
TensorTree MaxPooling<kRank>::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  return ops::max_pool(inputs, pool_size_, options_.strides, options_.padding, options_.data_format);
}

template class MaxPooling<1>;
template class MaxPooling<2>;
template class MaxPooling<3>;

}  // namespace cornu::layers
