#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/data/images/files.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <map>
#include <set>

namespace cornu::data {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> kPictureExtensions{".jpeg", ".jpg", ".png"};
/// Pictures too, which the user would otherwise take to be in use.
constexpr std::array<std::string_view, 7> kUnreadExtensions{".avif", ".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp"};

/// Visits the entries with their names, but for the hidden ones.
void for_each_entry(const std::string& folder,
                    FunctionRef<void(const fs::directory_entry&, const std::string&)> visit) {
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    if (const std::string name = at->path().filename(); !name.starts_with('.')) visit(*at, name);
  }
  if (error) fail<FileError>("{}: cannot list the folder: {}", folder, error.message());
}

/// A link that leads nowhere is none.
bool is_folder(const fs::directory_entry& entry) {
  std::error_code unknown;
  return entry.is_directory(unknown);
}

bool is_picture_name(const std::string& name) {
  return std::ranges::count(kPictureExtensions, images::extension_of(name)) > 0;
}

std::string with_slash(const std::string& folder) { return folder.ends_with('/') ? folder : folder + '/'; }

std::vector<std::string> chosen_classes(const std::string& directory, const std::vector<std::string>& wanted) {
  const std::vector<std::string> present = images::classes_in(directory);
  for (const std::string& name : wanted) {
    if (!std::ranges::binary_search(present, name)) {
      fail<FileError>(R"({}: class_names has "{}", but the subfolders are: {})", directory, name, join(present));
    }
    if (std::ranges::count(wanted, name) > 1) fail(R"(class_names has "{}" twice)", name);
  }
  return wanted.empty() ? present : wanted;
}

}  // namespace

/// Fills the list, and notes what it leaves out.
class ImageFiles::Walk {
 public:
  Walk(ImageFiles& list, bool follow_links) : list_(&list), follow_links_(follow_links) {}

  /// The pictures in and below `top`: the folders in the order of their paths, and in each the files by name.
  void add_tree(const std::string& top, int32_t label) {
    std::map<std::string, std::set<fs::path>> waiting{{top, {}}};  // Each with the real folders that lead to it.
    while (!waiting.empty()) {
      auto next = waiting.extract(waiting.begin());
      std::error_code unknown;
      if (follow_links_ && !next.mapped().insert(fs::canonical(next.key(), unknown)).second) {
        fail<FileError>("{}: the link leads back to a folder that holds it", next.key());
      }
      for (std::string& below : add_folder(next.key(), label)) waiting.emplace(std::move(below), next.mapped());
    }
  }

  void add_classes(const std::string& directory) {
    for (int32_t label = 0; const std::string& name : list_->class_names_) {
      const int64_t before = list_->size();
      add_tree(with_slash(directory) + name, label++);
      if (list_->size() == before) empty_.push_back(name);
    }
    for_each_entry(directory, [&](const fs::directory_entry& entry, const std::string& name) {
      if (is_folder(entry)) return;
      ++list_->skipped_;
      if (is_picture_name(name)) loose_.add(entry.path());
    });
  }

  /// Warns of what was left out, or fails with it if nothing is left.
  void report(const std::string& directory) const {
    std::string notes;
    for (const LeftOut* kind : {&unread_, &loose_, &links_}) {
      if (kind->empty()) continue;
      notes += "\n  " + kind->message();
      if (list_->size() > 0) write_log(LogLevel::Warning, kind->message());
    }
    if (list_->size() == 0) fail<FileError>("{}: found no .jpg, .jpeg or .png file{}", directory, notes);
    if (empty_.empty()) return;
    write_log(LogLevel::Warning,
              strformat("{}: these count as classes, but hold no picture: {}", directory, join(empty_)));
  }

 private:
  /// Things of one kind that are left out, for a single warning.
  class LeftOut {
   public:
    explicit LeftOut(std::string_view why) : why_(why) {}

    void add(const std::string& path) {
      if (count_++ == 0 || path < first_) first_ = path;
    }
    std::string message() const {
      return strformat("{}{} left out: {}", first_, count_ == 1 ? " is" : strformat(" and {} more are", count_ - 1),
                       why_);
    }
    bool empty() const { return count_ == 0; }

   private:
    std::string_view why_;
    std::string first_;
    int64_t count_ = 0;
  };

  /// Returns the subfolders to enter.
  std::vector<std::string> add_folder(const std::string& folder, int32_t label) {
    std::vector<std::string> below;
    std::vector<File>& files = list_->files_;
    std::string& names = list_->names_;
    const int64_t first = list_->size();
    for_each_entry(folder, [&](const fs::directory_entry& entry, const std::string& name) {
      if (std::error_code unknown; !follow_links_ && entry.is_symlink(unknown) && is_folder(entry)) {
        links_.add(entry.path());
      } else if (is_folder(entry)) {
        below.push_back(entry.path());
      } else if (is_picture_name(name)) {
        files.push_back({names.size(), static_cast<uint32_t>(list_->folders_.size()), label});
        names.append(name).push_back('\0');
      } else {
        ++list_->skipped_;
        if (std::ranges::count(kUnreadExtensions, images::extension_of(name)) > 0) unread_.add(entry.path());
      }
    });
    list_->folders_.push_back(with_slash(folder));
    std::ranges::sort(files.begin() + first, files.end(), {},
                      [&](const File& file) { return std::string_view(&names[file.name]); });
    return below;
  }

  ImageFiles* list_;
  bool follow_links_;
  LeftOut unread_{"only JPEG and PNG can be read"};
  LeftOut loose_{"a picture needs to be in the subfolder of its class"};
  LeftOut links_{"links to folders are entered only with follow_links"};
  std::vector<std::string> empty_;
};

ImageFiles::ImageFiles(const std::string& directory, const ImageDatasetOptions& options) {
  const bool inferred = options.label_mode && !options.labels;
  if (!inferred && !options.class_names.empty()) {
    fail("class_names picks subfolders as classes, so it needs a label_mode and no list of labels");
  }
  if (options.labels && !options.label_mode) fail("labels are given, so they need a label_mode");
  Walk walk(*this, options.follow_links);
  if (inferred) {
    class_names_ = chosen_classes(directory, options.class_names);
    walk.add_classes(directory);
  } else {
    walk.add_tree(directory, 0);
  }
  walk.report(directory);
  if (options.labels) set_labels(*options.labels, directory);
}

void ImageFiles::set_labels(const Ints& labels, const std::string& directory) {
  if (std::ssize(labels) != size()) fail("{}: got {} labels for {} pictures", directory, labels.size(), size());
  for (size_t i = 0; i < labels.size(); ++i) {
    if (!std::in_range<int32_t>(labels[i])) fail("labels must fit int32, got {}", labels[i]);
    files_[i].label = static_cast<int32_t>(labels[i]);
  }
  for (const int64_t label : std::set(labels.begin(), labels.end())) class_names_.push_back(std::to_string(label));
}

void ImageFiles::keep(std::span<const int64_t> files) {
  std::vector<File> kept;
  kept.reserve(files.size());
  for (const int64_t file : files) kept.push_back(files_[file]);
  files_ = std::move(kept);
}

std::string images::extension_of(const std::string& name) {
  return lower_case(name.substr(std::min(name.rfind('.'), name.size())));
}

std::vector<std::string> images::classes_in(const std::string& directory) {
  std::vector<std::string> names;
  for_each_entry(directory, [&](const fs::directory_entry& entry, const std::string& name) {
    if (is_folder(entry)) names.push_back(name);
  });
  std::ranges::sort(names);
  return names;
}

}  // namespace cornu::data
