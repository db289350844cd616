#pragma once
// The list of the pictures under a folder.

#include <cornu/trainer/data/images.h>

namespace cornu::data {

/// Paths and their classes, in about 16 bytes a file beside its own name.
class ImageFiles {
 public:
  /// Lists the folder as `labels`, `label_mode`, `class_names` and `follow_links` say. No picture is an error.
  ImageFiles(const std::string& directory, const ImageDatasetOptions& options);

  int64_t size() const { return std::ssize(files_); }
  std::string path(int64_t file) const { return folders_[files_[file].folder] + &names_[files_[file].name]; }
  int32_t label(int64_t file) const { return files_[file].label; }
  const std::vector<std::string>& class_names() const { return class_names_; }
  /// The number of files that were passed over as no pictures.
  int64_t skipped() const { return skipped_; }

  /// Leaves only the files with these numbers, in this order.
  void keep(std::span<const int64_t> files);

 private:
  class Walk;
  struct File {
    size_t name;  ///< Where it starts in `names_`.
    uint32_t folder;
    int32_t label;
  };

  void set_labels(const Ints& labels, const std::string& directory);

  std::vector<std::string> folders_;  ///< Each ends with a slash.
  std::string names_;                 ///< Each ends with a null.
  std::vector<File> files_;
  std::vector<std::string> class_names_;
  int64_t skipped_ = 0;
};

namespace images {

/// With its dot, in lower case.
std::string extension_of(const std::string& name);
/// The names of the subfolders that are not hidden, sorted.
std::vector<std::string> classes_in(const std::string& directory);

}  // namespace images
}  // namespace cornu::data
