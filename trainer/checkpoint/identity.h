#pragma once
// What makes two runs the same one, beyond the shapes of their variables.

#include <cornu/trainer/arguments.h>
#include <cornu/trainer/loop/feed.h>

namespace cornu::checkpoint {

/// The amount of data, and how it is cut into batches and epochs. A pass must have been started.
Config data_identity(const Feed& feed, const FitOptions& options);

/// The classes and settings of the layers, the optimizers, the losses and the metrics, and the losses' weights. Names
/// and seeds are left out, since they may be automatic, and so is all that a backup restores. Stored backups are
/// compared with this, so keys may be added, but none may change its meaning or the form of its value.
Config model_identity(const Trainer& model);

/// Whether they agree in every setting that both have.
bool is_same_model(const Config& saved, const Config& present);

/// Each throws an error that names the first difference.
void require_same_data(const Config& saved, const Config& present);
void require_same_model(const Config& saved, const Config& present);

}  // namespace cornu::checkpoint
