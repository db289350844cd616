#pragma once
// The saved form of a layer that another layer was given, as TimeDistributed is. A model may use that layer elsewhere
// too, which only the code that saves or loads the whole model can tell.

#include <cornu/layers/layer.h>

#include <functional>

namespace cornu::detail {

/// Set on a thread while it saves or loads a model.
struct SublayerHooks {
  std::function<Config(const Layer&)> write;
  std::function<Ref<Layer>(const Config&)> read;
};
SublayerHooks& sublayer_hooks();

Config write_sublayer(const Ref<Layer>& layer);
/// Null gives an empty Ref.
Ref<Layer> read_sublayer(const Config& object);

}  // namespace cornu::detail
