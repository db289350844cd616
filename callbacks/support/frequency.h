#pragma once

#include <cornu/core/config.h>

namespace cornu::callbacks {

/// How often to act: "epoch", "batch", or a positive number of batches.
class Frequency {
 public:
  Frequency(const char* name) : Frequency(Config(name)) {}
  template <std::integral I>
  Frequency(I batches) : Frequency(Config(batches)) {}
  explicit Frequency(const Config& config);

  bool by_epoch() const { return batches_ == 0; }
  /// The batches from one time to the next, unless it is by epoch.
  int64_t batches() const { return batches_; }

 private:
  int64_t batches_ = 0;
};

}  // namespace cornu::callbacks

template <>
struct cornu::ConfigTraits<cornu::callbacks::Frequency> {
  static Config write(callbacks::Frequency value) { return value.by_epoch() ? Config("epoch") : value.batches(); }
  static callbacks::Frequency read(const Config& config) { return callbacks::Frequency(config); }
};
