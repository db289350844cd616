#pragma once

#include <cornu/layers/layer.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// `strides` is one number or one for each spatial axis; by default, the pool's size.
struct PoolingOptions {
  CORNU_LAYER_OPTIONS((Sizes, strides, {}),  //
                      (std::string, padding, "valid", rules::kPadding),
                      (std::string, data_format, "channels_last", rules::kDataFormat))
};

/// The largest value in each window, over `kRank` spatial axes.
template <int kRank>
class MaxPooling : public Layer {
 public:
  explicit MaxPooling(const Sizes& pool_size = 2, const PoolingOptions& options = {});
  static MaxPooling from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Ints pool_size_;
  PoolingOptions options_;
};

extern template class MaxPooling<1>;
extern template class MaxPooling<2>;
extern template class MaxPooling<3>;
using MaxPooling1D = MaxPooling<1>;
using MaxPooling2D = MaxPooling<2>;
using MaxPooling3D = MaxPooling<3>;

}  // namespace cornu::layers
