// The callbacks that keep a record: CSVLogger, TensorBoard and TimeHistory.

#include <cornu/callbacks/csv_logger.h>
#include <cornu/callbacks/reduce_lr_on_plateau.h>
#include <cornu/callbacks/tensor_board.h>
#include <cornu/callbacks/time_history.h>

#include "tests/callbacks/events.h"
#include "tests/callbacks/scripted.h"
#include "tests/support/files.h"

#include <sys/resource.h>

#include <csignal>

namespace cornu::testing {
namespace {

using callbacks::BatchTimestamp;
using callbacks::CSVLogger;
using callbacks::EventWriter;
using callbacks::LambdaCallback;
using callbacks::TensorBoard;
using callbacks::TimeHistory;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Logging = SettingTest;
CORNU_IN_EVERY_SETTING(Logging);

using Scalars = std::map<std::string, Series>;

TEST_P(Logging, CsvHasARowForEachEpoch) {
  const TemporaryFolder folder;
  const std::string path = put_file(folder.file("log.csv"), "an older and much longer log than the new one\n");
  Sequential model = sliding_model({.learning_rate = 0.5});
  train(model, {CSVLogger(path)}, {.epochs = 3, .validate = 2});
  EXPECT_EQ(file_content(path), "epoch,loss,val_loss\r\n0,101,NA\r\n1,100.5,100\r\n2,100,NA\r\n");
}

TEST_P(Logging, CsvAppendsUnderAHeaderThatFits) {
  const std::string header = "epoch;loss;val_loss\r\n";
  const std::string row = "0;101;100\r\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", header + row},
      {header + row, row},
      {"epoch;loss;val_loss\n0;1", "\r\n" + row},
      {"epoch;loss;val_loss2\n", header + row},
  };
  for (const auto& [before, added] : cases) {
    const TemporaryFolder folder;
    const CapturedLog log;
    const std::string path = put_file(folder.file("log.csv"), before);
    Sequential model = sliding_model();
    train(model, {CSVLogger(path, {.separator = ";", .append = true})}, {.validate = 1});
    EXPECT_EQ(file_content(path), before + added);
    EXPECT_EQ(log.warnings.size(), before.ends_with("2\n") ? 1 : 0);
  }
}

TEST(CsvLogger, NamesStayText) {
  const TemporaryFolder folder;
  const CapturedLog log;
  const Ref names = LambdaCallback({.on_epoch_end = [](int64_t epoch, Logs& logs) {
    for (const char* name : {"\t=1", "+a", "-b", "=SUM(1,2)", "@c", "d;=1", "e\"f"}) logs.set(name, -1);
    logs.set("val_list", std::vector<double>{0.1, kNaN});
    if (epoch > 0) logs.set("late", 1);
  }});
  Sequential model = sliding_model();
  train(model, {names, CSVLogger(folder.file("log.csv"))}, {3});
  EXPECT_THAT(file_content(folder.file("log.csv")),
              ::testing::StartsWith("epoch,\"'\t=1\",'+a,'-b,\"'=SUM(1,2)\",'@c,\"d;=1\",\"e\"\"f\",loss,val_list\r\n"
                                    "0,-1,-1,-1,-1,-1,-1,-1,101,\"[0.1, nan]\"\r\n1,"));
  EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("\"late\"")));
}

TEST(CsvLogger, AFailedWriteLeavesWholeRows) {
  const TemporaryFolder folder;
  const std::string path = folder.file("log.csv");
  const std::string first = "epoch,loss,val_loss\r\n0,101,NA\r\n";
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const Ref fill_disk = LambdaCallback({.on_epoch_end = [&](int64_t, Logs&) {
    const rlimit limit{first.size() + 3, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }});
  Sequential model = sliding_model();
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const auto result = throws_with([&] { train(model, {fill_disk, CSVLogger(path)}, {2}); }, {path, "cannot write"});
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(result);
  EXPECT_EQ(file_content(path), first);
}

TEST(Loggers, ABadPlaceIsFoundBeforeTraining) {
  const TemporaryFolder folder;
  const std::string place = put_file(folder.file("file"), "") + "/log";
  for (const Ref<Callback>& logger :
       Callbacks{CSVLogger(place), TensorBoard({.log_dir = place}), TimeHistory(1, 1, {.logdir = place})}) {
    Sequential model = sliding_model();
    EXPECT_TRUE(throws_with([&] { train(model, {logger}); }, {place}));
    EXPECT_EQ(weight_of(model), 1);
  }
}

TEST(EventWriter, WritesScalarsAndHistograms) {
  ASSERT_EQ(masked_crc("123456789"), 0xc78ab0e5);
  const TemporaryFolder folder;
  const std::string long_tag(300, 'a');
  constexpr int64_t kLate = int64_t{1} << 40;
  EventWriter writer(folder.file("a/b"));
  writer.scalar(long_tag, -2.5, kLate);
  writer.histogram("spread", Tensor({0.0, 1.5, 1.75, 30.0, kNaN}, {5}), 3);
  writer.histogram("same", Tensor({7, 7}, {2}), 4);
  writer.histogram("none", Tensor({kNaN}, {1}), 5);
  writer.histogram("vast", Tensor({-1.7e308, 1.7e308}, {2}), 6);
  writer.flush();

  const Events events = read_events(folder.file("a/b"));
  EXPECT_EQ(events.scalars, (Scalars{{long_tag, {{kLate, -2.5}}}}));
  ASSERT_EQ(events.histograms.size(), 3);
  const EventHistogram& spread = events.histograms.at("spread").at(0);
  EXPECT_EQ(spread.step, 3);
  EXPECT_THAT(spread.figures, ElementsAre(0, 30, 4, 33.25, 905.3125));
  EXPECT_EQ(spread.limits, ops::arange(1, 31).to_vector<double>());
  std::vector<double> counts(30);
  counts[0] = counts[29] = 1;
  counts[1] = 2;
  EXPECT_EQ(spread.counts, counts);
  EXPECT_THAT(events.histograms.at("same").at(0).limits, ElementsAre(7));
  EXPECT_THAT(events.histograms.at("same").at(0).counts, ElementsAre(2));
  EXPECT_EQ(events.histograms.at("vast").at(0).counts.back(), 1);
}

TEST(EventWriter, RewindsOnlyItsOwnKindOfFile) {
  const TemporaryFolder folder;
  const std::string other = put_file(folder.file("notes"), "text");
  EventWriter writer(folder.path());
  EXPECT_TRUE(throws_with([&] { writer.rewind(Config::dict({{"file", "notes"}, {"size", 0}})); }, {"notes"}));
  EXPECT_EQ(file_content(other), "text");

  EventWriter lost(folder.file("lost"));
  lost.rewind(Config::dict({{"file", "events.out.tfevents.1"}, {"size", 100}}));
  lost.scalar("a", 1, 2);
  lost.flush();
  EXPECT_EQ(read_events(folder.file("lost")).scalars, (Scalars{{"a", {{2, 1}}}}));
}

TEST_P(Logging, TensorBoardUsesKerasTagsAndFolders) {
  const TemporaryFolder folder;
  Sequential model = sliding_model();
  train(model, {TensorBoard({.log_dir = folder.path(), .histogram_freq = 2})}, {3, 2, 2});
  EXPECT_THAT(folder_names(folder.path()), ElementsAre("train", "validation"));
  const Events training = read_events(folder.file("train"));
  EXPECT_EQ(training.scalars, (Scalars{{"epoch_loss", {{0, 100.5}, {1, 98.5}, {2, 96.5}}},
                                       {"epoch_learning_rate", {{0, 1}, {1, 1}, {2, 1}}}}));
  EXPECT_EQ(read_events(folder.file("validation")).scalars,
            (Scalars{{"epoch_loss", {{1, 97}}}, {"evaluation_loss_vs_iterations", {{4, 97}}}}));
  const auto& histograms = training.histograms.at(model.weights()[0].name() + "/histogram");
  ASSERT_EQ(histograms.size(), 2);
  EXPECT_EQ(histograms[1].step, 2);
  EXPECT_THAT(histograms[1].figures, ElementsAre(-5, -5, 1, -5, 25));
}

TEST(TensorBoard, KeepsWeightsOfOneNameApart) {
  struct Twins : Layer, Trainer {
    Variable a = add_weight("w", {1});
    Variable b = add_weight("w", {1});
    TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x.leaf() * a + b; }
  };
  const TemporaryFolder folder;
  Twins model;
  model.compile({.loss = "mse"});
  train(model, {TensorBoard({.log_dir = folder.path(), .histogram_freq = 1})});
  EXPECT_EQ(read_events(folder.file("train")).histograms.size(), 2);
}

TEST_P(Logging, TensorBoardWritesBatchesAndTheRateThatFitReturns) {
  const TemporaryFolder folder;
  Sequential model = sliding_model();
  model.set_steps_per_execution(2);
  train(model,
        {script({1, 1}, "score"), callbacks::ReduceLROnPlateau({.monitor = "score", .patience = 1, .mode = "max"}),
         TensorBoard({.log_dir = folder.path(), .write_steps_per_second = true, .update_freq = 3})},
        {2, 4});
  EXPECT_THAT(folder_names(folder.path()), ElementsAre("train"));
  const Scalars scalars = read_events(folder.file("train")).scalars;
  EXPECT_EQ(scalars.at("batch_loss"), (Series{{4, 99.5}, {6, 96.5}}));
  EXPECT_EQ(scalars.at("epoch_learning_rate"), (Series{{0, 1}, {1, 1}}));
  for (const char* tag : {"batch_steps_per_second", "epoch_steps_per_second"}) {
    ASSERT_EQ(scalars.at(tag).size(), 2);
    EXPECT_GT(scalars.at(tag)[1].second, 0);
  }
}

TEST_P(Logging, TimeHistoryGivesTheFiguresWorkedOutOnPaper) {
  // From 1000, an epoch has 1 s of setup, 3 steps and 2 s of validation. The first step takes 7 s, and the others 1 s.
  // So steps end at 1008, 1009, 1010, 1014, 1015 and 1016, and epochs at 1012 and 1018.
  double time = 1000;
  const Ref work = LambdaCallback({.on_train_batch_end = [&](int64_t, const Logs&) { time += time == 1001 ? 7 : 1; },
                                   .on_test_end = [&](const Logs&) { time += 2; }});
  const Ref setup = LambdaCallback({.on_epoch_begin = [&](int64_t) { time += 1; }});
  const TemporaryFolder folder;
  const CapturedLog log;
  const Ref timer = TimeHistory(10, 2, {.initial_step = 100, .logdir = folder.path()}, [&] { return time; });
  Sequential model = sliding_model();
  train(model, {work, timer, setup}, {2, 3, 1});

  EXPECT_EQ(timer->timestamp_log(), (std::vector<BatchTimestamp>{{100, 1001}, {102, 1009}, {104, 1014}, {106, 1016}}));
  EXPECT_THAT(timer->epoch_runtime_log(), ElementsAre(12, 6));
  EXPECT_EQ(timer->global_steps(), 106);
  EXPECT_EQ(timer->global_batch_size(), 10);
  EXPECT_DOUBLE_EQ(timer->average_steps_per_second(), 6.0 / 18);
  EXPECT_DOUBLE_EQ(timer->average_examples_per_second(), 60.0 / 18);
  EXPECT_DOUBLE_EQ(timer->get_examples_per_sec(), 40.0 / 7);
  EXPECT_EQ(timer->get_examples_per_sec(0), 4);
  EXPECT_EQ(timer->get_examples_per_sec(2), 10);
  EXPECT_TRUE(throws_with([&] { timer->get_examples_per_sec(3); }, {"warmup of 3", "4 timestamps"}));
  EXPECT_EQ(timer->get_startup_time(990), 11);
  EXPECT_EQ(timer->first_batch_start_time(), 1001);
  EXPECT_EQ(timer->first_batch_end_time(), 1008);
  EXPECT_EQ(timer->train_finish_time(), 1018);
  EXPECT_EQ(read_events(folder.path()).scalars, (Scalars{{"steps_per_second", {{102, 0.25}, {104, 0.4F}, {106, 1}}},
                                                         {"examples_per_second", {{102, 2.5}, {104, 4}, {106, 10}}}}));
  EXPECT_THAT(log.text, HasSubstr("TimeHistory: steps 102 to 104 took 5.00 s, 4.00 examples a second\n"));
}

TEST_P(Logging, TimeHistoryCountsEveryStepOfAnExecution) {
  double time = 0;
  const Ref work = LambdaCallback({.on_train_batch_end = [&](int64_t, const Logs&) { time += 2; }});
  const Ref timer = TimeHistory(8, 3, {}, [&] { return time; });
  const CapturedLog log;
  Sequential model = sliding_model();
  model.set_steps_per_execution(4);
  train(model, {work, timer}, {1, 10});
  EXPECT_EQ(timer->timestamp_log(), (std::vector<BatchTimestamp>{{0, 0}, {4, 2}, {8, 4}}));
  EXPECT_DOUBLE_EQ(timer->average_examples_per_second(), 80.0 / 6);
}

TEST(TimeHistory, HasNoFiguresBeforeTraining) {
  const TimeHistory timer(1, 1);
  EXPECT_THROW(timer.average_examples_per_second(), StateError);
  EXPECT_THROW(timer.get_examples_per_sec(0), StateError);
  EXPECT_THROW(timer.get_startup_time(0), StateError);
  EXPECT_THROW(timer.first_batch_end_time(), StateError);
  EXPECT_THROW(timer.train_finish_time(), StateError);
}

}  // namespace
}  // namespace cornu::testing
