#pragma once
// A model's optimizer, loss and metrics, from its archive and from the flags.

#include <cornu/tools/cli/model.h>

namespace cornu::cli {

/// Opens the model, replaces those of its compile settings that flags name, and keeps the others. If the request needs
/// one that is missing or could not be restored, the error names the flags that would mend that.
Ref<Model> open_compiled_model(const Request& request);

}  // namespace cornu::cli
