#pragma once
// A folder of pictures as samples.

#include <cornu/tools/cli/samples.h>

namespace cornu::cli {

/// The pictures at the size and with the channels of the model's input. Classes are numbered as the model remembers
/// them, or else as the subfolders of `--images` are sorted.
Samples open_pictures(const std::string& folder, const Request& request, const Model& model, Targets targets);

/// Has the model remember the classes that it is about to learn, so that checkpoints hold them too.
void settle_classes(Model& model, const Request& request);

}  // namespace cornu::cli
