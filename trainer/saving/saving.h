#pragma once
// Models in Keras's files. Every save is atomic, and a load that fails changes nothing. A file that can't be read or
// written, or that is refused, is a FileError that starts with its name.

#include <cornu/trainer/models/model.h>

#include <span>

namespace cornu {

struct SaveOptions {
  /// Whether to write the compile settings and the optimizer's state.
  bool compile = true;
};

struct LoadOptions {
  /// Whether to restore the compile settings and the optimizer's state.
  bool compile = true;
};

/// Writes a `.keras` archive: the config, the weights and, for a Trainer, its compile settings, its optimizer's state
/// and its `metadata`. The path must end in ".keras", as Keras demands.
void save_model(const Layer& model, const std::string& path, const SaveOptions& options = {});
/// The same archive in memory.
std::vector<std::byte> model_to_bytes(const Layer& model, const SaveOptions& options = {});

/// Reads a `.keras` archive. `.as<T>()` gives the model's own type. Compile settings or optimizer state that can't be
/// restored are no error until they are needed, so `predict` works.
Ref<Model> load_model(const std::string& path, const LoadOptions& options = {});
Ref<Model> load_model(std::span<const std::byte> archive, const LoadOptions& options = {});
/// The same for what is no Model: a bare layer, or one that mixes in Trainer.
Ref<Layer> load_layer(const std::string& path, const LoadOptions& options = {});
Ref<Layer> load_layer(std::span<const std::byte> archive, const LoadOptions& options = {});

/// Why the compile settings or the optimizer state of a loaded model could not be restored; empty if they were.
std::string restore_failure(const Trainer& model);

/// Writes the weights of a built model, and its optimizer's state. The path must end in ".weights.h5".
void save_weights(const Layer& model, const std::string& path);
/// The same file in memory.
std::vector<std::byte> weights_to_bytes(const Layer& model);

/// Gives a built model the weights of a `.weights.h5` file or a `.keras` archive, and its optimizer the saved state.
void load_weights(Layer& model, const std::string& path);
void load_weights(Layer& model, std::span<const std::byte> file);

/// A model of the same config, with new layers and newly initialized weights. It is not compiled.
Ref<Model> clone_model(const Model& model);

}  // namespace cornu
