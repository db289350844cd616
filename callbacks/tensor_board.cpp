#include <cornu/callbacks/support/learning_rate.h>
#include <cornu/callbacks/tensor_board.h>
#include <cornu/core/format.h>
#include <cornu/trainer/compile/outputs.h>
#include <cornu/trainer/loop/progress_bar.h>

#include <algorithm>

namespace cornu::callbacks {
namespace {

const Registration kTensorBoard([] { register_builtin<TensorBoard>("keras.callbacks", "TensorBoard"); });

/// An entry of several numbers gets a tag for each: "tag/0", "tag/1".
void write_entry(EventWriter& writer, const std::string& tag, std::span<const double> values, int64_t step) {
  for (size_t i = 0; i < values.size(); ++i) {
    writer.scalar(values.size() == 1 ? tag : strformat("{}/{}", tag, i), values[i], step);
  }
}

void write_logs(EventWriter& writer, std::string_view tag_pattern, const Logs& logs, int64_t step) {
  for (size_t i = 0; i < logs.size(); ++i) {
    write_entry(writer, strformat(tag_pattern, logs.names()[i]), logs.values(i), step);
  }
}

void write_histograms(EventWriter& writer, const Layer& model, int64_t step) {
  std::vector<std::string> paths;
  for (const Variable& weight : model.weights()) {
    std::string path = weight.name();
    std::ranges::replace(path, ':', '_');
    // Two weights of one path would be drawn as one.
    paths.push_back(unused_name(path, paths));
    writer.histogram(paths.back() + "/histogram", weight, step);
  }
}

int64_t updates_of(const Trainer& model) {
  return model.optimizer() ? model.optimizer()->iterations().item<int64_t>() : 0;
}

}  // namespace

TensorBoard::TensorBoard(const Options& options)
    : options_(checked("TensorBoard", options)),
      train_(options.log_dir + "/train"),
      validation_(options.log_dir + "/validation") {
  if (options.log_dir.empty()) fail("TensorBoard: log_dir is empty");
}

TensorBoard TensorBoard::from_config(const Config& config) {
  return TensorBoard(ConfigReader(config)
                         .allow({{"write_graph", false},
                                 {"write_images", false},
                                 {"profile_batch", 0},
                                 {"embeddings_freq", 0},
                                 {"embeddings_metadata", {}}})
                         .finish<Options>());
}

TensorBoard::Mark TensorBoard::mark() const {
  static const Stopwatch kWatch;
  return {updates_of(model()), kWatch.seconds()};
}

double TensorBoard::speed_since(const Mark& start) const {
  const Mark now = mark();
  return static_cast<double>(now.step - start.step) / (now.seconds - start.seconds);
}

void TensorBoard::on_train_begin() {
  batches_ = 0;
  if (!params().resumed) train_.create();
}

void TensorBoard::on_epoch_begin(int64_t /*epoch*/) {
  batches_before_epoch_ = batches_;
  if (options_.write_steps_per_second) epoch_start_ = last_update_ = mark();
}

void TensorBoard::on_train_batch_end(int64_t batch, const Logs& logs) {
  if (options_.update_freq.by_epoch()) {
    mark_unused(BatchHook::TrainEnd);
    return;
  }
  // An execution of several batches may pass a multiple of the frequency without ending on it.
  const int64_t before = std::exchange(batches_, batches_before_epoch_ + batch + 1);
  if (before / options_.update_freq.batches() == batches_ / options_.update_freq.batches()) return;
  write_logs(train_, "batch_{}", logs, batches_);
  if (options_.write_steps_per_second) {
    train_.scalar("batch_steps_per_second", speed_since(last_update_), batches_);
    last_update_ = mark();
  }
  train_.flush(false);
}

void TensorBoard::on_epoch_end(int64_t epoch, Logs& logs) {
  Logs train;
  Logs validation;
  for (size_t i = 0; i < logs.size(); ++i) {
    const std::string_view name = logs.names()[i];
    if (name.starts_with("val_")) {
      validation.set(name.substr(4), logs.values(i));
    } else {
      train.set(name, logs.values(i));
    }
  }
  // A rate in the logs is the one that the epoch ran with. The optimizer's may already be the next epoch's.
  if (!train.contains(kLearningRateKey) && model().optimizer() && model().optimizer()->learning_rate().defined()) {
    train.set(kLearningRateKey, rate_of(*model().optimizer()));
  }
  if (options_.write_steps_per_second) train.set("steps_per_second", speed_since(epoch_start_));
  write_logs(train_, "epoch_{}", train, epoch);
  write_logs(validation_, "epoch_{}", validation, epoch);
  if (options_.histogram_freq > 0 && epoch % options_.histogram_freq == 0) write_histograms(train_, layer(), epoch);
  train_.flush();
  validation_.flush();
}

void TensorBoard::on_test_end(const Logs& logs) {
  write_logs(validation_, "evaluation_{}_vs_iterations", logs, updates_of(model()));
  validation_.flush();
}

CallbackState TensorBoard::get_state() const {
  return {Config::dict({{"train", train_.position()},
                        {"validation", validation_.position()},
                        {"batches", batches_},
                        {"batches_before_epoch", batches_before_epoch_}})};
}

void TensorBoard::set_state(const CallbackState& state) {
  train_.rewind(state.config["train"]);
  validation_.rewind(state.config["validation"]);
  batches_ = state.config["batches"].as_int();
  batches_before_epoch_ = state.config["batches_before_epoch"].as_int();
  if (options_.write_steps_per_second) epoch_start_ = last_update_ = mark();
}

}  // namespace cornu::callbacks
