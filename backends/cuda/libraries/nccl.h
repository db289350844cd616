#pragma once

#include <cornu/backends/cuda/libraries/driver.h>
#include <cornu/core/distribution/group.h>

namespace cornu::cuda {

/// NCCL's communicator for the GPUs of a group's ranks.
class Nccl {
 public:
  /// All ranks call this at once, each with its own GPU's context current.
  static std::unique_ptr<Nccl> start(distribution::Group& group);
  /// No rank may have a sum under way.
  virtual ~Nccl() = default;

  virtual void sum(const void* terms, void* sums, int64_t count, DType dtype, CUstream stream) const = 0;
};

}  // namespace cornu::cuda
