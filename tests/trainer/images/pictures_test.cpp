#include <cornu/core/ops/ops.h>
#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/data/images.h>

#include "tests/support/files.h"
#include "tests/support/support.h"

#include <cmath>
#include <sstream>

namespace cornu::testing {
namespace {

std::string sample_picture(const std::string& name) { return "trainer/images/pictures/" + name; }

/// What record_keras.py wrote under keys that do or don't start with a size.
std::vector<std::pair<std::string, Tensor>> recorded_pictures(bool resized) {
  const TensorTree all = data::load_npz("trainer/images/expected.npz");
  std::vector<std::pair<std::string, Tensor>> chosen;
  for (const std::string& key : all.keys()) {
    if ((key[0] <= '9') == resized) chosen.emplace_back(key, all[key]);
  }
  return chosen;
}

TEST(Pictures, EachKindOfFileGivesThePixelsOfKerasOrPillow) {
  const auto cases = recorded_pictures(false);
  ASSERT_EQ(cases.size(), 47);
  for (const auto& [key, expected] : cases) {
    const size_t space = key.find(' ');
    const Tensor pixels = data::load_img(sample_picture(key.substr(0, space)), {.color_mode = key.substr(space + 1)});
    EXPECT_TRUE(same_bits(pixels, expected)) << key;
  }
}

TEST(Pictures, AreResizedAsInKeras) {
  const TemporaryFolder folder;
  put_file(folder.file("a.png"), file_content(sample_picture("grey.png")));
  const auto cases = recorded_pictures(true);
  ASSERT_EQ(cases.size(), 30);
  for (const auto& [key, expected] : cases) {
    int64_t height = 0;
    int64_t width = 0;
    std::string method;
    std::string fit;
    std::istringstream(key) >> height >> width >> method >> fit;
    const auto pictures = data::image_dataset_from_directory(folder.path(), {.label_mode = std::nullopt,
                                                                             .color_mode = "grayscale",
                                                                             .image_size = {height, width},
                                                                             .interpolation = method,
                                                                             .crop_to_aspect_ratio = fit == "crop",
                                                                             .pad_to_aspect_ratio = fit == "pad",
                                                                             .verbose = false});
    const Tensor x = pictures.iterate(0)->next()->x;
    EXPECT_TRUE(all_close(x[0] / 255, ops::cast(expected, DType::Float32) / 255)) << key;
  }
}

TEST(Pictures, KeepTheirValuesAtTheirOwnSizeInEitherLayout) {
  const TemporaryFolder folder;
  const Tensor pixels = data::load_img(put_file(folder.file("a.png"), file_content(sample_picture("rgb.png"))));
  for (const bool first : {false, true}) {
    const auto pictures =
        data::image_dataset_from_directory(folder.path(), {.label_mode = std::nullopt,
                                                           .image_size = {7, 10},
                                                           .data_format = first ? "channels_first" : "channels_last",
                                                           .verbose = false});
    const Tensor x = pictures.iterate(0)->next()->x;
    EXPECT_TRUE(same_bits(x[0], ops::cast(first ? ops::transpose(pixels, {2, 0, 1}) : pixels, DType::Float32)));
  }
}

TEST(Pictures, ADamagedFileIsNamedWithTheCause) {
  const TemporaryFolder folder;
  const std::string png = file_content(sample_picture("rgb.png"));
  const std::string jpeg = file_content(sample_picture("rgb.jpg"));
  const auto changed = [](std::string file, size_t at, std::string_view bytes) {
    return file.replace(at, bytes.size(), bytes);
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "empty"},
      {"<html>", "not a JPEG or PNG"},
      {png.substr(0, 100), "cut off"},
      {changed(png, 18, "\x01"), "CRC"},
      {jpeg.substr(0, jpeg.size() - 10), "Premature end"},
      {changed(jpeg, jpeg.find("\xFF\xC0") + 5, "\xF0\x01\xF0\x01"), "too large"},
  };
  for (const auto& [content, cause] : cases) {
    const std::string path = put_file(folder.file("bad.png"), content);
    EXPECT_TRUE(throws_with([&] { data::load_img(path); }, {path, cause}));
  }
  EXPECT_TRUE(throws_with([&] { data::load_img(folder.file("none.png")); }, {"none.png"}));
  EXPECT_TRUE(throws_with([&] { data::load_img(sample_picture("rgb.png"), {.color_mode = "grey"}); }, {"grayscale"}));
}

TEST(Pictures, StrayBytesBetweenThePartsOfAJpegAreNoDamage) {
  const TemporaryFolder folder;
  std::string jpeg = file_content(sample_picture("rgb.jpg"));
  jpeg.insert(jpeg.find("\xFF\xC0"), "stray");
  EXPECT_TRUE(
      same_bits(data::load_img(put_file(folder.file("a.jpg"), jpeg)), data::load_img(sample_picture("rgb.jpg"))));
}

TEST(Pictures, AFileThatIsCutAnywhereIsRefused) {
  const TemporaryFolder folder;
  for (const char* name : {"palette_alpha.png", "interlaced16.png", "turned6.jpg", "progressive.jpg"}) {
    const std::string whole = file_content(sample_picture(name));
    for (size_t size = 0; size + 2 < whole.size(); ++size) {
      EXPECT_THROW(data::load_img(put_file(folder.file("cut"), whole.substr(0, size))), FileError) << name << size;
    }
  }
}

TEST(Pictures, AreSavedAsPng) {
  const TemporaryFolder folder;
  const std::string path = folder.file("a.PNG");
  for (const std::string mode : {"grayscale", "rgb", "rgba"}) {
    const Tensor pixels = data::load_img(sample_picture("rgba.png"), {.color_mode = mode});
    data::save_img(path, pixels, {.scale = false});
    EXPECT_TRUE(same_bits(data::load_img(path, {.color_mode = mode}), pixels)) << mode;
  }
  const Tensor ramp({-1.0, 0.0, 3.0}, {1, 3, 1});
  data::save_img(path, ramp);
  EXPECT_TRUE(throws_with([&] { data::save_img(path, ramp, {.scale = false}); }, {"0 to 255", "-1"}));
  EXPECT_TRUE(throws_with([&] { data::save_img(path, ramp * NAN); }, {"not finite"}));
  EXPECT_TRUE(throws_with([&] { data::save_img(path, ramp[0]); }, {"(3, 1)"}));
  EXPECT_TRUE(throws_with([&] { data::save_img(folder.file("a.jpg"), ramp); }, {"a.jpg", ".png"}));
  EXPECT_TRUE(has_values(data::load_img(path, {.color_mode = "grayscale"}), {0, 63, 255}));
}

}  // namespace
}  // namespace cornu::testing
