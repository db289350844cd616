#pragma once
// Saving and restoring a model's compile settings and its optimizer's state. What can't be restored is kept with the
// model: it stops what needs it, and is saved again as it was.

#include <cornu/trainer/saving/tf_keras_layout.h>
#include <cornu/trainer/saving/weight_matching.h>

namespace cornu::saving {

/// Below a model's own group.
inline constexpr std::string_view kOptimizerPrefix = "optimizer/";

/// Keras's `compile_config`; an empty dict if there is none.
Config compile_config_to_save(const Trainer& model);

/// The optimizer's variables, for a model whose group is at `prefix`. Keras drops the state of an archive that lacks
/// slots, so `with_slots` adds those of an optimizer that has not made its own yet.
std::vector<PlacedVariable> optimizer_state_to_save(const Trainer& model, const std::string& prefix, bool with_slots);

/// Compiles the model as far as it can be. `file_name` is for the message about the rest.
void restore_compile_config(Trainer& model, const Config& config, std::string_view file_name);

/// Gives the model's optimizer the state in the file, if there is any. `layout` is null for a file of Keras 3.
void restore_optimizer_state(Trainer& model, const hdf5::Reader& file, const std::string& prefix,
                             std::string_view file_name, const TfKerasLayout* layout);

}  // namespace cornu::saving
