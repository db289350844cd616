#pragma once

#include <cornu/core/tree.h>
#include <cornu/trainer/data/csv.h>

#include <memory>
#include <span>
#include <string>

namespace cornu::io {
class InputFile;
}

namespace cornu::data {

struct StoredLayout;

/// An array whose rows can be read in any order: a tensor, or a part of a file that need not fit in memory.
/// Copies share the data, and any number of threads may read at once.
class Array {
 public:
  Array() = default;
  /// A concrete tensor.
  Array(Tensor tensor);
  /// For Cornu's own code: `data` holds the elements in row-major order, and nothing else.
  Array(const io::InputFile& data, const StoredLayout& layout);

  const TensorSpec& spec() const { return spec_; }
  /// The size of the first axis. An array without axes is an error.
  int64_t rows() const;
  /// Whether the values are still in their file.
  bool is_on_disk() const { return stored_ != nullptr; }

  /// All the values. They are memory-mapped if the file holds them as a tensor does.
  Tensor load() const;
  /// A copy of these rows, with their mask. From a file they are read, not mapped, so memory does not grow.
  Tensor gather(std::span<const int64_t> rows) const;

 private:
  struct Stored;

  TensorSpec spec_;
  Tensor tensor_;
  std::shared_ptr<const Stored> stored_;
};

using ArrayTree = Tree<Array>;

/// Opens the files that `load_arrays` reads. The values stay on disk, unless their rows can't be read one by one: those
/// in Fortran order, compressed or in a CSV table are read into memory.
ArrayTree open_arrays(const std::string& path, const CsvFormat& csv_format = {});

}  // namespace cornu::data
