#include <cornu/core/lasting.h>
#include <cornu/layers/sublayer_config.h>

namespace cornu::detail {

SublayerHooks& sublayer_hooks() { return lasting_for_thread<SublayerHooks>(); }

Config write_sublayer(const Ref<Layer>& layer) {
  return sublayer_hooks().write ? sublayer_hooks().write(*layer) : write_config(layer);
}

Ref<Layer> read_sublayer(const Config& object) {
  return sublayer_hooks().read && object.is_dict() ? sublayer_hooks().read(object) : read_config<Ref<Layer>>(object);
}

}  // namespace cornu::detail
