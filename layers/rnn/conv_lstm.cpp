#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/symbolic.h>
#include <cornu/layers/rnn/cell_parts.h>
#include <cornu/layers/rnn/conv_lstm.h>

#include <algorithm>

namespace cornu::layers {
namespace {

std::string conv_lstm_name(int rank) { return strformat("ConvLSTM{}D", rank); }

const Registration kConvLSTMs([] {
  register_builtin<ConvLSTM1D>("keras.layers", conv_lstm_name(1));
  register_builtin<ConvLSTM2D>("keras.layers", conv_lstm_name(2));
  register_builtin<ConvLSTM3D>("keras.layers", conv_lstm_name(3));
});

struct ConvLSTMCellOptions {
  CORNU_LAYER_OPTIONS(CORNU_CONV_LSTM_FIELDS_)
};

/// Its inputs and states have the layer's data format, and the gates are computed with the channels last.
class ConvLSTMCell : public KernelCell {
 public:
  ConvLSTMCell(int64_t filters, Ints kernel_size, const ConvLSTMCellOptions& options)
      : KernelCell(filters, kGates, detail::shared_fields<KernelCellOptions>(options)),
        kernel_size_(std::move(kernel_size)),
        options_(options),
        channel_axis_(options.data_format == "channels_first" ? 1 : -1) {
    set_input_spec({.rank = std::ssize(kernel_size_) + 2});
  }

  Config get_config() const override {
    Config config = Layer::get_config();
    config.set("filters", units());
    config.set("kernel_size", write_config(kernel_size_));
    return write_options(options_, std::move(config));
  }

  std::vector<Shape> state_shapes() const override { return {state_shape_, state_shape_}; }

  Step begin_sequence(const Shape& input, bool training) const override {
    const auto by_window = [axis = channel_axis_](Sizes strides, std::string padding, Sizes dilation_rate) {
      return [axis, strides = std::move(strides), padding = std::move(padding), dilation = std::move(dilation_rate)](
                 const Tensor& x, const Tensor& kernel) {
        return ops::conv(ops::moveaxis(x, axis, -1), kernel, strides, padding, "channels_last", dilation);
      };
    };
    Ints state = state_shape_.dims();
    state.insert(state.begin(), input[0]);
    const detail::DroppedProduct of_input(kernel(), input, input_dropout(training), kGates, seed(),
                                          by_window(options_.strides, options_.padding, options_.dilation_rate));
    const detail::DroppedProduct of_state(recurrent_kernel(), state, state_dropout(training), kGates, seed(),
                                          by_window(1, "same", 1));
    return [of_input, of_state, bias = bias_value(), axis = channel_axis_, gate = options_.recurrent_activation,
            activation = options_.activation](const Tensor& x, const Tensors& states) {
      const Tensor from_input = of_input(x);
      const Tensor sum = detail::with_bias(from_input + of_state(states[0]), bias);
      Tensors next = detail::lstm_states(sum, ops::moveaxis(states[1], axis, -1), activation, gate);
      for (Tensor& part : next) part = ops::moveaxis(part, -1, axis);
      return Stepped{next};
    };
  }

 protected:
  void build(const SpecTree& inputs) override {
    const Shape sample = inputs.leaf().shape.with(0, 1);
    if (!sample.is_known()) fail("the spatial sizes and the channels of a step must be known, got {}", inputs);
    add_kernels(kernel_size_, sample[channel_axis_]);
    const std::vector<TensorSpec> operands = {{sample, kernel().dtype()}, kernel().spec()};
    const std::vector<TensorSpec> sums = infer_specs(operands, [&](std::span<const Tensor> x) {
      return Tensors{
          ops::conv(x[0], x[1], options_.strides, options_.padding, options_.data_format, options_.dilation_rate)};
    });
    const Shape state = sums.front().shape.with(channel_axis_, units());
    state_shape_ = Ints(state.begin() + 1, state.end());
  }

 private:
  static constexpr int64_t kGates = 4;

  Ints kernel_size_;
  ConvLSTMCellOptions options_;
  int64_t channel_axis_;
  Shape state_shape_;
};

ConvLSTMCell conv_lstm_cell(int rank, int64_t filters, const Sizes& kernel_size, const ConvLSTMOptions& options) {
  const std::string owner = conv_lstm_name(rank);
  auto own = detail::own_cell_options<ConvLSTMCellOptions>(owner, "conv_lstm_cell", options);
  own.strides = per_axis(owner, "strides", own.strides, rank);
  own.dilation_rate = per_axis(owner, "dilation_rate", own.dilation_rate, rank);
  if (std::ranges::max(own.strides.values()) > 1 && std::ranges::max(own.dilation_rate.values()) > 1) {
    fail("{}: strides and dilation_rate can't both be above 1, got {} and {}", owner, write_config(own.strides),
         write_config(own.dilation_rate));
  }
  return {checked(owner, "filters", filters, rules::kPositive), per_axis(owner, "kernel_size", kernel_size, rank), own};
}

}  // namespace

template <int kRank>
ConvLSTM<kRank>::ConvLSTM(int64_t filters, const Sizes& kernel_size, const Options& options)
    : RNN(conv_lstm_cell(kRank, filters, kernel_size, options), detail::shared_fields<RNNOptions>(options)) {
  set_input_spec({.rank = kRank + 3});
}

template <int kRank>
ConvLSTM<kRank> ConvLSTM<kRank>::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto filters = reader.take<int64_t>("filters");
  const auto kernel_size = reader.take<Sizes>("kernel_size");
  return {filters, kernel_size, reader.finish<Options>()};
}

template class ConvLSTM<1>;
template class ConvLSTM<2>;
template class ConvLSTM<3>;

}  // namespace cornu::layers
