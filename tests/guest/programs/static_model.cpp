// A model that trains before main, and predicts and is saved after it.

#include <cornu/core/error.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/support/classifier.h"

#include <cstdio>
#include <filesystem>
#include <thread>

namespace {

class Service {
 public:
  Service() = default;
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): one fails the test, as it should
  ~Service() {
    model_.save(path_);
    const cornu::Tensor answer = model_.predict_on_batch(data_.x);
    const bool same =
        answer.to_vector() == answer_ && cornu::load_model(path_)->count_params() == model_.count_params();
    std::filesystem::remove(path_);
    std::puts(same ? "whole" : "changed");
    const cornu::Tensor fewer = cornu::testing::classifier_data(3).x;
    try {
      model_.predict_on_batch(fewer);
    } catch (const cornu::StateError& error) {
      std::puts(error.what());  // It is too late to compile for a new shape, which must not crash.
    }
    model_.set_mode(cornu::Mode::Graph);
    model_.predict_on_batch(fewer);
  }

  void train() {
    cornu::testing::trains_and_reloads(model_, path_);
    answer_ = cornu::Tensor(model_.predict_on_batch(data_.x)).to_vector();
  }

 private:
  std::string path_ = "static_model.keras";
  cornu::Sequential model_ = cornu::testing::classifier();
  cornu::Batch data_ = cornu::testing::classifier_data();
  std::vector<float> answer_;
};

Service trained_early;
const bool kTrainedEarly = (trained_early.train(), true);
Service trained_late;

}  // namespace

int main() {
  trained_late.train();
  std::jthread([] {
    thread_local Service own;
    own.train();
  }).join();
  return kTrainedEarly ? 0 : 1;
}
