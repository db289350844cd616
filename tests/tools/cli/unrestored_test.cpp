// Archives whose optimizer, loss or metrics are missing or unknown.

#include <cornu/core/format.h>
#include <cornu/core/io/zip.h>
#include <cornu/trainer/optimizers/adam.h>

#include "tests/tools/cli/command.h"

#include <filesystem>

namespace cornu::testing {
namespace {

/// With sound.keras, whose Adam has taken steps, so that training shows whether its state is kept.
class Unrestored : public Command {
 protected:
  Unrestored() {
    const Ref<Model> line = load_model(file("bare.keras"));
    line->compile({.optimizer = optimizers::Adam(0.3), .loss = "mse", .loss_weights = 2.0, .metrics = {"mae"}});
    save_model(*line, file("sound.keras"));
    report("fit sound.keras --epochs 3 --output sound.keras" + xy);
  }

  /// Writes odd.keras: the archive with these compile settings in place of its own.
  void save_with(const nlohmann::ordered_json& settings, const std::string& from = "sound.keras") const {
    const io::ZipReader archive{io::InputFile(file(from))};
    auto config = nlohmann::ordered_json::parse(archive.text("config.json"));
    config["compile_config"].update(settings);
    io::ZipWriter changed;
    for (const std::string& member : archive.members()) {
      changed.add(member, member == "config.json" ? config.dump() : archive.text(member));
    }
    changed.save(file("odd.keras"));
  }

  const std::string xy = " --x x.npy --y y.npy";
  const nlohmann::ordered_json custom = {
      {"class_name", "Mine"}, {"config", nlohmann::ordered_json::object()}, {"registered_name", "my>Mine"}};
  const nlohmann::ordered_json customs = nlohmann::ordered_json::array({custom});
};

TEST_F(Unrestored, AFlagReplacesOneSettingAndTheOthersAreKept) {
  const nlohmann::json history = report("fit sound.keras --epochs 2 --output expected.keras" + xy)["history"];
  const nlohmann::json results = report("evaluate sound.keras" + xy)["results"];
  const std::vector<std::tuple<nlohmann::ordered_json, std::string, std::string>> cases{
      {{{"metrics", customs}}, "--metrics", "mae"},
      {{{"metrics", {"my>Mine"}}}, "--metrics", "mae"},
      {{{"weighted_metrics", customs}}, "--metrics", "mae"},
      {{{"loss", custom}}, "--loss", "mse"},
  };
  for (const auto& [settings, flag, value] : cases) {
    SCOPED_TRACE(settings.dump());
    save_with(settings);
    for (const char* start : {"fit odd.keras", "evaluate odd.keras", "explain odd.keras"}) {
      expect_refusal(start + xy, 1, {"odd.keras", "replace them with " + flag + ":", "my>Mine"});
    }
    const std::string flags = strformat("{} {} {}", xy, flag, value);
    EXPECT_EQ(report("evaluate odd.keras" + flags)["results"], results);
    EXPECT_EQ(report("fit odd.keras --epochs 2 --output t.keras" + flags)["history"], history);
    EXPECT_EQ(slope("t.keras"), slope("expected.keras"));
    EXPECT_EQ(restore_failure(*load_model(file("t.keras"))), "");
  }
}

TEST_F(Unrestored, AnEmptyListOfMetricsDropsThem) {
  save_with({{"metrics", customs}});
  const nlohmann::json results = report("evaluate odd.keras --metrics ''" + xy)["results"];
  EXPECT_EQ(results, nlohmann::json({{"loss", report("evaluate sound.keras" + xy)["results"]["loss"]}}));
}

TEST_F(Unrestored, AnArchiveOfTfKerasKeepsItsOptimizersState) {
  std::filesystem::copy_file("trainer/saving/archives/tf_keras_graph.keras", file("old.keras"));
  save_with({{"metrics", customs}}, "old.keras");
  const TensorTree arrays = data::load_npz("trainer/saving/archives/tf_keras_graph.npz");
  data::save_npy(file("x.npy"), arrays["x"]);
  data::save_npy(file("y.npy"), arrays["y"]);
  const std::string flags = xy + " --metrics mae --epochs 3 --seed 1";
  EXPECT_EQ(report("fit odd.keras" + flags)["history"], report("fit old.keras" + flags)["history"]);
}

TEST_F(Unrestored, OneErrorNamesEveryFlagThatIsNeeded) {
  save_with({{"optimizer", custom}, {"loss", custom}, {"metrics", customs}});
  expect_refusal("fit odd.keras" + xy, 1, {"with --optimizer and --loss and --metrics:"});
  expect_refusal("fit odd.keras --loss mse" + xy, 1, {"with --optimizer and --metrics:"});
  expect_refusal("evaluate odd.keras" + xy, 1, {"with --loss and --metrics:"});
  expect_refusal("evaluate odd.keras --loss best --metrics mae" + xy, 1, {"unknown loss \"best\""});
  EXPECT_EQ(report("fit odd.keras --optimizer sgd --loss mse --metrics mae" + xy)["steps"], 1);
}

TEST_F(Unrestored, OnlyTrainingNeedsTheOptimizer) {
  for (const nlohmann::ordered_json& optimizer : {custom, nlohmann::ordered_json()}) {
    save_with({{"optimizer", optimizer}});
    for (const char* start : {"fit odd.keras", "fit odd.keras --learning-rate 1", "explain odd.keras"}) {
      expect_refusal(start + xy, 1, {"odd.keras", "with --optimizer"});
    }
    EXPECT_EQ(report("evaluate odd.keras" + xy), report("evaluate sound.keras" + xy));
    EXPECT_EQ(report("fit odd.keras --optimizer sgd" + xy)["history"], report("fit sound.keras" + xy)["history"]);
  }
}

TEST_F(Unrestored, AMissingLossIsFoundBeforeTheDataIsRead) {
  const std::string absent = " --x none.npy";
  expect_refusal("fit bare.keras --optimizer sgd" + absent, 1, {"no loss; name one with --loss"});
  save_with({{"loss", nullptr}}, "line.keras");
  expect_refusal("evaluate odd.keras" + absent, 1, {"no loss; name one with --loss"});
  save_with({{"loss", nullptr}, {"optimizer", nullptr}}, "line.keras");
  expect_refusal("fit odd.keras" + absent, 1, {"name them with --loss and --optimizer"});
}

}  // namespace
}  // namespace cornu::testing
