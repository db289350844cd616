#pragma once

#include <cornu/trainer/loop/feed.h>
#include <cornu/trainer/trainer.h>

namespace cornu {

/// The epochs of `fit`, with their hooks, validation and backups. `validation` may be null.
History run_training(Trainer& model, Feed& feed, Feed* validation, const FitOptions& options);

}  // namespace cornu
