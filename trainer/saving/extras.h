#pragma once
// The member of an archive that holds what Keras has no place for. docs/saving.md describes it.

#include <cornu/layers/layer.h>

namespace cornu::saving {

/// The member's content for a model.
Config write_extras(const Layer& model);

/// Refuses a version that this library does not know.
void check_extras_version(const Config& extras);
/// Builds each layer that is not built yet for the inputs that it was built for.
void restore_builds(Layer& model, const Config& extras);
/// Restores all the rest, to a model that is built.
void restore_extras(Layer& model, const Config& extras);

}  // namespace cornu::saving
