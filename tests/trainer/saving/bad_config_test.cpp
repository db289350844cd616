// Archives whose zip or JSON is damaged, unsupported or hostile.

#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/core/ops/operators.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/rnn/lstm.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/saving/json.h>

#include "tests/trainer/saving/helpers.h"

#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <filesystem>

namespace cornu::testing {
namespace {

class BadArchive : public ::testing::Test {
 protected:
  ::testing::AssertionResult is_refused(const std::string& cause) const {
    return throws_with([&] { load_model(path); }, {path, cause});
  }
  /// Saves the model, with one piece of a member replaced.
  void save_changed(const Model& model, const std::string& member, const std::string& from,
                    const std::string& to) const {
    model.save(path);
    Members members(path);
    members.replace(member, from, to);
    members.save(path);
  }

  TemporaryFolder folder;
  std::string path = folder.file("bad.keras");
};

struct Change {
  std::string from;
  std::string to;
  std::string cause;
  std::string member = "config.json";
};

TEST_F(BadArchive, WithAChangedConfig) {
  const Tensor x = Input({4}, {.name = "x"});
  const Tensor hidden = layers::Dense(3, {.name = "first"})(x);
  const Functional model(x, layers::Dense(2, {.name = "second"})(hidden * 2));
  const std::string dense = R"("class_name": "Dense", "config": {)";
  const std::vector<Change> changes{
      {R"("Dense")", R"("Hopfield")", R"(unknown layer "Hopfield")"},
      {R"("module": "keras.layers", "class_name": "Dense")", R"("module": "os", "class_name": "Dense")", R"("os")"},
      {R"("Multiply")", R"("Teleport")", R"(unknown op "Teleport")"},
      {dense, R"("class_name": "Lambda", "config": {"name": "code", "function": {"class_name": "__lambda__"}}, "x": {)",
       "register_lambda"},
      {dense, dense + R"("sparsity": 0.5, )", "sparsity"},
      {dense, dense + R"("quantization_config": {"mode": "int8"}, )", "quantization_config"},
      {R"("name": "first", "trainable": true, "dtype": )", R"("name": "first", "dtype": "int8_from_float32", "x": )",
       "int8_from_float32"},
      {R"("units": 3)", R"("units": "3")", "units"},
      {R"("units": 3)", R"("units": -3)", "units must be positive"},
      {R"("units": 3)", R"("units": 5)", R"("layers/dense/vars/0" in the file is float32(4, 3))"},
      {R"("units": 3)", R"("units": 4000000000000)", "the whole file holds only 23 values"},
      {R"("units": 3)", R"("units": 4000000000000000000)", "4000000000000000000"},
      {R"("use_bias": true)", R"("use_bias": false)", "it has 1 variables, but the file has 2"},
      {R"("kwargs": {})", R"("kwargs": {"boost": 2})", "boost"},
      {R"("kwargs": {})", R"("kwargs": {"inputs": 2})", R"("inputs" twice)"},
      {R"("args": [)", R"("args": [1, )", "takes 1 positional arguments, got 2"},
      {R"("keras_history": ["x", 0, 0])", R"("keras_history": ["second", 0, 0])", "cycle"},
      {R"("keras_history": ["x", 0, 0])", R"("keras_history": ["y", 0, 0])", "a layer that the model lacks"},
      {R"("keras_history": ["x", 0, 0])", R"("keras_history": ["x", 1, 0])", "a call that the model lacks"},
      {R"("keras_history": ["x", 0, 0])", R"("keras_history": ["x", 0, 1])", "a call with 1 outputs"},
      {R"("keras_history": ["x", 0, 0])", R"("keras_history": ["x", -1, 0])", "out of range"},
      {R"("keras_history": ["x", 0, 0])", R"("keras_history": ["x"])", "expected [layer, call, output]"},
      {R"("__keras_tensor__")", R"("__tensor__")", "takes no tensor of the model"},
      {R"("name": "second", "inbound)", R"("name": "first", "inbound)", R"(named "first")"},
      {R"("units": 3)", R"("units": 3, "units": 3)", R"("units" occurs twice)"},
      {R"("units": 3)", R"("units": 3,)", "not valid JSON"},
      {R"("units": 3)", R"("units": )" + std::string(100000, '['), "deeper than the limit of 200"},
      {R"("version": 1)", R"("version": 2)", "version 2, but this Cornu reads version 1", "cornu.json"},
      {R"("layers": {})", R"("layers": {"layers/gone/": {}})", R"(no layer at "layers/gone/")", "cornu.json"},
      {R"("layers": {})", R"("layers": {"": {"seed_states": [[1, 2]]}})", "0 seed generators", "cornu.json"},
      {R"("layers": {})", R"("layers": {"": {"frozen_weights": [9]}})", "no weight 9", "cornu.json"},
      {R"("next_pass": 0)", R"("next_pass": -4)", "pass -4", "cornu.json"},
  };
  for (const Change& change : changes) {
    save_changed(model, change.member, change.from, change.to);
    EXPECT_TRUE(is_refused(change.cause)) << change.to.substr(0, 80);
    EXPECT_THROW(load_model(path), FileError);
  }
}

TEST_F(BadArchive, WithARecurrentLayerOfHugeSizes) {
  const Sequential stateful{Input({3, 2}, {.batch_size = 7}), layers::LSTM(2, {.stateful = true})};
  save_changed(stateful, "config.json", "[7, 3, 2]", "[7000000000, 3, 2]");
  EXPECT_TRUE(is_refused("states of at most"));
  const Sequential unrolled{Input({3, 2}), layers::LSTM(2, {.unroll = true})};
  save_changed(unrolled, "config.json", "[null, 3, 2]", "[null, 3000000000, 2]");
  EXPECT_TRUE(is_refused("unroll at most"));
}

TEST_F(BadArchive, WithAMemberMissing) {
  for (const std::string member : {"config.json", "model.weights.h5"}) {
    small_model()->save(path);
    Members members(path);
    members.erase(member);
    members.save(path);
    EXPECT_TRUE(is_refused("no member \"" + member));
  }
}

TEST_F(BadArchive, ThatIsNone) {
  EXPECT_TRUE(is_refused("cannot open"));
  const std::vector<std::pair<std::string, std::string>> files{
      {"", "empty"}, {"x,y\n1,2\n", "not a zip archive"}, {content_of(sample("stack.weights.h5")), "load_weights"}};
  for (const auto& [content, cause] : files) {
    io::write_file(path, content);
    EXPECT_TRUE(is_refused(cause));
  }
}

TEST_F(BadArchive, CutOffOrChangedOnDisk) {
  small_model()->save(path);
  std::string whole = content_of(path);
  for (size_t size = 4; size < whole.size(); size += 997) {
    io::write_file(path, whole.substr(0, size));
    EXPECT_TRUE(is_refused("cut off")) << size;
  }
  whole[whole.find("HDF") + 2000] ^= 1;
  io::write_file(path, whole);
  EXPECT_TRUE(is_refused("CRC"));
}

TEST_F(BadArchive, WithANameThatEscapes) {
  small_model()->save(path);
  Members members(path);
  members["assets/xx/x"] = "x";
  members.save(path);
  std::string bytes = content_of(path);
  for (size_t at = 0; (at = bytes.find("/xx/", at)) != std::string::npos;) bytes.replace(at, 4, "/../");
  io::write_file(path, bytes);
  EXPECT_TRUE(is_refused("assets/../x"));
}

TEST_F(BadArchive, WhoseSharingAsksForEndlessWork) {
  // Each level runs the one below a thousand times.
  small_model()->save(path);
  std::string object = R"({"class_name": "Flatten", "config": {"name": "l0"}, "shared_object_id": 0})";
  for (int level = 1; level <= 5; ++level) {
    const std::string below = std::to_string(level - 1);
    const std::string again = strformat(R"(, {{"config": {{"name": "l{0}"}}, "shared_object_id": {0}}})", below);
    for (int i = 0; i < 1000; ++i) object += again;
    object.insert(0, R"({"class_name": "Sequential", "shared_object_id": )" + std::to_string(level) +
                         R"(, "config": {"name": "l)" + std::to_string(level) + R"(", "layers": [)");
    object += "]}}";
  }
  Members members(path);
  members["config.json"] = object;
  members.save(path);
  EXPECT_TRUE(is_refused("than the limit of 1000000"));
}

TEST_F(BadArchive, AnUnknownOptimizerStopsOnlyTrainingAndIsSavedAgain) {
  const Ref<Model> model = trained_small_model();
  save_changed(*model, "config.json", R"("Adam")", R"("Odam")");
  const Ref<Model> loaded = load_model(path);
  EXPECT_EQ(loaded->test_on_batch(small_x(), small_y()), model->test_on_batch(small_x(), small_y()));
  EXPECT_TRUE(throws_with([&] { loaded->fit(small_x(), small_y()); }, {path, "Odam"}));

  save_changed(*loaded, "config.json", R"("Odam")", R"("Adam")");
  EXPECT_TRUE(same_values(load_model(path)->optimizer()->variables(), values_of(model->optimizer()->variables())));
}

TEST_F(BadArchive, AnUnknownMetricLeavesPredictAndIsSavedAgain) {
  const Ref<Model> model = trained_small_model();
  save_changed(*model, "config.json", R"("mae")", R"("mystery")");
  const Ref<Model> loaded = load_model(path);
  EXPECT_TRUE(same_bits(loaded->predict_on_batch(small_x()), model->predict_on_batch(small_x())));
  EXPECT_TRUE(throws_with([&] { loaded->evaluate(small_x(), small_y()); }, {path, "mystery"}));

  save_changed(*loaded, "config.json", R"("mystery")", R"("mae")");
  EXPECT_TRUE(same_values(load_model(path)->optimizer()->variables(), values_of(model->optimizer()->variables())));
  EXPECT_NE(restore_failure(*loaded), "");
  loaded->compile({.loss = "mse"});
  EXPECT_EQ(restore_failure(*loaded), "");
  EXPECT_NO_THROW(loaded->train_on_batch(small_x(), small_y()));
}

TEST_F(BadArchive, OptimizerStateThatDoesNotFitStopsOnlyTraining) {
  const Ref<Model> model = trained_small_model();
  const std::string thawed = R"("name": "first", "trainable": true)";
  const std::string frozen = R"("name": "first", "trainable": false)";
  save_changed(*model, "config.json", thawed, frozen);
  const Ref<Model> loaded = load_model(path);
  EXPECT_EQ(loaded->test_on_batch(small_x(), small_y()), model->test_on_batch(small_x(), small_y()));
  loaded->compile(loaded->compile_options());
  EXPECT_TRUE(throws_with([&] { loaded->fit(small_x(), small_y()); }, {path, "doesn't fit"}));

  save_changed(*loaded, "config.json", frozen, thawed);
  EXPECT_TRUE(same_values(load_model(path)->optimizer()->variables(), values_of(model->optimizer()->variables())));
  loaded->compile({.optimizer = "adam", .loss = "mse"});
  EXPECT_NO_THROW(loaded->train_on_batch(small_x(), small_y()));
}

TEST(FailedSave, NamesAWrongEndingOrAMissingFolder) {
  const TemporaryFolder folder;
  const Ref<Model> model = small_model();
  EXPECT_TRUE(throws_with([&] { model->save(folder.file("a.h5")); }, {"a.h5", ".keras"}));
  EXPECT_TRUE(throws_with([&] { model->save_weights(folder.file("a.h5")); }, {"a.h5", ".weights.h5"}));
  EXPECT_TRUE(throws_with([&] { model->save(folder.file("none/a.keras")); }, {"none/a.keras"}));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(FailedSave, ForWantOfRoomLeavesTheOldFiles) {
  const TemporaryFolder folder;
  const std::string archive = folder.file("a.keras");
  const std::string weights = folder.file("a.weights.h5");
  io::write_file(archive, "old");
  io::write_file(weights, "old");
  const Ref<Model> model = small_model();

  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{3000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const auto archive_refused = throws_with([&] { model->save(archive); }, {archive, "cannot write"});
  const auto weights_refused = throws_with([&] { model->save_weights(weights); }, {weights, "cannot write"});
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(archive_refused);
  EXPECT_TRUE(weights_refused);
  EXPECT_EQ(content_of(archive) + content_of(weights), "oldold");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 2);
}

TEST(Json, ReadsAndWritesAsPythonDoes) {
  const std::string text =
      R"({"a": [null, NaN, -Infinity, null, Infinity, 1.0, 1, -2.5e-07], "NaN \" null": "\u00e9\\"})";
  const Config config = saving::parse_json(text);
  EXPECT_EQ(config["a"], Config::list({{}, NAN, -INFINITY, {}, INFINITY, 1.0, 1, -2.5e-7}));
  EXPECT_EQ(config["NaN \" null"], Config("\u00e9\\"));
  EXPECT_EQ(saving::to_json(config), text);
  for (const std::string& bad : {std::string("[NaNa]"), std::string("[1] 2"), std::string("1\0 2", 4), std::string()}) {
    EXPECT_TRUE(throws_with([&] { saving::parse_json(bad); }, {"not valid JSON"})) << bad;
  }
}

TEST(Json, RefusesATextOverTheLimit) {
  EXPECT_TRUE(throws_with([] { saving::parse_json(std::string((size_t{128} << 20) + 1, ' ')); }, {"limit of 128 MiB"}));
}

TEST(Json, WritesNothingTooDeepToRead) {
  Config deep;
  for (int i = 0; i < 200; ++i) deep = Config::list({deep});
  EXPECT_EQ(saving::parse_json(saving::to_json(deep)), deep);
  EXPECT_TRUE(throws_with([&] { saving::to_json(Config::list({deep})); }, {"limit of 200"}));
}

}  // namespace
}  // namespace cornu::testing
