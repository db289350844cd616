// Archives that Keras wrote, against what Keras computed from them: see archives/write_archives.py.

#include <cornu/core/io/zip.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/operators.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/trainer/data/arrays.h>

#include "tests/trainer/saving/helpers.h"

namespace cornu::testing {
namespace {

class TwoStage : public Model {
 public:
  explicit TwoStage(const LayerOptions& options = {}) : Model(options) {}

 protected:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return head_(stem_(x)); }

 private:
  Ref<layers::Dense> stem_ = add_layer("stem", layers::Dense(4, {.activation = "tanh"}));
  Ref<layers::Dense> head_ = add_layer("head", layers::Dense(4));
};

/// The array "x", or the dict of the arrays "x_...".
TensorTree recorded(const std::string& archive, const std::string& prefix) {
  const TensorTree arrays = data::load_npz(sample(archive + ".npz"));
  if (const TensorTree* only = arrays.find(prefix)) return *only;
  std::vector<TensorTree::Entry> entries;
  for (const std::string& key : arrays.keys()) {
    if (key.starts_with(prefix + "_")) entries.emplace_back(key.substr(prefix.size() + 1), arrays[key]);
  }
  return TensorTree::dict(entries);
}

void expect_predictions(Model& model, const std::string& archive, const std::string& prefix) {
  const TensorTree actual = model.predict_on_batch(recorded(archive, "x"));
  const TensorTree expected = recorded(archive, prefix);
  ASSERT_TRUE(actual.same_structure(expected));
  for (size_t i = 0; i < expected.flatten().size(); ++i) {
    EXPECT_TRUE(all_close(actual.flatten()[i], expected.flatten()[i], 2e-5)) << prefix << " " << i;
  }
}

void expect_to_go_on_as_keras(Model& model, const std::string& archive) {
  expect_predictions(model, archive, "y");
  const TensorTree zeros = recorded(archive, "y").map([](const Tensor& y) { return ops::zeros(y.shape()); });
  model.train_on_batch(recorded(archive, "x"), zeros);
  expect_predictions(model, archive, "trained");
}

class KerasArchive : public ::testing::TestWithParam<std::string> {
 protected:
  static void SetUpTestSuite() {
    register_class<TwoStage>("tests>TwoStage");
    register_lambda("square", [](const Tensor& x) { return x * x; });
  }
};

TEST_P(KerasArchive, PredictsAndTrainsOnAsKerasDid) {
  const CapturedLog log;
  expect_to_go_on_as_keras(*load_model(sample(GetParam() + ".keras")), GetParam());
  EXPECT_EQ(log.warnings, std::vector<std::string>());
}

TEST_P(KerasArchive, SurvivesBeingSavedAgain) {
  const Ref<Model> first = load_model(sample(GetParam() + ".keras"));
  const Ref<Model> second = load_model(model_to_bytes(*first));
  EXPECT_EQ(to_string(second->get_config()), to_string(first->get_config()));
  expect_to_go_on_as_keras(*second, GetParam());
}

TEST_P(KerasArchive, GivesItsWeightsToAClone) {
  const Ref<Model> clone = clone_model(*load_model(sample(GetParam() + ".keras")));
  load_weights(*clone, sample(GetParam() + ".keras"));
  expect_predictions(*clone, GetParam(), "y");
}

INSTANTIATE_TEST_SUITE_P(All, KerasArchive,
                         ::testing::Values("stack", "graph", "attention_by_name", "masked_lstm", "with_lambda",
                                           "subclassed", "both_ways"),
                         [](const auto& test) { return test.param; });

TEST(TfKerasArchive, PredictsAndTrainsOnAsTensorFlowDidAndIsSavedInTheNewForm) {
  const CapturedLog log;
  for (const std::string name : {"tf_keras_stack", "tf_keras_graph"}) {
    SCOPED_TRACE(name);
    const Ref<Model> model = load_model(sample(name + ".keras"));
    const Ref<Model> again = load_model(model_to_bytes(*model));
    expect_to_go_on_as_keras(*model, name);
    expect_to_go_on_as_keras(*again, name);
  }
  EXPECT_EQ(log.warnings, std::vector<std::string>());
}

TEST(TfKerasArchive, GivesItsWeightsAndSlotsToTheRightLayersOfAnotherModel) {
  const CapturedLog log;
  for (const std::string name : {"tf_keras_stack", "tf_keras_graph"}) {
    SCOPED_TRACE(name);
    const Ref<Model> model = load_model(model_to_bytes(*load_model(sample(name + ".keras"))));
    expect_to_go_on_as_keras(*model, name);
    model->load_weights(sample(name + ".keras"));
    expect_to_go_on_as_keras(*model, name);
  }
  EXPECT_EQ(log.warnings, std::vector<std::string>());
}

TEST(TfKerasArchive, WarnsThatWeightsAreTakenInOrderIfItsModelCannotBeMade) {
  const TemporaryFolder folder;
  Members members(sample("tf_keras_stack.keras"));
  members.replace("config.json", R"("class_name": "Dense")", R"("class_name": "Unheard")");
  members.save(folder.file("a.keras"));
  const Ref<Model> model = clone_model(*load_model(sample("tf_keras_stack.keras")));
  const CapturedLog log;
  model->load_weights(folder.file("a.keras"));
  expect_predictions(*model, "tf_keras_stack", "y");
  ASSERT_FALSE(log.warnings.empty());
  EXPECT_NE(log.warnings[0].find("Unheard"), std::string::npos) << log.warnings[0];
}

TEST(TfKerasArchive, RefusesWhatWouldComputeSomethingElse) {
  const TemporaryFolder folder;
  for (const auto& [from, to, named] : {std::tuple{R"("sigmoid")", R"("hard_sigmoid")", "hard_sigmoid"},
                                        {R"("time_major": false)", R"("time_major": true)", "time_major"},
                                        {R"("function": "concat")", R"("function": "unique")", "tf.unique"}}) {
    Members members(sample("tf_keras_graph.keras"));
    members.replace("config.json", from, to);
    members.save(folder.file("a.keras"));
    EXPECT_TRUE(throws_with([&] { load_model(folder.file("a.keras")); }, {"a.keras", named}));
  }
}

TEST(KerasWeightsFile, RestoresTheOptimizerToo) {
  const Ref<Model> model = clone_model(*load_model(sample("stack.keras")));
  model->compile({.optimizer = "adam", .loss = "mse"});
  model->load_weights(sample("stack.weights.h5"));
  expect_to_go_on_as_keras(*model, "stack");
}

TEST(KerasArchiveForms, MayBeDeflatedAndLackMetadata) {
  Members members(sample("stack.keras"));
  members.erase("metadata.json");
  io::ZipWriter archive;
  for (const auto& [member, content] : members) archive.add(member, content, io::Compression::Deflated);
  expect_to_go_on_as_keras(*load_model(archive.to_bytes()), "stack");
}

TEST(KerasArchiveForms, MayListALoneInputAndOutput) {
  const TemporaryFolder folder;
  Members members(sample("masked_lstm.keras"));
  members.replace("config.json", R"("input_layers": [)", R"("input_layers": [[)");
  members.replace("config.json", R"(], "output_layers": ["lstm", 0, 0])", R"(]], "output_layers": [["lstm", 0, 0]])");
  members.save(folder.file("old.keras"));
  expect_to_go_on_as_keras(*load_model(folder.file("old.keras")), "masked_lstm");
}

}  // namespace
}  // namespace cornu::testing
