#pragma once

#include <cornu/core/registry.h>
#include <cornu/trainer/callback.h>

namespace cornu::callbacks {

/// A registered callback, from its class name and a dict of its arguments under Keras's names:
/// `by_name("EarlyStopping", Config::dict({{"patience", 2}}))`. An unknown class or argument is an error.
inline Ref<Callback> by_name(std::string_view class_name, const Config& arguments = Config::dict()) {
  return read_config<Ref<Callback>>(Config::dict({{"class_name", class_name}, {"config", arguments}}));
}

}  // namespace cornu::callbacks
