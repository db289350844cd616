#pragma once

#include <cornu/layers/layer.h>
#include <cornu/layers/window.h>

namespace cornu::layers {

using FlattenOptions = DataFormatOptions;

/// Makes each sample a vector. With "channels_first", the channels are moved last before that.
class Flatten : public Layer {
 public:
  using Options = FlattenOptions;

  explicit Flatten(const Options& options = {});
  Config get_config() const override;

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  Options options_;
};

}  // namespace cornu::layers
