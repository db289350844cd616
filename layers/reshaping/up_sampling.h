#pragma once

#include <cornu/layers/layer.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

struct UpSampling2DOptions {
  CORNU_LAYER_OPTIONS((std::string, data_format, "channels_last", rules::kDataFormat),
                      (std::string, interpolation, "nearest", rules::kInterpolation))
};

/// Makes each spatial axis `size` times as long, by repeating each position or, for images, by interpolation.
template <int kRank, class OptionsType>
class UpSampling : public Layer {
 public:
  using Options = OptionsType;

  explicit UpSampling(const Sizes& size = 2, const Options& options = {});
  static UpSampling from_config(const Config& config);
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Ints size_;
  Options options_;
};

extern template class UpSampling<1, LayerOptions>;
extern template class UpSampling<2, UpSampling2DOptions>;
extern template class UpSampling<3, DataFormatOptions>;
using UpSampling1D = UpSampling<1, LayerOptions>;
using UpSampling2D = UpSampling<2, UpSampling2DOptions>;
using UpSampling3D = UpSampling<3, DataFormatOptions>;

}  // namespace cornu::layers
