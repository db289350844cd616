#pragma once
// What `fit` changes in a model before fine-tuning. The head is the last layer that has weights.

#include <cornu/tools/cli/model.h>

namespace cornu::cli {

/// A copy of the compiled model with an untrained head, a fresh optimizer, and no memory of classes or targets.
Ref<Model> with_new_head(const Model& model, const Request& request);

/// Freezes the first layers, as `--freeze` says, and thaws the others.
void freeze_layers(Model& model, const Request& request);

}  // namespace cornu::cli
