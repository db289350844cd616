#pragma once
// What the built-in cells and their layers are made of.

#include <cornu/layers/rnn/kernel_cell.h>
#include <cornu/layers/shared_fields.h>

#include <string_view>

namespace cornu::detail {

/// A cell's product with one of its kernels, under dropout masks that are drawn once and hold for a whole sequence.
class DroppedProduct {
 public:
  using Product = std::function<Tensor(const Tensor& x, const Tensor& kernel)>;

  /// `input` is the shape of the left operand. The kernel's last axis falls into `groups` equal runs, such as the
  /// gates, each with a mask of its own. With a `rate` of 0 nothing is drawn. The product is by default `matmul`, and
  /// must keep the kernel's last axis last.
  DroppedProduct(const Tensor& kernel, const Shape& input, double rate, int64_t groups, const random::Seed& seed,
                 Product product = nullptr);

  Tensor operator()(const Tensor& x) const;

 private:
  Tensors kernels_;
  Tensors masks_;
  Product product_;
};

/// x plus a bias that may be undefined.
Tensor with_bias(const Tensor& x, const Tensor& bias);

/// The next h and c of an LSTM, from the inputs of its four gates along the last axis of `sum`.
Tensors lstm_states(const Tensor& sum, const Tensor& c, const ActivationFunction& activation,
                    const ActivationFunction& gate);

/// The options for the cell that a layer makes for itself, once the layer's have been checked.
template <class CellOptions, class Options>
CellOptions own_cell_options(std::string_view owner, const char* cell_name, const Options& options) {
  auto own = shared_fields<CellOptions>(checked(owner, options));
  own.name = cell_name;
  own.activity_regularizer = {};
  return own;
}

/// `config` with the size and the options of a cell.
template <class Options>
Config write_cell(Config config, int64_t units, const Options& options) {
  config.set("units", units);
  return write_options(options, std::move(config));
}

/// A cell or a layer whose constructor is `L(units, options)`.
template <class L>
L from_units(const Config& config) {
  ConfigReader reader(config);
  const auto units = reader.take<int64_t>("units");
  return L(units, reader.ignore({"use_cudnn", "implementation"}).finish<typename L::Options>());
}

}  // namespace cornu::detail
