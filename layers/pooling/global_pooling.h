#pragma once

#include <cornu/layers/layer.h>
#include <cornu/layers/pooling/statistic.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

struct GlobalPoolingOptions {
  CORNU_LAYER_OPTIONS((std::string, data_format, "channels_last", rules::kDataFormat), (bool, keepdims, false))
};

/// The mean or the maximum of each channel over all positions. In one dimension the mean leaves out masked steps, and
/// is 0 if all are masked.
class GlobalPooling : public Layer {
 public:
  using Options = GlobalPoolingOptions;

  Config get_config() const override;

 protected:
  GlobalPooling(Pooled statistic, int64_t spatial_rank, const Options& options);
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  Pooled statistic_;
  Options options_;
};

/// A GlobalPooling with its statistic and its number of spatial axes in its type.
template <Pooled kStatistic, int kRank>
class GlobalPoolingND : public GlobalPooling {
 public:
  explicit GlobalPoolingND(const Options& options = {}) : GlobalPooling(kStatistic, kRank, options) {}
};

using GlobalAveragePooling1D = GlobalPoolingND<Pooled::Average, 1>;
using GlobalAveragePooling2D = GlobalPoolingND<Pooled::Average, 2>;
using GlobalAveragePooling3D = GlobalPoolingND<Pooled::Average, 3>;
using GlobalMaxPooling1D = GlobalPoolingND<Pooled::Max, 1>;
using GlobalMaxPooling2D = GlobalPoolingND<Pooled::Max, 2>;
using GlobalMaxPooling3D = GlobalPoolingND<Pooled::Max, 3>;

}  // namespace cornu::layers
