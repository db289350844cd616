#pragma once

#include <cornu/core/config.h>

namespace cornu::saving {

/// The config of a Functional model of tf.keras 2, with its calls, outputs and TensorFlow ops in the form of Keras 3.
Config with_upgraded_graph(Config config);

}  // namespace cornu::saving
