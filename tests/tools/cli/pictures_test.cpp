#include <cornu/core/ops/ops.h>
#include <cornu/layers/activation/activation.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/preprocessing/rescaling.h>
#include <cornu/layers/reshaping/flatten.h>
#include <cornu/trainer/data/images.h>
#include <cornu/trainer/models/functional.h>

#include "tests/tools/cli/command.h"

#include <filesystem>

namespace cornu::testing {
namespace {

/// With the folders "train" and "test" of pictures in one colour each, and with base.keras, which has four outputs.
class PictureCommand : public Command {
 protected:
  PictureCommand() {
    for (int i = 0; i < 6; ++i) {
      paint("train/blue", i, {0, 0, 255 - i});
      paint("train/green", i, {0, 255 - i, 0});
      paint("train/red", i, {255 - i, 0, 0});
    }
    paint("test/green", 0, {0, 240, 0});
    paint("test/red", 0, {240, 0, 0});
    set_random_seed(1);
    Sequential model{Input({2, 2, 3}), layers::Rescaling(1.0 / 255), layers::Flatten(),
                     layers::Dense(8, {.name = "body"}), layers::Dense(4, {.activation = "softmax", .name = "head"})};
    save_compiled(model, "base.keras", "sparse_categorical_crossentropy");
  }

  void paint(const std::string& folder, int number, const std::vector<int32_t>& colour) const {
    std::filesystem::create_directories(file(folder));
    data::save_img(file(folder + "/" + std::to_string(number) + ".png"),
                   ops::broadcast_to(Tensor(colour, {3}), {3 + number, 5, 3}), {.scale = false});
  }
  void save_compiled(Model& model, const std::string& name, const std::string& loss) const {
    model.compile({.optimizer = optimizers::SGD(0.5), .loss = loss, .metrics = {"accuracy"}});
    save_model(model, file(name));
  }
  bool body_is_unchanged(const std::string& name, const std::string& base = "base.keras") const {
    const auto kernel = [&](const std::string& of) {
      return load_model(file(of))->get_layer("body")->get_weights()[0];
    };
    return same_bits(kernel(name), kernel(base));
  }
};

TEST_F(PictureCommand, FineTunesAndThenKnowsTheClassesByName) {
  const nlohmann::json fit = report(
      "fit base.keras --images train --val-images test --new-head --freeze --seed 1 "
      "--epochs 20 --output tuned.keras");
  EXPECT_EQ(fit["history"]["val_accuracy"].back(), 1);
  EXPECT_TRUE(body_is_unchanged("tuned.keras"));
  EXPECT_EQ(load_model(file("tuned.keras"))->get_layer("head").as<layers::Dense>()->units(), 3);
  EXPECT_THAT(run("summary tuned.keras").out, HasSubstr("Classes: blue, green, red\n"));
  EXPECT_THAT(run("explain tuned.keras --images test").out, HasSubstr("x = float32(2, 2, 2, 3), y = int32(2,)"));

  // The test folder lacks the first class, so its own numbers would be wrong.
  EXPECT_EQ(report("evaluate tuned.keras --images test")["results"]["accuracy"], 1);
  EXPECT_EQ(report("evaluate tuned.keras --images test --forget-columns")["results"]["accuracy"], 0);
  report("predict tuned.keras --images test --output p.csv");
  EXPECT_THAT(
      file_content(file("p.csv")),
      ::testing::MatchesRegex("file,blue,green,red,class\ntest/green/0.png,[^\n]*,green\ntest/red/0.png,.*,red\n"));

  report("fit tuned.keras --images train --output still.keras");
  EXPECT_TRUE(body_is_unchanged("still.keras"));
  report("fit tuned.keras --images train --freeze 0 --output thawed.keras");
  EXPECT_FALSE(body_is_unchanged("thawed.keras"));
}

TEST_F(PictureCommand, FreezesUpToALayerOrACount) {
  for (const auto& [last, unchanged] : {std::pair{"body", true}, {"3", true}, {"2", false}}) {
    report(std::string("fit base.keras --images train --output t.keras --freeze ") + last);
    EXPECT_EQ(body_is_unchanged("t.keras"), unchanged) << last;
  }
}

TEST_F(PictureCommand, ReplacesTheHeadOfAGraphAndGivesEachLossItsLabels) {
  const Tensor x = Input({2, 2, 3});
  const Tensor features = layers::Dense(8, {.name = "body"})(layers::Flatten()(x / 255));
  Functional graph(x, layers::Activation("softmax")(layers::Dense(7)(features)));
  save_compiled(graph, "graph.keras", "categorical_crossentropy");
  Functional single(x, layers::Dense(1, {.activation = "sigmoid"})(features));
  save_compiled(single, "single.keras", "binary_crossentropy");

  const std::string flags = " --new-head --freeze --seed 1 --epochs 20 --output t.keras";
  EXPECT_EQ(report("fit single.keras --images test" + flags)["history"]["accuracy"].back(), 1);
  EXPECT_THAT(run("fit single.keras --images train" + flags).err, HasSubstr("the head has one unit"));
  // The last third of the sorted files would be all of "red", which could then not be learned.
  const nlohmann::json fit = report("fit graph.keras --images train --validation-split 0.33" + flags);
  EXPECT_EQ(fit["history"]["val_accuracy"].back(), 1);
  EXPECT_TRUE(body_is_unchanged("t.keras", "graph.keras"));
  report("predict t.keras --images test/red --output p.npy");
  EXPECT_EQ(data::load_npy(file("p.npy")).shape(), (Shape{1, 3}));
}

TEST_F(PictureCommand, GivesArraysANewHeadOfAStatedSize) {
  data::save_npy(file("wide.npy"), ops::ones({4, 2}));
  report("fit line.keras --x x.npy --y wide.npy --new-head 2 --output t.keras");
  // From zeros, with the mean over two outputs: 0.01 mean(x).
  EXPECT_TRUE(has_values(load_model(file("t.keras"))->get_weights()[0], {0.025, 0.025}));
}

TEST_F(PictureCommand, ReadsSavedClassesOfVersion1AndNoOther) {
  const Ref<Model> model = load_model("tools/cli/stored/image_classes_1.keras");
  save_model(*model, file("old.keras"));
  EXPECT_EQ(report("evaluate old.keras --images test")["results"]["accuracy"], 1);
  model->metadata.set("image_classes", Config::dict({{"version", 2}}));
  save_model(*model, file("new.keras"));
  EXPECT_THAT(run("evaluate new.keras --images test").err, HasSubstr("format version 2"));
}

TEST_F(PictureCommand, BadInputNamesItsCauseAndWritesNothing) {
  report("fit base.keras --images test --new-head --output two.keras");
  Sequential convolution{Input({2, 2, 3}), layers::Conv2D(3, 2), layers::Flatten()};
  save_compiled(convolution, "conv.keras", "mse");
  paint("damaged/a", 0, {0, 0, 0});
  put_file(file("damaged/a/1.jpg"), "\xFF\xD8\xFF");
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {"base.keras --images damaged", 1, "damaged/a/1.jpg: the JPEG picture can't be read"},
      {"base.keras --images none", 1, "none: cannot list"},
      {"base.keras --images train/red", 1, "subfolder of its class"},
      {"base.keras --images damaged --new-head", 1, "2 or more subfolders"},
      {"base.keras --images train --new-head 2", 1, "can tell apart only 2"},
      {"two.keras --images train", 1, "\"blue\" is none of the model's classes (green, red)"},
      {"line.keras --images train", 1, "fixed height and width"},
      {"conv.keras --images train --new-head", 1, "last layer with weights is Conv2D"},
      {"base.keras --images train --freeze tail", 1, "body, head"},
      {"base.keras --images train --freeze head", 1, "leaves nothing to train"},
      {"base.keras --images train --new-head 0", 2, "from 1 up"},
      {"base.keras --images train --x x.npy", 2, "excludes"},
      {"base.keras --images train --no-stream", 2, "excludes"},
      {"line.keras --x x.npy --y y.npy --new-head", 2, "number of units"},
  };
  for (const auto& [arguments, status, cause] : cases) {
    const Outcome outcome = run("fit " + arguments + " --output t.keras");
    EXPECT_EQ(outcome.status, status) << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
    EXPECT_FALSE(std::filesystem::exists(file("t.keras"))) << arguments;
  }
}

}  // namespace
}  // namespace cornu::testing
