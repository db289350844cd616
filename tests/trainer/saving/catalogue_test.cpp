// Keras's classes in files: the list of them, the refusal of those that Cornu lacks, and the state of its optimizers.

#include <cornu/core/catalogue.h>
#include <cornu/trainer/saving/json.h>

#include "tests/trainer/recorded.h"
#include "tests/trainer/saving/helpers.h"

namespace cornu::testing {
namespace {

TEST(Catalogue, IsThePageInTheManual) {
  EXPECT_EQ(content_of("../docs/catalogue.md"), catalogue_text()) << "Run: build/cornu classes > docs/catalogue.md";
}

TEST(Catalogue, NamesTheKerasClassThatIsRefused) {
  const TemporaryFolder folder;
  const std::string path = folder.file("a.keras");
  for (const std::string name : {"TextVectorization", "MelSpectrogram", "MixUp", "TorchModuleWrapper"}) {
    small_model()->save(path);
    Members members(path);
    members.replace("config.json", R"("Dense")", '"' + name + '"');
    members.save(path);
    EXPECT_TRUE(throws_with([&] { load_model(path); }, {path, "Keras's layer \"" + name + "\" is not supported"}));
  }
}

TEST(Catalogue, EveryOptimizerGoesOnFromAnArchiveWithTheSameBits) {
  const ScopedSetting setting({.mode = Mode::Eager});
  for (const Config& row : keras_records("optimizers").items()) {
    for (const int steps_before : {0, 3}) {
      SCOPED_TRACE(row["python"].as_string() + " after " + std::to_string(steps_before));
      const Ref<Model> model = small_model();
      model->compile({.optimizer = read_config<Ref<Optimizer>>(row["saved"]), .loss = "mse"});
      for (int i = 0; i < steps_before; ++i) model->train_on_batch(small_x(), small_y());
      const Ref<Model> loaded = load_model(model_to_bytes(*model));
      const Ref<Model> refilled = load_model(model_to_bytes(*model));
      refilled->train_on_batch(small_x(), small_y());
      load_weights(*refilled, weights_to_bytes(*model));
      for (const Ref<Model>& each : {model, loaded, refilled}) each->train_on_batch(small_x(), small_y());
      for (const Ref<Model>& other : {loaded, refilled}) {
        EXPECT_TRUE(same_values(other->weights(), values_of(model->weights())));
        EXPECT_TRUE(same_values(other->optimizer()->variables(), values_of(model->optimizer()->variables())));
      }
    }
  }
}

TEST(Catalogue, AFunctionOrALossServesAsAMetric) {
  const Ref<Model> model = small_model();
  model->compile_from_config(saving::parse_json(R"({"loss": "huber", "metrics": [
      {"module": "builtins", "class_name": "function", "config": "huber", "registered_name": "function"},
      {"module": "keras.losses", "class_name": "Huber", "config": {"name": "as_object"}}]})"));
  const Logs logs = load_model(model_to_bytes(*model))->test_on_batch(small_x(), small_y());
  EXPECT_NEAR(logs["huber"], logs["loss"], 1e-6);
  EXPECT_NEAR(logs["as_object"], logs["loss"], 1e-6);
}

}  // namespace
}  // namespace cornu::testing
