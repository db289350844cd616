#pragma once
// For Cornu's own code.

#include <cornu/core/config.h>
#include <cornu/core/tensor.h>

namespace cornu::callbacks {

/// Writes one of TensorBoard's event files. Events wait in memory until `flush`. Failures are FileErrors.
class EventWriter {
 public:
  /// Chooses a new file's name. Neither that nor the folder is made before the first `flush` or `create`.
  explicit EventWriter(std::string folder);

  void scalar(std::string_view tag, double value, int64_t step);
  /// Counts the finite values in 30 buckets of equal width. With no finite value, it writes nothing.
  void histogram(std::string_view tag, const Tensor& values, int64_t step);

  /// Makes the file now, so that a folder that can't be written is found before long work.
  void create();
  /// Appends the waiting events, all or none. With `sync`, they also survive a loss of power.
  void flush(bool sync = true);

  /// The file, and how much of it is written.
  Config position() const;
  /// Goes on in that file from there, dropping what came later. If it has been lost, a new one is begun.
  void rewind(const Config& position);

 private:
  std::string path() const { return folder_ + "/" + name_; }
  void add_value(const std::string& value, int64_t step);
  void write(bool sync);

  std::string folder_;
  std::string name_;
  uint64_t size_ = 0;
  std::string waiting_;
};

}  // namespace cornu::callbacks
