#pragma once
// JPEG and PNG files. A picture is told by its content, and is turned upright as its EXIF data says. One that can't be
// read is a FileError that names it.

#include <cornu/core/ops/axes.h>
#include <cornu/trainer/data/dataset.h>

namespace cornu::data {

class ImageFiles;

/// Options of `load_img`.
struct LoadImageOptions {
  std::string color_mode = "rgb";  ///< "grayscale", "rgb" or "rgba".
};

/// A picture as uint8 of shape (height, width, channels). Of 16-bit values, the high byte is kept.
Tensor load_img(const std::string& path, const LoadImageOptions& options = {});

/// Options of `save_img`.
struct SaveImageOptions {
  bool scale = true;  ///< Stretches the values to fill 0 to 255. Without it they must lie there.
};

/// Writes a `.png` file, atomically, from a tensor of shape (height, width, channels) with 1, 3 or 4 channels.
void save_img(const std::string& path, const Tensor& x, const SaveImageOptions& options = {});

/// Options of `image_dataset_from_directory`.
struct ImageDatasetOptions {
  /// The class of each picture, in the sorted order of their paths. By default each subfolder is a class.
  std::optional<Ints> labels = {};
  /// "int", "categorical" or "binary". With none there are no targets, and the subfolders have no meaning.
  std::optional<std::string> label_mode = "int";
  std::vector<std::string> class_names = {};  ///< The subfolders to read, in their order. By default all, sorted.
  std::string color_mode = "rgb";             ///< "grayscale", "rgb" or "rgba".
  std::optional<int64_t> batch_size = 32;     ///< With none, each element is one sample.
  Sizes image_size = {256, 256};              ///< {height, width}, or one number for both.
  bool shuffle = true;
  std::optional<int64_t> seed = {};  ///< Also decides the split, so both subsets need the same.
  double validation_split = 0;
  std::string subset = {};  ///< With a split, "training" or "validation".
  /// "bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian" or "mitchellcubic".
  std::string interpolation = "bilinear";
  bool follow_links = false;  ///< Whether to enter links to folders below a class's folder.
  bool crop_to_aspect_ratio = false;
  bool pad_to_aspect_ratio = false;
  std::string data_format = "channels_last";
  bool verbose = true;
  std::optional<int> threads = {};  ///< Those that decode and resize. By default `thread_count()`, up to 8.
};

/// Batches of float32 pictures, with values from 0 to 255.
class ImageDataset final : public Dataset {
 public:
  /// For Cornu's own code.
  ImageDataset(Dataset batches, std::shared_ptr<const ImageFiles> files)
      : Dataset(std::move(batches)), files_(std::move(files)) {}

  /// The name of class 0, 1 and so on.
  const std::vector<std::string>& class_names() const;
  /// The pictures, in the order of a pass that does not shuffle.
  std::vector<std::string> file_paths() const;

 private:
  std::shared_ptr<const ImageFiles> files_;
};

/// The pictures under a folder. Only their names are read at once; each batch is decoded and resized on a background
/// thread shortly before it is needed. Files that are hidden, or not named `.jpg`, `.jpeg` or `.png`, are skipped.
ImageDataset image_dataset_from_directory(const std::string& directory, const ImageDatasetOptions& options = {});

}  // namespace cornu::data
