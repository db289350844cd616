#pragma once

#include <cornu/trainer/checkpoint/record.h>

namespace cornu::checkpoint {

/// A record, and where it came from.
struct Loaded {
  int64_t step = 0;
  std::string path;
  Record record;
};

/// A folder of records that are numbered by step. Anyone may read it, but only one of these at a time may write.
/// Under a DataParallel, only rank 0's does.
class Folder {
 public:
  /// Touches nothing yet. With no `keep`, no file is ever pruned.
  Folder(std::string path, std::optional<int64_t> keep) : path_(std::move(path)), keep_(keep) {}
  ~Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  const std::string& path() const { return path_; }
  std::string file(int64_t step) const;
  /// The steps that have a file, in ascending order.
  Ints steps() const;

  Loaded load(int64_t step) const;
  /// The newest whole record, with a warning for each newer one. If there are files but none is whole, an error.
  std::optional<Loaded> load_latest() const;

  /// Makes the folder, locks it for as long as this lives, and clears what a killed writer left.
  void claim();
  /// Writes a record, sets any of later steps aside, and then prunes the oldest.
  void save(int64_t step, const Record& record);
  /// Removes the records, and the folder if they were all that it held.
  void remove();

 private:
  std::string lock_file() const { return path_ + "/.lock"; }
  void lock();
  void unlock();

  std::string path_;
  std::optional<int64_t> keep_;
  int lock_ = -1;
};

}  // namespace cornu::checkpoint
