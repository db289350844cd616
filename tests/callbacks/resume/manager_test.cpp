// The checkpoint manager, its files, and SimpleCheckpoint.

#include <cornu/callbacks/by_name.h>
#include <cornu/callbacks/simple_checkpoint.h>
#include <cornu/layers/core/dense.h>
#include <cornu/trainer/optimizers/adam.h>
#include <cornu/trainer/optimizers/sgd.h>

#include "tests/callbacks/resume/runs.h"

#include <sys/resource.h>
#include <zlib.h>

#include <csignal>

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kSample = "callbacks/resume/version_1/step-1.ckpt";

Ref<Sequential> built_model(int64_t seed, int64_t units = 5) {
  Ref<Sequential> model = noisy_model(seed, units);
  model->build_for({kUnknown, 3});
  return model;
}

/// y = w x + b, from w = 1 and b = 0, with momentum.
Ref<Sequential> line_model() {
  const Ref model = Sequential{Input({1}), layers::Dense(1, {.kernel_initializer = "ones"})};
  model->compile({.optimizer = optimizers::SGD(0.125, {.momentum = 0.5}), .loss = "mse"});
  return model;
}

template <class T>
std::string raw(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(T)};
}

/// A file as docs/resume.md lays it out, with right checksums whatever it holds.
std::string file_of(uint32_t version, const std::string& header, const std::string& data = "") {
  std::string file;
  uLong checksum = 0;
  for (const std::string& part : {"CORNUCKP" + raw(version), raw<uint64_t>(header.size()) + header, data}) {
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(part.data()), part.size());
    file += part + raw(static_cast<uint32_t>(checksum));
  }
  return file;
}

class Manager : public ::testing::Test {
 protected:
  void train() const { model_->fit(inputs(8), targets(8), {.batch_size = 4, .verbose = 0}); }

  ScopedSetting setting_{{.mode = Mode::Eager}};
  TemporaryFolder folder_;
  CheckpointManager manager_{folder_.file("a/b"), {.max_to_keep = 3}};
  Ref<Sequential> model_ = built_model(kFirstSeed);
  CapturedLog log_;
};

TEST_F(Manager, SimpleCheckpointNumbersByStepAndKeepsTheNewest) {
  // Three steps an epoch. By their names, 12 and 15 would sort before 9.
  model_->fit(inputs(10), targets(10),
              {.batch_size = 4, .epochs = 5, .verbose = 0, .callbacks = {callbacks::SimpleCheckpoint(manager_)}});
  EXPECT_THAT(manager_.steps(), ElementsAre(9, 12, 15));
  EXPECT_THAT(folder_names(manager_.directory()), ElementsAre(".lock", "step-12.ckpt", "step-15.ckpt", "step-9.ckpt"));
  const Ref<Sequential> other = built_model(8);
  EXPECT_EQ(manager_.restore_latest(*other), 15);
  EXPECT_EQ(state_bits(*other), state_bits(*model_));
  manager_.restore(*other, 9);
  EXPECT_EQ(other->optimizer()->step_counter().value().item(), 9);
  EXPECT_TRUE(throws_with([&] { manager_.restore(*other, 6); }, {"step-6.ckpt", "No such file"}));
}

TEST_F(Manager, SimpleCheckpointIsMadeByNameAndCanKeepAll) {
  const Config arguments = Config::dict({{"directory", folder_.path()}, {"max_to_keep", Config()}});
  model_->fit(inputs(4), targets(4),
              {.epochs = 7, .verbose = 0, .callbacks = {callbacks::by_name("SimpleCheckpoint", arguments)}});
  EXPECT_THAT(CheckpointManager(folder_.path()).steps(), ElementsAre(1, 2, 3, 4, 5, 6, 7));
}

TEST_F(Manager, TrainingGoesOnFromACheckpointWithTheSameBits) {
  manager_.save(*model_);
  train();
  const std::string after_one = state_bits(*model_);
  manager_.save(*model_);
  train();
  const std::string after_two = state_bits(*model_);

  // The first was written before the optimizer had slots, so those that it has now must be emptied.
  manager_.restore(*model_, 0);
  train();
  EXPECT_EQ(state_bits(*model_), after_one);
  model_ = built_model(8);
  manager_.restore_latest(*model_);
  train();
  EXPECT_EQ(state_bits(*model_), after_two);
}

TEST_F(Manager, AModelWithoutAnOptimizerTakesTheWeights) {
  const Ref<Sequential> trained = line_model();
  trained->set_weights({Tensor({3.0F}, {1, 1}), Tensor({4.0F}, {1})});
  manager_.save(*trained, 5);
  Sequential plain{Input({1}), layers::Dense(1)};
  EXPECT_EQ(manager_.restore_latest(plain), 5);
  EXPECT_TRUE(has_values(plain.predict_on_batch(Tensor({2.0F}, {1, 1})).leaf(), {10}));
  EXPECT_TRUE(throws_with([&] { manager_.save(plain); }, {"no optimizer to count its steps"}));
}

TEST_F(Manager, WithoutCheckpointsNothingIsRestoredOrMade) {
  EXPECT_EQ(manager_.restore_latest(*model_), std::nullopt);
  EXPECT_THAT(folder_names(folder_.path()), IsEmpty());
}

TEST_F(Manager, BadArgumentsAreRefused) {
  EXPECT_TRUE(throws_with([] { CheckpointManager(""); }, {"name is empty"}));
  EXPECT_TRUE(throws_with([] { CheckpointManager("x", {.max_to_keep = 0}); }, {"max_to_keep must be positive"}));
  EXPECT_TRUE(throws_with([&] { manager_.save(*model_, -1); }, {"step must be 0 or more"}));
  EXPECT_TRUE(throws_with([&] { manager_.save(*noisy_model(1)); }, {"must be built"}));
  const std::string file = put_file(folder_.file("file"), "mine");
  EXPECT_TRUE(throws_with([&] { CheckpointManager(file).save(*model_); }, {file, "cannot make the folder"}));
}

TEST_F(Manager, ACheckpointThatDoesNotFitChangesNothing) {
  train();
  manager_.save(*model_);
  const Ref<Sequential> wider = built_model(8, 6);
  const Ref<Sequential> with_sgd = built_model(8);
  with_sgd->compile({.optimizer = "sgd", .loss = "mse"});
  const Ref<Sequential> with_more_slots = built_model(8);
  with_more_slots->compile({.optimizer = optimizers::Adam(1e-3, {.amsgrad = true}), .loss = "mse"});
  with_more_slots->optimizer()->build(with_more_slots->trainable_variables());
  const std::vector<std::pair<Ref<Sequential>, std::vector<std::string>>> cases = {
      {wider, {"step-2.ckpt", "another model", "(3, 5)", "(3, 6)"}},
      {with_sgd, {"another optimizer", "Adam", "SGD"}},
      {with_more_slots, {"another optimizer"}}};
  for (const auto& [model, words] : cases) {
    const std::string before = state_bits(*model);
    EXPECT_TRUE(throws_with([&] { manager_.restore_latest(*model); }, words));
    EXPECT_EQ(state_bits(*model), before);
  }
}

TEST_F(Manager, AnyChangedByteAndAnyCutFallsBackWithAWarning) {
  const Ref<Sequential> model = line_model();
  manager_.save(*model, 1);
  const std::string first = state_bits(*model);
  model->set_weights({Tensor({3.0F}, {1, 1}), Tensor({4.0F}, {1})});
  const std::string whole = file_content(manager_.save(*model, 2));
  std::vector<std::string> damaged = {whole + '\0'};
  for (size_t i = 0; i < whole.size(); ++i) {
    damaged.push_back(whole.substr(0, i));
    damaged.emplace_back(whole)[i] ^= 0x10;
  }
  for (const std::string& content : damaged) {
    put_file(manager_.path(2), content);
    log_.warnings.clear();
    ASSERT_EQ(manager_.restore_latest(*model), 1);
    ASSERT_THAT(log_.warnings, ElementsAre(AllOf(HasSubstr("step-2.ckpt is damaged"), HasSubstr("back to step 1"))));
    ASSERT_EQ(state_bits(*model), first);
  }
}

TEST_F(Manager, WithNoWholeCheckpointItIsAnErrorThatChangesNothing) {
  std::string content = file_content(manager_.save(*built_model(8)));
  content[content.size() - 5] ^= 1;
  put_file(manager_.path(0), content);
  const std::string before = state_bits(*model_);
  EXPECT_TRUE(
      throws_with([&] { manager_.restore_latest(*model_); }, {"checksum of its tensors", "No whole checkpoint"}));
  EXPECT_EQ(state_bits(*model_), before);
}

TEST_F(Manager, SizesAreCheckedBeforeMemoryIsTaken) {
  manager_.claim();
  const auto with_shape = [](const std::string& shape) {
    return file_of(1, R"({"tensors": [{"dtype": "float64", "shape": )" + shape + "}]}");
  };
  for (const std::string& content :
       {with_shape("[1000000000000000]"), with_shape("[4611686018427387904, 8]"), with_shape("[-2]"),
        with_shape("[null]"), file_of(1, "[]"), file_of(1, "").substr(0, 16) + raw(uint64_t{1} << 50)}) {
    put_file(manager_.path(1), content);
    EXPECT_TRUE(throws_with([&] { manager_.restore(*model_, 1); }, {"step-1.ckpt is damaged"}));
  }
}

TEST_F(Manager, ALaterVersionIsRefusedAndNotPassedOver) {
  manager_.save(*model_, 1);
  put_file(manager_.path(2), file_of(2, "whatever it may be"));
  EXPECT_TRUE(throws_with([&] { manager_.restore_latest(*model_); }, {"version 2", "a later Cornu wrote it"}));
}

// The sample is the backup of `line_model` after one step on x = 1, y = 2. Both gradients were -2, so each weight and
// its velocity grew by 0.25. In the second step they are -1, and each velocity is 0.125 + 0.125.
TEST_F(Manager, ReadsVersion1) {
  const std::string sample = file_content(kSample);
  put_file(folder_.file("step-1.ckpt"), sample);
  Ref<Sequential> model = line_model();
  EXPECT_EQ(CheckpointManager(folder_.path()).restore_latest(*model), 1);
  EXPECT_TRUE(has_values(model->weights()[0], {1.25}, 0));
  EXPECT_TRUE(has_values(model->weights()[1], {0.25}, 0));

  model = line_model();
  const History history =
      model->fit(Tensor({1.0F}, {1, 1}), Tensor({2.0F}, {1, 1}),
                 {.epochs = 2, .verbose = 0, .callbacks = {callbacks::BackupAndRestore(folder_.path())}});
  EXPECT_THAT(history["loss"], ElementsAre(1, 0.25));
  EXPECT_TRUE(has_values(model->weights()[0], {1.5}, 0));
}

TEST_F(Manager, LaterCheckpointsAreSetAsideAndNotLost) {
  const std::string later = file_content(manager_.save(*model_, 20));
  manager_.save(*model_, 10);
  EXPECT_THAT(manager_.steps(), ElementsAre(10));
  EXPECT_EQ(file_content(manager_.path(20) + ".old"), later);
  EXPECT_THAT(log_.warnings, ElementsAre(HasSubstr("set aside")));
}

TEST_F(Manager, ClearsWhatAKilledRunLeftAndNothingElse) {
  for (const char* name : {".cornu-123-0.tmp", ".lock", "notes.tmp", "step-007.ckpt", "step-x.ckpt"}) {
    put_file(folder_.file(name), "?");
  }
  CheckpointManager(folder_.path(), {.max_to_keep = 1}).save(*model_, 9);
  EXPECT_THAT(folder_names(folder_.path()), ElementsAre("notes.tmp", "step-007.ckpt", "step-9.ckpt", "step-x.ckpt"));
}

TEST_F(Manager, OneWritesAndAnyRead) {
  manager_.save(*model_, 1);
  const CheckpointManager other(manager_.directory());
  EXPECT_TRUE(throws_with([&] { other.save(*model_, 2); }, {"another run is using this folder"}));
  EXPECT_EQ(other.restore_latest(*model_), 1);
  manager_ = other;
  other.save(*model_, 2);
  EXPECT_THAT(other.steps(), ElementsAre(1, 2));
}

/// Whether a save that runs out of room, at any of several points, is an error that leaves the folder as it was.
bool survives_a_full_disk() {
  const ScopedSetting setting({.mode = Mode::Eager});
  const TemporaryFolder folder;
  const CheckpointManager manager(folder.path(), {.max_to_keep = 1});
  const Ref<Sequential> model = built_model(kFirstSeed);
  // It is made first, since a new seed would change the length of the later files.
  const Ref<Sequential> trained = built_model(8);
  const std::string whole = file_content(manager.save(*model, 1));
  rlimit unlimited{};
  bool good = getrlimit(RLIMIT_FSIZE, &unlimited) == 0 && std::signal(SIGXFSZ, SIG_IGN) != SIG_ERR;
  for (const rlim_t room : {size_t{0}, whole.size() / 2, whole.size() - 1}) {
    const rlimit limit{room, unlimited.rlim_max};
    good &= setrlimit(RLIMIT_FSIZE, &limit) == 0;
    for (const int64_t step : {1, 2}) {
      good &= bool{throws_with([&] { manager.save(*model, step); }, {manager.path(step), "File too large"})};
    }
    const FitOptions options{.verbose = 0, .callbacks = {callbacks::BackupAndRestore(folder.file("backup"))}};
    good &= bool{throws_with([&] { trained->fit(inputs(4), targets(4), options); }, {"File too large"})};
    good &= setrlimit(RLIMIT_FSIZE, &unlimited) == 0 && folder_names(folder.file("backup")).empty();
    good &= folder_names(folder.path()) == std::vector<std::string>{".lock", "backup", "step-1.ckpt"};
    good &= file_content(manager.path(1)) == whole;
  }
  return good && manager.restore_latest(*model) == 1;
}

TEST(FullDiskDeathTest, IsAnErrorThatLeavesTheLastCheckpointWhole) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(std::_Exit(survives_a_full_disk() ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cornu::testing
