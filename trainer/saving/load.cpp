#include <cornu/core/io/zip.h>
#include <cornu/core/log.h>
#include <cornu/trainer/saving/errors.h>
#include <cornu/trainer/saving/extras.h>
#include <cornu/trainer/saving/json.h>
#include <cornu/trainer/saving/layer_config.h>
#include <cornu/trainer/saving/limits.h>
#include <cornu/trainer/saving/members.h>
#include <cornu/trainer/saving/saving.h>
#include <cornu/trainer/saving/tf_keras_config.h>
#include <cornu/trainer/saving/training_state.h>
#include <cornu/trainer/saving/weight_paths.h>

#include <unordered_set>

namespace cornu {
namespace saving {
namespace {

io::InputFile in_memory(std::span<const std::byte> bytes) {
  return {Buffer(const_cast<std::byte*>(bytes.data()), bytes.size()), "the file in memory"};
}

Config read_json(const io::ZipReader& archive, std::string_view member) {
  const io::InputFile file = archive.open(member);
  return about_file(file.name(), [&] { return parse_json(file.head(limits::kJsonBytes + 1)); });
}

io::ZipReader open_archive(const io::InputFile& file) {
  if (file.head(4) == "\x89HDF") {
    fail(
        "it is an HDF5 file, not a .keras archive. Keras can convert an old .h5 model. A .weights.h5 file holds no "
        "model; a C++ program can read it into one with load_weights");
  }
  return io::ZipReader(file);
}

bool is_from_tf_keras(const io::ZipReader& archive) {
  const Config metadata = archive.contains(kMetadataMember) ? read_json(archive, kMetadataMember) : Config();
  const Config* version = metadata.is_dict() ? metadata.find("keras_version") : nullptr;
  return version != nullptr && version->is_string() && version->as_string().starts_with("2.");
}

/// Earlier versions keep some sublayers as private attributes, such as `_query_dense`.
std::string stored_prefix(const hdf5::Reader& file, const std::string& prefix) {
  if (prefix.size() < 2 || !paths_below(file, prefix).empty()) return prefix;
  std::string former = prefix;
  former.insert(former.rfind('/', former.size() - 2) + 1, "_");
  return paths_below(file, former).empty() ? prefix : former;
}

/// Refuses to make more weights than the file can fill, so that a config can't ask for memory on its word alone.
UninitializedWeights::Admit within_stored(const hdf5::Reader& file) {
  uint64_t stored = 0;
  for (const auto& entry : file.arrays()) stored += static_cast<uint64_t>(entry.second.spec.shape.numel());
  return [stored, left = stored + limits::kUnmatchedValues](const std::string& path, const TensorSpec& spec) mutable {
    const auto count = static_cast<uint64_t>(spec.shape.numel());
    if (count > left) {
      fail(R"("{}" of shape {} is missing or misshapen: the whole file holds only {} values)", path, spec.shape,
           stored);
    }
    left -= count;
  };
}

/// A model with its optimizer's place in the file.
struct PlacedTrainer {
  std::string prefix;
  Trainer* trainer;
};

/// What a file has for a model. Making one checks that all weights are there, and changes nothing.
class Matching {
 public:
  /// `layout` is null for a file of Keras 3.
  Matching(Layer& model, const hdf5::Reader& file, const TfKerasLayout* layout) : file_(&file) {
    for_each_placed(model, [&](const PlacedLayer& placed) {
      const Variables own = placed.layer->own_weights();
      const std::string& usual = layout != nullptr ? layout->prefix_of(placed) : placed.prefix;
      const std::string prefix = own.empty() ? usual : stored_prefix(file, usual);
      const auto found = about(placed.layer->describe(), [&] { return match_variables(file, prefix, own); });
      weights_.insert(weights_.end(), found.begin(), found.end());
      // The walk gives constant layers, but they are all parts of `model`.
      auto* trainer = dynamic_cast<Trainer*>(const_cast<Layer*>(placed.layer));
      if (trainer != nullptr) trainers_.push_back({prefix, trainer});
    });
  }

  const std::vector<PlacedTrainer>& trainers() const { return trainers_; }

  void read_weights(std::string_view file_name) const {
    warn_of_unused(file_name);
    for (const auto& [path, variable] : weights_) file_->read(path, variable);
  }

 private:
  void warn_of_unused(std::string_view file_name) const {
    std::unordered_set<std::string_view> used;
    for (const PlacedVariable& weight : weights_) used.insert(weight.path);
    for (const auto& [path, array] : file_->arrays()) {
      if (used.contains(path) || path.find(kOptimizerPrefix) != std::string::npos) continue;
      // Earlier versions save the sums of the metrics.
      if (("/" + path).find("/metrics/") != std::string::npos) continue;
      write_log(LogLevel::Warning,
                strformat(R"({}: the model has no place for "{}", so that is not loaded)", file_name, path));
      return;
    }
  }

  const hdf5::Reader* file_;
  std::vector<PlacedVariable> weights_;
  std::vector<PlacedTrainer> trainers_;
};

Ref<Layer> load_archive(const io::InputFile& file, const LoadOptions& options) {
  const io::ZipReader archive = open_archive(file);
  std::optional<Config> extras;
  if (archive.contains(kExtrasMember)) {
    extras = read_json(archive, kExtrasMember);
    about(kExtrasMember, [&] { check_extras_version(*extras); });
  }
  const bool from_tf_keras = is_from_tf_keras(archive);
  Config object = read_json(archive, kConfigMember);
  if (from_tf_keras) object = upgraded_from_tf_keras(object);
  const hdf5::Reader weights(archive.open(kWeightsMember));

  const LayerReader reader;
  Ref<Layer> model;
  {
    const UninitializedWeights uninitialized(within_stored(weights));
    model = reader.read(object);
    const Config* build_config = object.find("build_config");
    if (extras) {
      restore_builds(*model, *extras);
    } else if (build_config != nullptr && !model->built()) {
      build_from_config(*model, *build_config);
    }
  }
  const auto layout = from_tf_keras ? std::make_unique<TfKerasLayout>(*model, object) : nullptr;
  const Matching matching(*model, weights, layout.get());
  if (extras) about(kExtrasMember, [&] { restore_extras(*model, *extras); });
  matching.read_weights(file.name());
  for (const auto& [prefix, trainer] : matching.trainers()) {
    const Config* settings = reader.compile_config(trainer->as_layer());
    if (settings == nullptr || !options.compile) continue;
    restore_compile_config(*trainer, *settings, file.name());
    restore_optimizer_state(*trainer, weights, prefix, file.name(), layout.get());
  }
  return model;
}

Ref<Layer> layer_from(const io::InputFile& file, const LoadOptions& options) {
  return about_file(file.name(), [&] { return load_archive(file, options); });
}

Ref<Model> model_from(const io::InputFile& file, const LoadOptions& options) {
  const Ref<Layer> layer = layer_from(file, options);
  if (!layer.as<Model>()) {
    fail<FileError>("{}: it holds {}, which is no model. A C++ program can read it with load_layer", file.name(),
                    layer->describe());
  }
  return layer.as<Model>();
}

/// Only the model that the archive describes can tell in which order tf.keras saved the layers.
std::unique_ptr<TfKerasLayout> layout_in(const io::ZipReader& archive, const hdf5::Reader& weights, const Layer& model,
                                         std::string_view file_name) {
  const Config saved = read_json(archive, kConfigMember);
  try {
    const Config object = upgraded_from_tf_keras(saved);
    const LayerReader reader;
    const UninitializedWeights uninitialized(within_stored(weights));
    const Ref<Layer> twin = reader.read(object);
    const Config* build_config = object.find("build_config");
    if (build_config != nullptr && !twin->built()) build_from_config(*twin, *build_config);
    return std::make_unique<TfKerasLayout>(model, *twin, object);
  } catch (const ArgumentError& error) {
    write_log(LogLevel::Warning,
              strformat("{}: its own model can't be made, so the weights are taken in this model's order of layers. "
                        "In a model with branches, tf.keras may have saved them in another. The cause: {}",
                        file_name, error.what()));
    return std::make_unique<TfKerasLayout>(model, Config());
  }
}

void weights_from(Layer& model, const io::InputFile& file) {
  if (!model.built() && model.weights().empty()) {
    fail<StateError>("{} is not built yet, so it has no weights to load: call it, or use build_for", model.describe());
  }
  about_file(file.name(), [&] {
    const auto archive = io::is_zip(file) ? std::optional(open_archive(file)) : std::nullopt;
    const hdf5::Reader weights(archive ? archive->open(kWeightsMember) : file);
    const auto layout =
        archive && is_from_tf_keras(*archive) ? layout_in(*archive, weights, model, file.name()) : nullptr;
    const Matching matching(model, weights, layout.get());
    // A trial read stands in for a second copy of the weights: after it, nothing in the file can cause a failure.
    for (const auto& entry : weights.arrays()) weights.verify(entry.first);
    matching.read_weights(file.name());
    for (const auto& [prefix, trainer] : matching.trainers()) {
      restore_optimizer_state(*trainer, weights, prefix, file.name(), layout.get());
    }
  });
}

}  // namespace
}  // namespace saving

Ref<Model> load_model(const std::string& path, const LoadOptions& options) {
  return saving::model_from(io::InputFile(path), options);
}

Ref<Model> load_model(std::span<const std::byte> archive, const LoadOptions& options) {
  return saving::model_from(saving::in_memory(archive), options);
}

Ref<Layer> load_layer(const std::string& path, const LoadOptions& options) {
  return saving::layer_from(io::InputFile(path), options);
}

Ref<Layer> load_layer(std::span<const std::byte> archive, const LoadOptions& options) {
  return saving::layer_from(saving::in_memory(archive), options);
}

void load_weights(Layer& model, const std::string& path) { saving::weights_from(model, io::InputFile(path)); }

void load_weights(Layer& model, std::span<const std::byte> file) {
  saving::weights_from(model, saving::in_memory(file));
}

void Trainer::load_weights(const std::string& path) { cornu::load_weights(as_layer(), path); }

}  // namespace cornu
