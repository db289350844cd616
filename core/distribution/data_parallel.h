#pragma once

#include <cornu/core/share.h>

#include <memory>

namespace cornu {

namespace distribution {
class Group;
}

struct DataParallelOptions {
  /// A rank that waits longer than this for the others throws.
  double timeout_seconds = 1800;
};

/// While this lives, each compiled step of the thread that made it runs on all ranks of an MPI job: those of `fit`,
/// `evaluate`, `predict` and `jit`. Every rank makes the same calls on the same data, computes its share of each batch,
/// and gets the results that one process would. Only rank 0 prints, and writes models, logs and checkpoints.
class DataParallel {
 public:
  /// On all ranks of the job. It starts MPI if the program hasn't, and then ends it with the process.
  explicit DataParallel(const DataParallelOptions& options = {}) : DataParallel(nullptr, 0, options) {}
  /// On the ranks of the program's own `MPI_Comm`. It must be destroyed before `MPI_Finalize`.
  template <class MpiComm>
  static DataParallel on(MpiComm communicator, const DataParallelOptions& options = {}) {
    return {static_cast<const void*>(&communicator), sizeof(MpiComm), options};
  }
  /// Waits for the other ranks. One that still runs steps gets an error.
  ~DataParallel();
  DataParallel(const DataParallel&) = delete;
  DataParallel& operator=(const DataParallel&) = delete;

  int rank() const;
  int size() const;
  /// Returns once every rank has called it.
  void barrier() const;

  /// While this lives, the thread works as if there were no other ranks.
  class Alone {
   public:
    Alone();
    ~Alone();
    Alone(const Alone&) = delete;
    Alone& operator=(const Alone&) = delete;

   private:
    distribution::Group* group_;
  };

 private:
  DataParallel(const void* communicator, size_t size, const DataParallelOptions& options);

  std::shared_ptr<distribution::Group> group_;
  int exceptions_before_;
};

}  // namespace cornu
