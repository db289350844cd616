#pragma once
// Layers as the entries of a model's config.

#include <cornu/trainer/trainer.h>

#include <unordered_map>

namespace cornu::saving {

/// Writes the layers of one outermost model, so that a layer which occurs twice is marked as one object.
/// The first one made on a thread does the work, and those made while it lives share its state.
class LayerWriter {
 public:
  /// `with_compile` adds the compile settings of each model.
  explicit LayerWriter(const Layer& outermost, bool with_compile = false);
  ~LayerWriter();
  LayerWriter(const LayerWriter&) = delete;
  LayerWriter& operator=(const LayerWriter&) = delete;

  /// Keras's `{module, class_name, config, registered_name}` and what goes beside those.
  Config write(const Layer& layer) const;

 private:
  bool with_compile_;
  std::unordered_map<const Layer*, int64_t> shared_ids_;
};

/// The inverse, and shared in the same way.
class LayerReader {
 public:
  LayerReader();
  ~LayerReader();
  LayerReader(const LayerReader&) = delete;
  LayerReader& operator=(const LayerReader&) = delete;

  /// A new layer, or the one that was read before under the same `shared_object_id`. It is not compiled.
  Ref<Layer> read(const Config& object) const;
  /// The `compile_config` that was beside a layer, or null.
  const Config* compile_config(const Layer& layer) const;

  /// Adds `times` calls of a layer, or of an op if that is null, to a model's `total`, which has a limit.
  void count_calls(const Layer* layer, uint64_t times, uint64_t& total) const;
  /// Notes the total of a model, for the models that call it.
  void note_calls(const Ref<Layer>& model, uint64_t total) const;

 private:
  /// It keeps its layer alive, so that the address is not used again.
  struct Notes {
    Ref<Layer> layer;
    Config compile_config;
    uint64_t calls = 0;
  };

  Notes& notes_of(const Ref<Layer>& layer) const;
  uint64_t calls_of(const Layer& layer) const;

  LayerReader* first_;
  std::unordered_map<int64_t, Ref<Layer>> shared_;
  std::unordered_map<const Layer*, Notes> notes_;
};

/// The options in a model's config, whose other keys must be among `structure`.
LayerOptions read_model_options(const Config& config, std::initializer_list<std::string_view> structure);
/// Freezes a model that was just read, and leaves each layer below it as its own config had it.
void freeze_alone(Layer& model);

/// Keras's `build_config`, or null for a layer that is not built.
Config write_build_config(const Layer& layer);
/// Builds a layer for the shapes of such a config, taken to be of the layer's dtype.
void build_from_config(Layer& layer, const Config& config);

}  // namespace cornu::saving
