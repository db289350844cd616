#pragma once

#include <cornu/layers/layer.h>
#include <cornu/layers/pooling/statistic.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// Pooling with the windows that give `output_size`, whatever the input's size; see `ops::adaptive_max_pool`.
class AdaptivePooling : public Layer {
 public:
  Config get_config() const override;

 protected:
  AdaptivePooling(Pooled statistic, int rank, const Sizes& output_size, const DataFormatOptions& options);
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Pooled statistic_;
  Ints output_size_;
  DataFormatOptions options_;
};

/// An AdaptivePooling with its statistic and its number of spatial axes in its type.
template <Pooled kStatistic, int kRank>
class AdaptivePoolingND : public AdaptivePooling {
 public:
  using Options = DataFormatOptions;
  explicit AdaptivePoolingND(const Sizes& output_size, const Options& options = {})
      : AdaptivePooling(kStatistic, kRank, output_size, options) {}
  static AdaptivePoolingND from_config(const Config& config) {
    return from_positional<AdaptivePoolingND, DataFormatOptions, Sizes>(ConfigReader(config), {"output_size"});
  }
};

using AdaptiveAveragePooling1D = AdaptivePoolingND<Pooled::Average, 1>;
using AdaptiveAveragePooling2D = AdaptivePoolingND<Pooled::Average, 2>;
using AdaptiveAveragePooling3D = AdaptivePoolingND<Pooled::Average, 3>;
using AdaptiveMaxPooling1D = AdaptivePoolingND<Pooled::Max, 1>;
using AdaptiveMaxPooling2D = AdaptivePoolingND<Pooled::Max, 2>;
using AdaptiveMaxPooling3D = AdaptivePoolingND<Pooled::Max, 3>;

}  // namespace cornu::layers
