#pragma once

#include <cornu/layers/layer.h>
#include <cornu/layers/pooling/statistic.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

/// `strides` is one number or one for each spatial axis; by default, the pool's size.
struct PoolingOptions {
  CORNU_LAYER_OPTIONS((Sizes, strides, {}),  //
                      (std::string, padding, "valid", rules::kPadding),
                      (std::string, data_format, "channels_last", rules::kDataFormat))
};

/// The mean or the maximum of each window. Padding counts in neither.
class Pooling : public Layer {
 public:
  Config get_config() const override;

 protected:
  Pooling(Pooled statistic, int rank, const Sizes& pool_size, const PoolingOptions& options);
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Pooled statistic_;
  Ints pool_size_;
  PoolingOptions options_;
};

/// A Pooling with its statistic and its number of spatial axes in its type.
template <Pooled kStatistic, int kRank>
class PoolingND : public Pooling {
 public:
  using Options = PoolingOptions;
  explicit PoolingND(const Sizes& pool_size = 2, const Options& options = {})
      : Pooling(kStatistic, kRank, pool_size, options) {}
  static PoolingND from_config(const Config& config) {
    return from_defaulted<PoolingND, PoolingOptions>(ConfigReader(config), "pool_size", Sizes(2));
  }
};

using AveragePooling1D = PoolingND<Pooled::Average, 1>;
using AveragePooling2D = PoolingND<Pooled::Average, 2>;
using AveragePooling3D = PoolingND<Pooled::Average, 3>;
using MaxPooling1D = PoolingND<Pooled::Max, 1>;
using MaxPooling2D = PoolingND<Pooled::Max, 2>;
using MaxPooling3D = PoolingND<Pooled::Max, 3>;

}  // namespace cornu::layers
