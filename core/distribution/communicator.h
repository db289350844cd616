#pragma once
// What the mpi module implements.

#include <cornu/core/dtype.h>
#include <cornu/core/share.h>

#include <span>

namespace cornu::distribution {

/// Starts collective operations, which every rank must start in the same order. Their memory is in use until they end.
/// A failure is a BackendError.
class Communicator {
 public:
  virtual ~Communicator() = default;
  virtual Share share() const = 0;

  /// The type is float32, float64, int32 or int64.
  virtual void start_sum(const void* terms, void* sums, int64_t count, DType dtype) = 0;
  virtual void start_maximum(std::span<int64_t> values) = 0;
  virtual void start_broadcast(std::span<std::byte> bytes, int root) = 0;

  /// Moves the operations on, without waiting.
  virtual void advance() = 0;
  /// Forgets the oldest operation if it has ended, and says so.
  virtual bool try_finish() = 0;
  /// For when all ranks are known to call this too. Without it, the process's end fails the job.
  virtual void close() = 0;
};

}  // namespace cornu::distribution

/// `handle` points to an MPI_Comm of `size` bytes, or is null for all the job's ranks.
extern "C" __attribute__((visibility("default"))) cornu::distribution::Communicator* cornu_create_communicator(
    const void* handle, size_t size);
