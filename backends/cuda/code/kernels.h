#pragma once

#include <cornu/backends/cuda/code/piece.h>
#include <cornu/backends/cuda/libraries/compiler.h>

#include <cuda.h>

#include <map>
#include <mutex>
#include <span>

namespace cornu::cuda {

/// All that a kernel's code depends on.
struct KernelSource {
  /// The code of each kind of piece in it.
  std::vector<std::string> kinds;
  /// Whether its blocks must look up which piece they belong to.
  bool merged = false;
  size_t argument_count = 0;

  auto operator<=>(const KernelSource&) const = default;
};

/// Independent pieces as one launch.
struct Launch {
  explicit Launch(std::span<const Piece> pieces);

  KernelSource source;
  std::vector<Argument> arguments;
  int64_t blocks = 0;
};

/// The kernels that have been loaded on one GPU. They stay, since programs of one model share most of theirs.
class Kernels {
 public:
  Kernels(int capability, std::string card) : compiler_(capability), card_(std::move(card)) {}

  const Compiler& compiler() const { return compiler_; }
  /// A function for each source. Those that are new are compiled side by side, and cached on disk. The context must be
  /// current.
  std::vector<CUfunction> load(std::span<const KernelSource> sources);

 private:
  Compiler compiler_;
  std::string card_;
  std::mutex mutex_;
  std::map<KernelSource, CUfunction> loaded_;
};

}  // namespace cornu::cuda
