#include <cornu/core/format.h>
#include <cornu/core/ops/convolution.h>
#include <cornu/layers/convolution/conv_transpose.h>
#include <cornu/layers/convolution/parts.h>
#include <cornu/layers/kernel_options.h>
#include <cornu/layers/positional.h>

#include <algorithm>

namespace cornu::layers {
namespace {

std::string transpose_name(int rank) { return strformat("Conv{}DTranspose", rank); }

const Registration kTransposedConvolutions([] {
  register_builtin<Conv1DTranspose>("keras.layers", transpose_name(1));
  register_builtin<Conv2DTranspose>("keras.layers", transpose_name(2));
  register_builtin<Conv3DTranspose>("keras.layers", transpose_name(3));
});

ConvTransposeOptions settled_options(ConvTransposeOptions options, int rank) {
  const std::string owner = transpose_name(rank);
  options = with_window_per_axis(owner, options, rank);
  refuse_strided_dilation(owner, options.strides, options.dilation_rate);
  if (options.output_padding.is_none()) return options;
  options.output_padding = per_axis(owner, "output_padding", options.output_padding, rank, rules::kNonNegative);
  if (!std::ranges::equal(options.output_padding.values(), options.strides.values(), std::less())) {
    fail("{}: output_padding must be less than strides, got {} and {}", owner, write_config(options.output_padding),
         write_config(options.strides));
  }
  return options;
}

}  // namespace

template <int kRank>
ConvTranspose<kRank>::ConvTranspose(int64_t filters, const Sizes& kernel_size, const ConvTransposeOptions& options)
    : Layer(options),
      filters_(checked(transpose_name(kRank), "filters", filters, rules::kPositive)),
      kernel_size_(per_axis(transpose_name(kRank), "kernel_size", kernel_size, kRank)),
      options_(settled_options(options, kRank)) {
  set_input_spec({.rank = kRank + 2});
}

template <int kRank>
ConvTranspose<kRank> ConvTranspose<kRank>::from_config(const Config& config) {
  return from_positional<ConvTranspose, ConvTransposeOptions, int64_t, Sizes>(
      ConfigReader(config).allow({{"groups", 1}}), {"filters", "kernel_size"});
}

template <int kRank>
Config ConvTranspose<kRank>::get_config() const {
  return convolution_config(*this, filters_, kernel_size_, options_);
}

template <int kRank>
void ConvTranspose<kRank>::build(const SpecTree& inputs) {
  const Shape& shape = inputs.leaf().shape;
  const int64_t channels = known_channels(shape, options_.data_format);
  kernel_ = add_weight("kernel", kernel_shape(kernel_size_, filters_, channels), kernel_options(options_));
  if (options_.use_bias) bias_ = add_weight("bias", {filters_}, bias_options(options_));
  set_input_spec(same_channels(shape, options_.data_format));
}

template <int kRank>
TensorTree ConvTranspose<kRank>::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor y = ops::conv_transpose(inputs, kernel_, options_.strides, options_.padding, options_.output_padding,
                                       options_.data_format, options_.dilation_rate);
  return options_.activation(with_bias(y, bias_, options_.data_format));
}

template class ConvTranspose<1>;
template class ConvTranspose<2>;
template class ConvTranspose<3>;

}  // namespace cornu::layers
