#pragma once
// The model of a request: loaded and described.

#include <cornu/tools/cli/commands.h>
#include <cornu/trainer/models/model.h>

namespace cornu::cli {

/// Applies the seed, the backend, the threads and the mode to the process, and loads the model.
Ref<Model> open_model(const Request& request);

/// A model's inputs or its outputs.
struct Ports {
  std::string_view kind;           ///< "input" or "output".
  SpecTree specs;                  ///< None if the model doesn't declare them.
  std::vector<std::string> names;  ///< The key of each leaf in an `.npz` file. There is at least one.
};

Ports inputs_of(const Model& model);
Ports outputs_of(const Model& model);

/// Whether any output has a loss. The model must be compiled.
bool has_loss(const Model& model);
/// Whether the loss of that output takes class numbers as targets. The model must be compiled.
bool takes_class_numbers(const Model& model, size_t output);

/// The score above which a single output means the second of two classes, if the loss is a binary cross-entropy.
std::optional<double> binary_threshold(const Model& model);

/// The columns and labels that the model remembers, unless the request says to forget them.
std::optional<data::CsvSchema> remembered_schema(const Model& model, const Request& request);
/// Stores a schema, or removes the one there is.
void remember_schema(Model& model, const std::optional<data::CsvSchema>& schema);

/// The subfolder of each class that the model has learned from pictures; none if it has not.
std::vector<std::string> remembered_classes(const Model& model, const Request& request);
/// Stores them, or with none removes them.
void remember_classes(Model& model, const std::vector<std::string>& classes);

}  // namespace cornu::cli
