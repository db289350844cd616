// `cornu bench`. No test depends on how long anything takes.

#include <cornu/layers/core/embedding.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/pooling/global_pooling.h>
#include <cornu/trainer/models/functional.h>

#include "tests/tools/cli/command.h"

#include <set>
#include <sstream>

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;

class Bench : public Command {
 protected:
  /// The report of a run of two batches of two.
  nlohmann::json bench(const std::string& arguments, const std::string& modes = "graph") {
    last_ = run("bench " + arguments + " --batch-size 2 --samples 5 --runs 1 --report r.json --mode " + modes);
    EXPECT_EQ(last_.status, 0) << arguments << ": " << last_.err;
    return nlohmann::json::parse(file_content(file("r.json")));
  }
  const Outcome& last() const { return last_; }

  /// Each result's value under `key`.
  static std::vector<nlohmann::json> column(const nlohmann::json& report, const std::string& key) {
    std::vector<nlohmann::json> values;
    for (const nlohmann::json& result : report["results"]) values.push_back(result[key]);
    return values;
  }

 private:
  Outcome last_{};
};

/// Read from the error that lists them. The models are left out.
std::set<std::string> layers_known_to(const std::string& error) {
  const std::string lead = "the known ones are:";
  const size_t start = error.find(lead) + lead.size();
  std::istringstream list(error.substr(start, error.find('.', start) - start));
  std::set<std::string> names;
  for (std::string name; list >> name;) names.insert(name.substr(0, name.find(',')));
  for (const char* model : {"Functional", "Sequential"}) names.erase(model);
  return names;
}

TEST_F(Bench, ShowsModesAndBackendsSideBySide) {
  const nlohmann::json report = bench("layer Dense units=3 --input-shape 4 --backend reference,cpu", "eager,graph");
  EXPECT_THAT(last().out, StartsWith("Dense: float32(2, 4) -> float32(2, 3)\n"));
  EXPECT_THAT(last().out, HasSubstr("\ntrain, reference graph "));
  std::vector<std::string> rows;
  for (const nlohmann::json& result : report["results"]) {
    rows.push_back(result.value("step", "") + " " + result.value("backend", "") + " " + result.value("mode", ""));
    EXPECT_EQ(result["batches"], 2);
    // Samples a second, and not batches.
    EXPECT_DOUBLE_EQ(result["samples_per_second"].value("mean", 0.0) * result["batch_seconds"].value("mean", 0.0), 2);
  }
  EXPECT_THAT(
      rows, ElementsAre("predict reference eager", "predict reference graph", "predict cpu eager", "predict cpu graph",
                        "train reference eager", "train reference graph", "train cpu eager", "train cpu graph"));
}

TEST_F(Bench, ReadsEveryKindOfArgumentAndInput) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Conv2D filters=2 kernel_size=3,1 'strides=(1, 2)' use_bias=False --input-shape 5,6,1", "float32(2, 3, 3, 2)"},
      {"EinsumDense 'equation=abc,cd->abd' output_shape=None,7 --input-shape 3,4", "float32(2, 3, 7)"},
      {"Reshape target_shape=6, --input-shape 2,3", "float32(2, 6)"},
      {"Permute 'dims=[2, 1]' --input-shape 2,3:int32", "int32(2, 3, 2)"},
      {"Embedding input_dim=5 output_dim=4 mask_zero=true --input-shape 3:int64", "float32(2, 3, 4)"},
      {"Concatenate axis=-1 --input-shape 3 --input-shape 4", "float32(2, 7)"},
      {"Dropout rate=2.5e-1 dtype=float64 --input-shape 3:float64", "float64(2, 3)"},
  };
  for (const auto& [arguments, outputs] : cases) {
    EXPECT_THAT(column(bench("layer " + arguments), "step"), ElementsAre("predict", "train"));
    EXPECT_THAT(last().out, HasSubstr("-> " + outputs + "\n"));
  }
}

TEST_F(Bench, TheSweepCoversEveryRegisteredLayer) {
  const nlohmann::json report = bench("layer --all --backend cpu");
  EXPECT_THAT(last().out, HasSubstr("Furthest from the limits"));
  std::set<std::string> swept;
  for (const nlohmann::json& name : column(report, "layer")) swept.insert(name.get<std::string>());
  EXPECT_EQ(swept, layers_known_to(run("bench layer Unknown --input-shape 1").err));

  // Dense takes two samples of 1024 floats to 1024, and has 1025 * 1024 weights.
  const double batch = 2 * 1024 * 4;
  const double weights = 1025 * 1024 * 4;
  const nlohmann::json& results = report["results"];
  EXPECT_EQ(results[0]["flops"], 2 * 2 * 1024 * 1024);
  EXPECT_EQ(results[1]["flops"], 3 * 2 * 2 * 1024 * 1024);
  EXPECT_EQ(results[0]["bytes"], (2 * batch) + weights);
  EXPECT_EQ(results[1]["bytes"], (3 * batch) + (2 * weights));
  const nlohmann::json& limits = report["limits"]["cpu"];
  for (const nlohmann::json& result : results) {
    const double least = std::max(result.value("flops", 0.0) / limits.value("flops_per_second", 0.0),
                                  result.value("bytes", 0.0) / limits.value("bytes_per_second", 0.0));
    EXPECT_DOUBLE_EQ(result.value("share_of_limit", 0.0), least / result["batch_seconds"].value("median", 0.0));
  }
}

TEST_F(Bench, TheThreeLoopsDoTheSameWorkByTheSamePlan) {
  const nlohmann::json report = bench("loop --features 16 --backend cpu", "graph,eager");
  EXPECT_THAT(column(report, "step"), ElementsAre("ops", "layers", "fit", "ops", "layers", "fit"));
  EXPECT_THAT(column(report, "batches"), ::testing::Each(2));
  const nlohmann::json& results = report["results"];
  const double loss = results[0]["final_loss"];
  for (const nlohmann::json& result : results) EXPECT_NEAR(result["final_loss"], loss, 1e-5);
  EXPECT_EQ(results[1]["plan"], results[0]["plan"]);
  EXPECT_EQ(results[2]["plan"]["library_calls"], results[0]["plan"]["library_calls"]);
  const auto median = [&](size_t lane) { return results[lane]["batch_seconds"].value("median", 0.0); };
  EXPECT_DOUBLE_EQ(report["comparisons"][0]["layers_over_ops"], median(1) / median(0));
  EXPECT_DOUBLE_EQ(report["comparisons"][0]["layers_over_fit"], median(1) / median(2));

  const nlohmann::json shorter = bench("loop --features 16 --warmup-batches 0");
  EXPECT_GT(shorter["results"][0]["final_loss"], loss);
}

TEST_F(Bench, MeasuresAModelWithDataThatFitsItsInputsAndLosses) {
  const Tensor words = Input({kUnknown}, {.dtype = DType::Int32, .name = "words"});
  const Tensor extra = Input({2}, {.name = "extra"});
  const Tensor joined =
      layers::Concatenate()({layers::GlobalAveragePooling1D()(layers::Embedding(7, 3)(words)), extra});
  Functional model({{"words", words}, {"extra", extra}},
                   {layers::Dense(3, {.activation = "softmax", .name = "kind"})(joined),
                    layers::Dense(1, {.activation = "sigmoid", .name = "sure"})(joined)});
  model.compile({.optimizer = "adam", .loss = {"sparse_categorical_crossentropy", "binary_crossentropy"}});
  save_model(model, file("two.keras"));

  const nlohmann::json report = bench("model two.keras --input-shape 2 --input-shape 5");
  EXPECT_EQ(report["inputs"], "{extra: float32(2, 2), words: int32(2, 5)}");
  EXPECT_THAT(column(report, "step"), ElementsAre("predict", "train"));
  EXPECT_EQ(last().err, "");
  EXPECT_THAT(run("bench model two.keras").err, HasSubstr("leaves sizes open; give --input-shape"));

  EXPECT_THAT(column(bench("model bare.keras"), "step"), ElementsAre("predict", "train"));
  EXPECT_THAT(last().err, HasSubstr("saved with no loss"));
}

TEST_F(Bench, NamesWhatIsWrongBeforeItMeasures) {
  const std::string model = file_content(file("line.keras"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"layer Dense --input-shape 3", R"("units" is missing)"},
      {"layer Dense units --input-shape 3", R"(such as units=8, got "units")"},
      {"layer Dense units=1 units=2 --input-shape 3", "units is given twice"},
      {"layer Dense units=1 colour=red --input-shape 3", "colour"},
      {"layer Dense 'units=[1' --input-shape 3", "Dense: units: not valid JSON"},
      {"layer ReLU --input-shape 3x3", R"(got "3x3")"},
      {"layer ReLU --input-shape 3,0", R"(got "3,0")"},
      {"layer ReLU --input-shape 3:text", "text"},
      {"layer Conv2D filters=1 kernel_size=3 --input-shape 3", "Conv2D"},
      {"layer ReLU --input-shape 3 --samples 19", "19 samples don't fill one batch of 20"},
      {"layer ReLU --input-shape 3 --backend cpu,gpu", "gpu"},
      {"loop --report absent/r.json", "absent/r.json"},
      {"model absent.keras", "absent.keras"},
      {"model line.keras --input-shape 1 --input-shape 1", "once for each input"},
      {"model line.keras --report line.keras", "line.keras"},
  };
  for (const auto& [arguments, cause] : cases) {
    const Outcome outcome = run("bench " + arguments);
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_EQ(outcome.out, "") << arguments;
    EXPECT_THAT(outcome.err, HasSubstr(cause)) << arguments;
  }
  EXPECT_EQ(file_content(file("line.keras")), model);
}

}  // namespace
}  // namespace cornu::testing
