#include <cornu/trainer/data/images.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <malloc.h>

#include <algorithm>
#include <filesystem>

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// A folder of pictures of one pixel, whose value tells which file it is.
class PictureFolder : public ::testing::Test {
 protected:
  PictureFolder() {
    for (int value = 0; const char* name : {"ant/a.png", "ant/b.PNG", "ant/more/a.png", "bee/a.png", "bee/b.JPEG",
                                            "bee/c.Jpg", "cat/10.png", "cat/9.png"}) {
      put(name, value++);
    }
  }

  /// It is a PNG, whatever its name.
  void put(const std::string& name, int value) const {
    std::filesystem::create_directories(std::filesystem::path(folder.file(name)).parent_path());
    data::save_img(folder.file("new.png"), Tensor({value}, {1, 1, 1}), {.scale = false});
    std::filesystem::rename(folder.file("new.png"), folder.file(name));
  }

  data::ImageDataset open(data::ImageDatasetOptions options) const {
    options.color_mode = "grayscale";
    options.image_size = 1;
    return data::image_dataset_from_directory(folder.path(), options);
  }

  static Ints read(const Dataset& dataset, TensorTree Batch::* part = &Batch::x, int64_t pass = 0) {
    Ints values;
    for (const auto iterator = dataset.iterate(pass); const std::optional<Batch> batch = iterator->next();) {
      for (const int64_t value : ((*batch).*part).leaf().to_vector<int64_t>()) values.push_back(value);
    }
    return values;
  }

  TemporaryFolder folder;
  CapturedLog log;
};

TEST_F(PictureFolder, HasKerassDefaults) {
  const data::ImageDataset pictures = data::image_dataset_from_directory(folder.path());
  const Batch batch = pictures.iterate(0)->next().value();
  EXPECT_EQ(batch.x.leaf().spec(), (TensorSpec{{8, 256, 256, 3}, DType::Float32}));
  EXPECT_EQ(batch.y.leaf().spec(), (TensorSpec{{8}, DType::Int32}));
  EXPECT_THAT(pictures.class_names(), ElementsAre("ant", "bee", "cat"));
  EXPECT_EQ(pictures.file_paths()[2], folder.file("ant/more/a.png"));
  EXPECT_THAT(log.text, HasSubstr("8 pictures in 3 classes\n"));
  EXPECT_TRUE(log.warnings.empty());
}

TEST_F(PictureFolder, GivesLabelsInEachForm) {
  const auto labels = [&](data::ImageDatasetOptions options) {
    options.shuffle = false;
    return read(open(options), &Batch::y);
  };
  EXPECT_THAT(read(open({.batch_size = 3, .shuffle = false})), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(labels({.batch_size = std::nullopt}), ElementsAre(0, 0, 0, 1, 1, 1, 2, 2));
  EXPECT_THAT(labels({.label_mode = "binary", .class_names = {"cat", "ant"}}), ElementsAre(0, 0, 1, 1, 1));
  EXPECT_THAT(labels({.label_mode = "categorical", .class_names = {"cat", "ant"}}),
              ElementsAre(1, 0, 1, 0, 0, 1, 0, 1, 0, 1));
  const Ints given{5, 5, 10, 2, 2, 2, 2, 5};
  EXPECT_EQ(labels({.labels = given}), given);
  EXPECT_THAT(open({.labels = given}).class_names(), ElementsAre("2", "5", "10"));
  EXPECT_TRUE(open({.label_mode = std::nullopt}).iterate(0)->next()->y.is_none());
  EXPECT_EQ(open({.batch_size = 3}).size(), 3);
  EXPECT_EQ(open({.batch_size = std::nullopt}).size(), 8);
}

TEST_F(PictureFolder, ShufflesByTheSeedAndThePassOnAnyNumberOfThreads) {
  const Dataset pictures = open({.batch_size = 1, .seed = 3, .threads = 0});
  const Ints order = read(pictures);
  EXPECT_EQ(read(open({.batch_size = 1, .seed = 3, .threads = 4})), order);
  EXPECT_NE(read(open({.batch_size = 1, .seed = 4})), order);
  EXPECT_NE(read(pictures, &Batch::x, 1), order);
  EXPECT_TRUE(std::ranges::is_permutation(order, Ints{0, 1, 2, 3, 4, 5, 6, 7}));
  for (size_t i = 0; const int64_t label : read(pictures, &Batch::y)) EXPECT_EQ(label, order[i++] / 3);
}

TEST_F(PictureFolder, SplitsWithoutOverlap) {
  const data::ImageDataset validation = open({.seed = 1, .validation_split = 0.4, .subset = "validation"});
  Ints all = read(open({.seed = 1, .validation_split = 0.4, .subset = "training"}));
  EXPECT_EQ(all.size(), 5);
  EXPECT_EQ(validation.file_paths().size(), 3);
  for (const int64_t value : read(validation, &Batch::x, 5)) all.push_back(value);
  EXPECT_TRUE(std::ranges::is_permutation(all, Ints{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_FALSE(std::ranges::is_permutation(read(validation), Ints{5, 6, 7}));
  EXPECT_THAT(read(open({.shuffle = false, .validation_split = 0.4, .subset = "validation"})), ElementsAre(5, 6, 7));
}

TEST_F(PictureFolder, SkipsStrayFilesAndWarnsOfPicturesThatItLeavesOut) {
  for (const char* name : {"notes.txt", "ant/Thumbs.db", "ant/._a.png", "ant/.DS_Store", "bee/x.gif", "bee/y.BMP"}) {
    put_file(folder.file(name), "stray");
  }
  put(".cache/a.png", 9);
  put("ant/.checkpoints/a.png", 9);
  put("loose.png", 9);
  std::filesystem::create_directory(folder.file("dog"));
  std::filesystem::create_directory_symlink(folder.file("cat"), folder.file("bee/link"));
  EXPECT_THAT(read(open({.shuffle = false})), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  EXPECT_THAT(log.text, HasSubstr("8 pictures in 4 classes; other files skipped: 5\n"));
  EXPECT_THAT(log.warnings, ElementsAre(HasSubstr("x.gif and 1 more are left out"), HasSubstr("loose.png is left out"),
                                        HasSubstr("follow_links"), HasSubstr("no picture: dog")));

  EXPECT_THAT(read(open({.shuffle = false, .follow_links = true})), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 6, 7));
  std::filesystem::create_directory_symlink(folder.file("ant"), folder.file("ant/more/loop"));
  EXPECT_TRUE(throws_with([&] { open({.follow_links = true}); }, {"ant/more/loop", "leads back"}));
}

TEST_F(PictureFolder, ADamagedPictureIsNamedWhenItsBatchIsDue) {
  put_file(folder.file("bee/b.JPEG"), "\xFF\xD8\xFF\xE0");
  const auto iterator = open({.batch_size = 4, .shuffle = false}).iterate(0);
  EXPECT_TRUE(has_values(iterator->next()->x, {0, 1, 2, 3}));
  EXPECT_TRUE(throws_with([&] { iterator->next(); }, {folder.file("bee/b.JPEG"), "JPEG picture can't be read"}));
}

TEST_F(PictureFolder, RefusesBadArguments) {
  const std::vector<std::pair<data::ImageDatasetOptions, std::string>> cases{
      {{.labels = Ints{1, 2}}, "2 labels for 8 pictures"},
      {{.labels = Ints(8, 1), .label_mode = "categorical"}, "count from 0"},
      {{.labels = Ints(8, int64_t{1} << 40)}, "int32"},
      {{.labels = Ints(8), .label_mode = std::nullopt}, "need a label_mode"},
      {{.labels = Ints(8), .class_names = {"ant"}}, "class_names"},
      {{.label_mode = "one_hot"}, "one_hot"},
      {{.label_mode = "binary"}, "needs 2 classes, got 3"},
      {{.class_names = {"ant", "dog"}}, "\"dog\", but the subfolders are: ant, bee, cat"},
      {{.class_names = {"ant", "ant"}}, "twice"},
      {{.color_mode = "cmyk"}, "cmyk"},
      {{.batch_size = 0}, "batch_size"},
      {{.image_size = {4, 0}}, "image_size"},
      {{.image_size = {4, 4, 3}}, "(4, 4, 3)"},
      {{.validation_split = 1}, "below 1"},
      {{.validation_split = 0.5, .subset = "training"}, "needs a seed"},
      {{.seed = 1, .validation_split = 0.5, .subset = "both"}, "a call for each"},
      {{.seed = 1, .validation_split = 0.1, .subset = "training"}, "none of the 8"},
      {{.subset = "training"}, "needs a validation_split"},
      {{.interpolation = "linear"}, "\"bilinear\""},
      {{.crop_to_aspect_ratio = true, .pad_to_aspect_ratio = true}, "not both"},
      {{.data_format = "NHWC"}, "NHWC"},
      {{.threads = -1}, "threads"},
  };
  for (const auto& bad : cases) {
    EXPECT_TRUE(throws_with([&] { data::image_dataset_from_directory(folder.path(), bad.first); }, {bad.second}));
  }
  EXPECT_TRUE(throws_with([&] { data::image_dataset_from_directory(folder.file("none")); }, {"none", "cannot list"}));
  EXPECT_TRUE(throws_with([&] { data::image_dataset_from_directory(folder.file("cat")); },
                          {"found no", "10.png and 1 more", "subfolder of its class"}));
}

// Each picture takes 4,096 bytes once it is resized. Without threads, all memory is in the heap that is measured.
TEST_F(PictureFolder, MemoryGrowsOnlyByTheNamesOfTheFiles) {
  // A sanitizer has its own heap.
  const auto sanitized = reinterpret_cast<size_t (*)()>(dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes"));
  const auto in_use = [&] {
    return static_cast<int64_t>(sanitized != nullptr ? sanitized() : mallinfo2().uordblks + mallinfo2().hblkhd);
  };
  const auto peak_with = [&](int first, int count) {
    for (int i = first; i < count; ++i) {
      std::filesystem::create_hard_link(folder.file("ant/a.png"), folder.file("ant/" + std::to_string(i) + ".png"));
    }
    const int64_t before = in_use();
    int64_t peak = 0;
    const auto pictures =
        data::image_dataset_from_directory(folder.path(), {.color_mode = "grayscale", .image_size = 32, .threads = 0});
    for (const auto iterator = pictures.iterate(0); const auto batch = iterator->next();)
      peak = std::max(peak, in_use());
    return peak - before;
  };
  const int64_t few = peak_with(0, 500);
  EXPECT_GT(few, 32 * 4096);
  EXPECT_LT(peak_with(500, 5000) - few, 4500 * 64);
}

}  // namespace
}  // namespace cornu::testing
