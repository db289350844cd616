#pragma once

#include <cornu/layers/rnn/lstm.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// The window of the input's convolution, for CORNU_LAYER_OPTIONS. The state's has a stride of 1 and "same" padding.
// clang-format off
#define CORNU_CONV_LSTM_FIELDS_                                      \
  (Sizes, strides, 1),                                              \
  (std::string, padding, "valid", rules::kPadding),                 \
  (std::string, data_format, "channels_last", rules::kDataFormat),  \
  (Sizes, dilation_rate, 1),                                        \
  CORNU_LSTM_FIELDS_
// clang-format on

struct ConvLSTMOptions {
  CORNU_LAYER_OPTIONS(CORNU_CONV_LSTM_FIELDS_, CORNU_RNN_FIELDS_)
};

/// An LSTM whose products are convolutions over `kRank` spatial axes, whose sizes must be known. Its input is
/// (batch, steps, spatial..., channels), or with "channels_first" (batch, steps, channels, spatial...).
template <int kRank>
class ConvLSTM : public RNN {
 public:
  using Options = ConvLSTMOptions;

  ConvLSTM(int64_t filters, const Sizes& kernel_size, const Options& options = {});
  static ConvLSTM from_config(const Config& config);
  Config get_config() const override { return config_with_own_cell(); }
};

extern template class ConvLSTM<1>;
extern template class ConvLSTM<2>;
extern template class ConvLSTM<3>;
using ConvLSTM1D = ConvLSTM<1>;
using ConvLSTM2D = ConvLSTM<2>;
using ConvLSTM3D = ConvLSTM<3>;

}  // namespace cornu::layers
