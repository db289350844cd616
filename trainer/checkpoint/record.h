#pragma once
// What a checkpoint holds, and its file. docs/resume.md gives the format.

#include <cornu/core/config.h>
#include <cornu/core/error.h>
#include <cornu/core/io/input_file.h>
#include <cornu/core/variable.h>

namespace cornu::checkpoint {

/// A dict of sections, which name their tensors by position.
struct Record {
  Config sections = Config::dict();
  Tensors tensors;

  /// Takes tensors in, and returns the list of their positions, with null for an undefined one.
  Config add(const Tensors& values);
  /// The same without a copy, so the variables must not change until the record has been written.
  Config borrow(const Variables& variables);
  /// The tensors of such a list.
  Tensors get(const Config& positions) const;
};

/// A saved count of steps, epochs or passes: not negative, and small enough that adding to it can't overflow.
int64_t read_count(const Config& saved);

/// A file that is not as it was written, so that an older one should be tried.
class DamageError : public FileError {
 public:
  using FileError::FileError;
};

/// Writes the file atomically, from the tensors' own memory.
void write_record(const std::string& path, const Record& record);

/// Reads and verifies all of a file. One of a later version is a FileError that is no DamageError.
Record read_record(const io::InputFile& file);

}  // namespace cornu::checkpoint
