#pragma once
// The fixture that runs the `cornu` program on small files.

#include <cornu/layers/core/dense.h>
#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/optimizers/sgd.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <sys/wait.h>

#include <cstdlib>

namespace cornu::testing {

using ::testing::HasSubstr;
using ::testing::StartsWith;

/// In a folder with line.keras, which computes w x with w = 0 and learns by SGD at 0.01, and with data for y = 2 x.
class Command : public ::testing::Test {
 protected:
  struct Outcome {
    int status;
    std::string out;
    std::string err;
  };

  Command() {
    Sequential line{Input({1}), layers::Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
    save_model(line, file("bare.keras"));
    line.compile({.optimizer = optimizers::SGD(0.01), .loss = "mse"});
    save_model(line, file("line.keras"));
    data::save_npy(file("x.npy"), Tensor({1.0, 2.0, 3.0, 4.0}, {4, 1}));
    data::save_npy(file("y.npy"), Tensor({2, 4, 6, 8}, {4}));
  }

  std::string file(const std::string& name) const { return folder_.file(name); }
  std::vector<std::string> names() const { return folder_names(folder_.path()); }

  /// For the shell, with standard output going to a file.
  std::string shell_line(const std::string& arguments, const std::string& before) const {
    return "cd '" + folder_.path() + "' && " + before + " '" CORNU_COMMAND "' " + arguments + " >'" +
           streams_.file("out") + "'";
  }

  Outcome run(const std::string& arguments, const std::string& before = "") const {
    const std::string line = shell_line(arguments, before) + " 2>'" + streams_.file("err") + "'";
    const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): the line needs a shell.
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, file_content(streams_.file("out")),
            file_content(streams_.file("err"))};
  }

  /// Of a run that must succeed in silence.
  nlohmann::json report(const std::string& arguments) const {
    const Outcome outcome = run(arguments + " --verbose 0 --report r.json");
    EXPECT_EQ(outcome.status, 0) << arguments;
    EXPECT_EQ(outcome.err, "") << arguments;
    return nlohmann::json::parse(file_content(file("r.json")));
  }

  /// Expects the run to end with that status, and with each of the parts in its message.
  void expect_refusal(const std::string& arguments, int status, const std::vector<std::string>& parts) const {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, status) << arguments;
    for (const std::string& part : parts) EXPECT_THAT(outcome.err, HasSubstr(part)) << arguments;
  }

  double slope(const std::string& name) const { return load_model(file(name))->get_weights()[0].item(); }

  /// Saves a softmax over three classes from two features, with these weights.
  void save_classifier(const Tensor& kernel) const {
    Sequential model{Input({2}), layers::Dense(3, {.activation = "softmax", .use_bias = false})};
    model.set_weights({kernel});
    model.compile({.optimizer = "sgd", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
    save_model(model, file("classes.keras"));
  }

 private:
  TemporaryFolder folder_;
  TemporaryFolder streams_;
};

}  // namespace cornu::testing
