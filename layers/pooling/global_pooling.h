#pragma once

#include <cornu/layers/layer.h>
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
  enum class Statistic : uint8_t { Average, Max };

  Config get_config() const override;

 protected:
  GlobalPooling(Statistic statistic, int64_t spatial_rank, const Options& options);
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;
  TensorTree compute_mask(const TensorTree& inputs, const TensorTree& mask) override;

 private:
  Statistic statistic_;
  Options options_;
};

/// A GlobalPooling with its statistic and its number of spatial axes in its type.
template <GlobalPooling::Statistic kStatistic, int kRank>
class GlobalPoolingND : public GlobalPooling {
 public:
  explicit GlobalPoolingND(const Options& options = {}) : GlobalPooling(kStatistic, kRank, options) {}
};

using GlobalAveragePooling1D = GlobalPoolingND<GlobalPooling::Statistic::Average, 1>;
using GlobalAveragePooling2D = GlobalPoolingND<GlobalPooling::Statistic::Average, 2>;
using GlobalAveragePooling3D = GlobalPoolingND<GlobalPooling::Statistic::Average, 3>;
using GlobalMaxPooling1D = GlobalPoolingND<GlobalPooling::Statistic::Max, 1>;
using GlobalMaxPooling2D = GlobalPoolingND<GlobalPooling::Statistic::Max, 2>;
using GlobalMaxPooling3D = GlobalPoolingND<GlobalPooling::Statistic::Max, 3>;

}  // namespace cornu::layers
