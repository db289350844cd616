#pragma once

#include <cornu/layers/layer.h>

namespace cornu::layers {

struct PipelineOptions {
  CORNU_OPTIONS((std::string, name, {}))
};

/// Layers in a row as one layer, and no model: `Pipeline({RandomFlip(), Rescaling(0.5)})`. As in Keras, it is in
/// training unless the call, or one around it, says otherwise.
class Pipeline : public Layer {
 public:
  using Options = PipelineOptions;
  explicit Pipeline(const std::vector<Ref<Layer>>& layers, const Options& options = {});
  static Pipeline from_config(const Config& config);
  Config get_config() const override;

  const std::vector<Ref<Layer>>& layers() const { return layers_; }

 protected:
  TensorTree call(const TensorTree& inputs, const CallOptions& options) override;

 private:
  std::vector<Ref<Layer>> layers_;
};

}  // namespace cornu::layers
