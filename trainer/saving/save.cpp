#include <cornu/core/distribution/group.h>
#include <cornu/core/fork.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/io/zip.h>
#include <cornu/core/log.h>
#include <cornu/core/settings.h>
#include <cornu/trainer/saving/errors.h>
#include <cornu/trainer/saving/extras.h>
#include <cornu/trainer/saving/json.h>
#include <cornu/trainer/saving/layer_config.h>
#include <cornu/trainer/saving/members.h>
#include <cornu/trainer/saving/saving.h>
#include <cornu/trainer/saving/training_state.h>
#include <cornu/trainer/saving/weight_paths.h>

#include <array>
#include <ctime>

namespace cornu {
namespace saving {
namespace {

enum class OptimizerState : uint8_t { None, AsItIs, WithSlots };

std::vector<io::InputFile> weights_file(const Layer& model, OptimizerState optimizers) {
  std::vector<PlacedVariable> all;
  const auto append = [&](const std::vector<PlacedVariable>& more) { all.insert(all.end(), more.begin(), more.end()); };
  for_each_placed(model, [&](const PlacedLayer& placed) {
    append(place_variables(placed.prefix, placed.layer->own_weights()));
    const auto* trainer = dynamic_cast<const Trainer*>(placed.layer);
    if (trainer == nullptr || optimizers == OptimizerState::None) return;
    append(optimizer_state_to_save(*trainer, placed.prefix, optimizers == OptimizerState::WithSlots));
  });
  return hdf5::lay_out(all);
}

Config archive_metadata() {
  const Busy busy;  // The C library locks its time zone.
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  std::array<char, 32> date{};
  const size_t length = std::strftime(date.data(), date.size(), "%Y-%m-%d@%H:%M:%S", &local);
  // The version of Keras whose format this is.
  return Config::dict({{"keras_version", "3.15.1"},
                       {"date_saved", std::string_view(date.data(), length)},
                       {"cornu_version", version()}});
}

Config model_object(const Layer& model, bool with_compile) {
  Config object = LayerWriter(model, with_compile).write(model);
  if (model.built()) object.set("build_config", write_build_config(model));
  return object;
}

io::ZipWriter archive_of(const Layer& model, const SaveOptions& options) {
  io::ZipWriter archive;
  const auto add_json = [&](std::string_view member, const Config& content) {
    archive.add(std::string(member), about(member, [&] { return to_json(content); }));
  };
  add_json(kMetadataMember, archive_metadata());
  add_json(kConfigMember, model_object(model, options.compile));
  add_json(kExtrasMember, write_extras(model));
  archive.add(std::string(kWeightsMember),
              weights_file(model, options.compile ? OptimizerState::WithSlots : OptimizerState::None));
  if (!model.built() && model.weights().empty()) {
    write_log(LogLevel::Warning, model.describe() + " is not built yet, so it is saved without weights");
  }
  return archive;
}

std::vector<io::InputFile> weights_of(const Layer& model) {
  if (!model.built() && model.weights().empty()) {
    fail<StateError>("{} is not built yet, so it has no weights to save", model.describe());
  }
  return weights_file(model, OptimizerState::AsItIs);
}

void require_ending(const std::string& path, std::string_view ending) {
  if (!path.ends_with(ending))
    fail<FileError>(R"({}: the name must end in "{}", or Keras won't open it)", path, ending);
}

}  // namespace
}  // namespace saving

void save_model(const Layer& model, const std::string& path, const SaveOptions& options) {
  saving::require_ending(path, ".keras");
  if (distribution::is_follower()) return;
  saving::about(path, [&] { saving::archive_of(model, options).save(path); });
}

std::vector<std::byte> model_to_bytes(const Layer& model, const SaveOptions& options) {
  return saving::archive_of(model, options).to_bytes();
}

void save_weights(const Layer& model, const std::string& path) {
  saving::require_ending(path, ".weights.h5");
  if (distribution::is_follower()) return;
  const std::vector<io::InputFile> pieces = saving::about(path, [&] { return saving::weights_of(model); });
  io::AtomicFile file(path);
  for (const io::InputFile& piece : pieces) {
    const Buffer bytes = piece.map();
    file.write({bytes.data(), bytes.size()});
  }
  file.commit();
}

std::vector<std::byte> weights_to_bytes(const Layer& model) {
  const std::vector<io::InputFile> pieces = saving::weights_of(model);
  size_t size = 0;
  for (const io::InputFile& piece : pieces) size += piece.size();
  std::vector<std::byte> file(size);
  size_t position = 0;
  for (const io::InputFile& piece : pieces) {
    piece.read_at(0, std::span(file).subspan(position, piece.size()));
    position += piece.size();
  }
  return file;
}

void Trainer::save(const std::string& path) const { save_model(as_layer(), path); }
void Trainer::save_weights(const std::string& path) const { cornu::save_weights(as_layer(), path); }

Ref<Model> clone_model(const Model& model) {
  const Ref<Layer> clone = saving::LayerReader().read(saving::LayerWriter(model).write(model));
  saving::restore_builds(*clone, saving::write_extras(model));
  return clone.as<Model>();
}

}  // namespace cornu
