#pragma once

#include <string>

namespace cornu::cuda {

/// NVRTC, set up for one kind of GPU.
class Compiler {
 public:
  /// `capability` is such as 90. A GPU that is too old for the installed NVRTC is a BackendError.
  explicit Compiler(int capability);

  /// The version and the options: all that the image depends on besides the source.
  std::string identity() const;
  /// A cubin; or PTX for a GPU that is newer than NVRTC, which the driver then compiles.
  std::string compile(const std::string& source) const;
  /// Such as "13.0".
  const std::string& version() const { return version_; }

 private:
  std::string version_;
  std::string architecture_;
  bool gives_cubin_ = false;
};

}  // namespace cornu::cuda
