#pragma once

#include <cornu/core/config.h>

namespace cornu::saving {

/// The `config.json` of tf.keras 2 as Keras 3 would have written it. What can't be expressed so is an error.
Config upgraded_from_tf_keras(const Config& object);

}  // namespace cornu::saving
