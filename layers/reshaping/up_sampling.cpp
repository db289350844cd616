#include <cornu/core/format.h>
#include <cornu/core/ops/image.h>
#include <cornu/core/ops/joining.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/reshaping/up_sampling.h>

namespace cornu::layers {
namespace {

std::string up_sampling_name(int rank) { return strformat("UpSampling{}D", rank); }

const Registration kUpSamplings([] {
  register_builtin<UpSampling1D>("keras.layers", up_sampling_name(1));
  register_builtin<UpSampling2D>("keras.layers", up_sampling_name(2));
  register_builtin<UpSampling3D>("keras.layers", up_sampling_name(3));
});

}  // namespace

template <int kRank, class OptionsType>
UpSampling<kRank, OptionsType>::UpSampling(const Sizes& size, const Options& options)
    : Layer(options),
      size_(per_axis(up_sampling_name(kRank), "size", size, kRank)),
      options_(checked(up_sampling_name(kRank), options)) {
  set_input_spec({.rank = kRank + 2});
}

template <int kRank, class OptionsType>
UpSampling<kRank, OptionsType> UpSampling<kRank, OptionsType>::from_config(const Config& config) {
  return from_defaulted<UpSampling, Options>(ConfigReader(config), "size", Sizes(2));
}

template <int kRank, class OptionsType>
Config UpSampling<kRank, OptionsType>::get_config() const {
  const Config size = kRank == 1 ? Config(size_.front()) : write_config(size_);
  return write_options(options_, with_entries(Layer::get_config(), {{"size", size}}));
}

template <int kRank, class OptionsType>
TensorTree UpSampling<kRank, OptionsType>::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  Tensor x = inputs;
  const int64_t first = spatial_axis_of(data_format_in(options_));
  if constexpr (kRank == 2) {
    if (options_.interpolation != "nearest") {
      const auto length = [&](int64_t axis) { return Shape{x.dim(first + axis), size_[axis]}.numel(); };
      return ops::image::resize(x, {length(0), length(1)}, options_.interpolation, false, false, false, "constant", 0,
                                options_.data_format);
    }
  }
  for (int64_t axis = 0; axis < kRank; ++axis) x = ops::repeat(x, size_[axis], first + axis);
  return x;
}

template class UpSampling<1, LayerOptions>;
template class UpSampling<2, UpSampling2DOptions>;
template class UpSampling<3, DataFormatOptions>;

}  // namespace cornu::layers
