#include "tests/tools/cli/command.h"

#include <cornu/trainer/data/csv.h>
#include <cornu/trainer/models/functional.h>

#include <cmath>

namespace cornu::testing {
namespace {

// The mean of x^2 is 7.5, so the loss is 7.5 (2 - w)^2, and a step on all rows takes 15% off 2 - w.
TEST_F(Command, FitsEvaluatesAndPredictsInEverySetting) {
  for (const Setting& setting : all_settings()) {
    const std::string mode(to_string(setting.mode));
    const std::string flags = " --x x.npy --backend " + setting.backend + " --mode " + mode;
    SCOPED_TRACE(flags);
    const nlohmann::json fit = report("fit line.keras --y y.npy --epochs 2 --output t.keras" + flags);
    EXPECT_NEAR(fit["history"]["loss"][0], 30, 1e-4);
    EXPECT_NEAR(fit["history"]["loss"][1], 7.5 * 1.7 * 1.7, 1e-4);
    EXPECT_EQ(fit["epoch_seconds"].size(), 2);
    EXPECT_EQ(fit["steps"], 2);
    EXPECT_EQ(fit["mode"], mode);
    EXPECT_EQ(fit["backend"], setting.backend);
    EXPECT_NE(load_model(file("t.keras"))->run_eagerly, true);
    EXPECT_NEAR(report("evaluate t.keras --y y.npy --metrics mae" + flags)["results"]["mae"], 2.5 * 1.445, 1e-5);
    EXPECT_EQ(report("predict t.keras --output p.npy" + flags)["samples"], 4);
    EXPECT_TRUE(has_values(data::load_npy(file("p.npy")), {0.555, 1.11, 1.665, 2.22}));
  }
}

TEST_F(Command, EachTrainingFlagHasItsEffectWhetherStreamedOrNot) {
  put_file(file("w.csv"), "weight\n1\n0\n0\n0\n");
  // One step from w = 0 gives w = 4 rate mean(weight x^2).
  const std::vector<std::pair<std::string, double>> cases{
      {"--learning-rate 0.1", 3},
      {"--loss mae", 0.025},
      {"--optimizer adam --learning-rate 0.5", 0.5},
      {"--sample-weight w.csv", 0.01},
      {"--class-weight 2=3,8=0", 0.16},
      {"--validation-split 0.5", 0.1},
      {"--batch-size 1 --steps-per-epoch 1 --no-shuffle", 0.04},
      {"--epochs 5 --initial-epoch 4", 0.3},
      {"--batch-size 2 --no-shuffle --steps-per-execution 2 --threads 1", 0.1 + (0.25 * 1.9)},
  };
  for (const auto& [flags, expected] : cases) {
    for (const char* stream : {" --stream", ""}) {
      report("fit line.keras --x x.npy --y y.npy --output t.keras " + flags + stream);
      EXPECT_NEAR(slope("t.keras"), expected, 1e-5) << flags << stream;
    }
  }
  const std::string data = " --x x.npy --y y.npy --stream";
  const nlohmann::json history =
      report("fit bare.keras --loss mse --optimizer sgd --epochs 2 --val-x x.npy --val-y y.npy --validation-freq 2" +
             data)["history"];
  ASSERT_EQ(history["val_loss"].size(), 1);
  EXPECT_NEAR(history["val_loss"][0], 7.5 * 1.445 * 1.445, 1e-4);
  EXPECT_EQ(run("evaluate line.keras --verbose 0 --batch-size 3" + data).out, "loss: 30\n");
  EXPECT_TRUE(report("fit line.keras --epochs 3 --learning-rate 1e30" + data)["history"]["loss"][2].is_null());
  EXPECT_EQ(run("fit line.keras --epochs 4 --learning-rate 1e30" + data).out, "loss: nan\n");
}

TEST_F(Command, ASeedRepeatsARunAndResumingContinuesIt) {
  data::save_npy(file("x.npy"), random_tensor({40, 1}, 1, 0, 3));
  data::save_npy(file("y.npy"), random_tensor({40, 1}, 2));
  for (const std::string stream : {"--stream", "--no-stream"}) {
    const std::string flags = " --x x.npy --y y.npy --batch-size 4 " + stream;
    report("fit line.keras --seed 1 --epochs 2 --output whole.keras" + flags);
    report("fit line.keras --seed 2 --epochs 2 --output other.keras" + flags);
    report("fit line.keras --seed 1 --output parts.keras" + flags);
    report("fit parts.keras --initial-epoch 1 --epochs 2 --output parts.keras" + flags);
    EXPECT_EQ(slope("parts.keras"), slope("whole.keras")) << stream;
    EXPECT_NE(slope("other.keras"), slope("whole.keras")) << stream;
  }
}

TEST_F(Command, SeveralInputsAndOutputsGoByName) {
  const auto scaled = [](const Tensor& x, const std::string& name) -> Tensor {
    return layers::Dense(1, {.use_bias = false, .kernel_initializer = "ones", .name = name})(x);
  };
  const Tensor zeta = Input({1}, {.name = "zeta"});
  const Tensor alpha = Input({1}, {.name = "alpha"});
  Functional model(Tensors{zeta, alpha}, Tensors{scaled(zeta, "second"), scaled(alpha, "first")});
  model.compile({.loss = "mse"});
  save_model(model, file("two.keras"));
  data::save_npz(file("x.npz"), {{"alpha", Tensor({1.0F}, {1, 1})}, {"zeta", Tensor({5.0F}, {1, 1})}});
  data::save_npz(file("y.npz"), {{"first", Tensor({3.0F}, {1, 1})}, {"second", Tensor({2.0F}, {1, 1})}});

  report("predict two.keras --x x.npz --output p.npz");
  EXPECT_TRUE(has_values(data::load_npz(file("p.npz"))["second"], {5}));
  const nlohmann::json results = report("evaluate two.keras --x x.npz --y y.npz --metrics mae")["results"];
  EXPECT_EQ(results["first_loss"], 4);
  EXPECT_EQ(results["second_mae"], 3);
  EXPECT_THAT(run("predict two.keras --x y.npz --output p.npz").err, HasSubstr("(zeta, alpha), but it holds (first"));
  EXPECT_THAT(run("predict two.keras --x x.npz --output p.npy").err, HasSubstr("several outputs"));

  const Tensor only = Input({1});
  const Functional keyed(only, TensorTree{{"key", scaled(only, "z")}, {"other", scaled(only, "a")}});
  save_model(keyed, file("keyed.keras"));
  report("predict keyed.keras --x x.npy --output p.npz");
  EXPECT_EQ(data::load_npz(file("p.npz")).keys(), (std::vector<std::string>{"key", "other"}));

  Functional fork(only, Tensors{scaled(only, "second"), scaled(only, "first")});
  save_model(fork, file("fork.keras"));
  put_file(file("t.csv"), "First,x,Second\n3,1,5\n");
  EXPECT_EQ(report("evaluate fork.keras --csv t.csv --target first,second --loss mse")["results"]["second_loss"], 16);
}

TEST_F(Command, ATrainedModelRemembersColumnsAndLabels) {
  // The logits are (9 a, 9 b, -9 a - 9 b) for ant, bee and cow.
  save_classifier(Tensor({9.0F, 0.0F, -9.0F, 0.0F, 9.0F, -9.0F}, {2, 3}));
  put_file(file("train.csv"), "a,b,kind\n-1,-1,cow\n1,0,ant\n0,1,bee\n");
  put_file(file("later.csv"), "Survey\r\n\r\nKIND;note;B;A\r\ncow;x;-0,5;-1\r\nbee;y;1,5;0\r\n");
  const nlohmann::json fit =
      report("fit classes.keras --csv train.csv --target kind --val-csv later.csv --output t.keras");
  EXPECT_EQ(fit["history"]["val_accuracy"][0], 1);
  EXPECT_EQ(report("evaluate t.keras --csv later.csv")["results"]["accuracy"], 1);
  EXPECT_LT(report("evaluate t.keras --csv later.csv --loss categorical_crossentropy")["results"]["loss"], 1e-4);
  for (const std::string flag : {"--x", "--csv"}) {
    report("predict t.keras --output p.csv " + flag + " later.csv");
    const data::Table predicted = data::load_csv(file("p.csv"), {.target = {"kind"}});
    EXPECT_EQ(predicted.schema.features, (std::vector<std::string>{"ant", "bee", "cow"}));
    EXPECT_TRUE(has_values(predicted.x, {0, 0, 1, 0, 1, 0}, 1e-4));
    EXPECT_THAT(file_content(file("p.csv")), ::testing::EndsWith(",bee\n"));
  }
  EXPECT_THAT(run("summary t.keras").out, HasSubstr("Features: a, b\nTarget: kind, with the labels ant, bee, cow\n"));

  put_file(file("x.csv"), "a,b\n1,0\n0,1\n");
  put_file(file("y.csv"), "0\n1\n");
  report("fit classes.keras --x x.csv --y y.csv --output u.keras");
  put_file(file("x.csv"), "b,a\n0,1\n1,0\n");
  EXPECT_EQ(report("evaluate u.keras --x x.csv --y y.csv")["results"]["accuracy"], 1);

  put_file(file("other.csv"), "p,q,kind\n1,2,a\n1,2,b\n1,2,c\n1,2,d\n");
  EXPECT_THAT(run("evaluate t.keras --csv other.csv").err, HasSubstr("no column \"a\""));
  EXPECT_THAT(run("evaluate t.keras --csv other.csv --target kind --forget-columns").err,
              HasSubstr("4 different labels"));
}

TEST_F(Command, Describes) {
  save_classifier(random_tensor({2, 3}, 1));
  EXPECT_THAT(run("summary classes.keras").out, HasSubstr("(None, 3)"));
  const Outcome plan = run("explain classes.keras --batch-size 7");
  EXPECT_EQ(plan.status, 0) << plan.err;
  EXPECT_THAT(plan.out, HasSubstr("x = float32(7, 2), y = int32(7,)"));
  EXPECT_THAT(run("explain line.keras --x x.npy --y y.npy").out, HasSubstr("x = float64(4, 1), y = int32(4,)"));
  EXPECT_THAT(run("info").out, ::testing::AllOf(StartsWith("version: " + std::string(version())),
                                                HasSubstr("backend reference: "), HasSubstr("cache folder: ")));
  const Outcome help = run("fit --help");
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, HasSubstr("--validation-split"));
}

TEST_F(Command, WithNoGpuOnlyTheCudaBackendFails) {
  const std::string fit = "fit line.keras --x x.npy --y y.npy --backend ";
  const Outcome refused = run(fit + "cuda", "CUDA_VISIBLE_DEVICES=");
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("the cuda backend can't start: "));
  EXPECT_THAT(run("info", "CUDA_VISIBLE_DEVICES=").out, HasSubstr("backend cuda: unavailable: "));

  const Outcome on_cpu = run(fit + "cpu", "LD_DEBUG=files");
  EXPECT_EQ(on_cpu.status, 0);
  EXPECT_THAT(on_cpu.err, HasSubstr("libcornu-cpu.so"));
  EXPECT_THAT(on_cpu.err, ::testing::Not(::testing::ContainsRegex("lib(cornu-cuda|cuda|nvrtc|cublas|cudnn)")));
}

TEST_F(Command, WrongUsageExitsWithTwo) {
  for (const char* arguments :
       {"", "train", "fit", "fit line.keras", "predict line.keras --x x.npy", "summary line.keras --epochs 1"}) {
    EXPECT_EQ(run(arguments).status, 2) << arguments;
  }
  for (const std::string flags :
       {"--epochs -1", "--epochs 1.5", "--batch-size 0", "--mode fast", "--verbose 3", "--learning-rate nan",
        "--validation-split 1", "--validation-split 0.5 --val-x x.npy", "--validation-freq 2", "--class-weight 1",
        "--csv t.csv", "--target y", "--decimal x", "--unknown"}) {
    const Outcome outcome = run("fit line.keras --x x.npy --y y.npy " + flags);
    EXPECT_EQ(outcome.status, 2) << flags;
    EXPECT_THAT(outcome.err, HasSubstr(flags.substr(0, flags.find(' '))));
  }
}

TEST_F(Command, AFailureExitsWithOneAndTouchesNoFile) {
  put_file(file("t.keras"), "old model");
  put_file(file("r.json"), "old report");
  put_file(file("cut.npy"), file_content(file("x.npy")).substr(0, 140));
  put_file(file("t.csv"), "x,y\n1,2\n,4\n");
  data::save_npy(file("wide.npy"), random_tensor({4, 2}, 1));
  data::save_npy(file("short.npy"), random_tensor({3}, 1));
  const std::vector<std::string> before = names();
  const std::string to = " --output t.keras --report r.json";
  const std::string data = " --x x.npy --y y.npy";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"fit none.keras" + data + to, "none.keras: cannot open"},
      {"fit t.keras" + data + to, "t.keras: not a zip"},
      {"fit bare.keras" + data + to, "--loss"},
      {"fit line.keras --optimizer best" + data + to, "best"},
      {"fit line.keras --backend abacus" + data + to, "abacus"},
      {"fit line.keras --x x.npy" + to, "give them with --y"},
      {"fit line.keras --val-x x.npy" + data + to, "give them with --val-y"},
      {"fit line.keras --x cut.npy --y y.npy" + to, "cut.npy: cut off"},
      {"fit line.keras --x wide.npy --y y.npy" + to, ", 2)"},
      {"fit line.keras --x x.npy --y short.npy" + to, "short.npy has 3"},
      {"fit line.keras --csv t.csv" + to, "--target"},
      {"fit line.keras --csv t.csv --target y" + to, "line 3, column 1"},
      // The destinations are checked before even the model is opened.
      {"fit none.keras --output no/t.keras" + data, "no/t.keras: cannot write"},
      {"fit none.keras --report no/r.json" + data, "no/r.json: cannot write"},
      {"fit none.keras --output t.h5" + data, ".keras"},
      {"fit line.keras --report ./line.keras" + data, "a file of its own"},
      {"predict line.keras --x x.npy --output ./x.npy", "would replace"},
  };
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = run(arguments + " --verbose 0");
    EXPECT_EQ(outcome.status, 1) << arguments;
    EXPECT_THAT(outcome.err, ::testing::AllOf(StartsWith("cornu: "), HasSubstr(message)));
    EXPECT_EQ(outcome.out, "");
  }
  const Outcome full = run("fit line.keras --verbose 0 --mode graph" + data + to, "ulimit -f 2 &&");
  EXPECT_EQ(full.status, 1) << full.err;
  EXPECT_THAT(full.err, HasSubstr("too large"));
  EXPECT_EQ(names(), before);
  EXPECT_EQ(file_content(file("t.keras")), "old model");
  EXPECT_EQ(file_content(file("r.json")), "old report");
}

}  // namespace
}  // namespace cornu::testing
