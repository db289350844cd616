#pragma once

#include <cornu/core/backend.h>

#include <mutex>

namespace cornu {

/// What the backends that compute in host memory share: the loop over steps, the gathering of batches, and working
/// memory that is kept between runs, one set for each concurrent caller.
class HostExecutable : public Executable {
 public:
  void run(const RunArguments& arguments) const final;

 protected:
  /// `step` gets `arena_bytes` of working memory, and `extra_pointers` free entries at the end of its table.
  HostExecutable(const Computation& computation, size_t arena_bytes, size_t extra_pointers);

  /// Runs one step. `pointers` starts with the addresses of the inputs, the variables and the outputs.
  virtual void step(std::span<std::byte*> pointers, std::byte* arena) const = 0;
  /// Copies the given rows of `source` to consecutive rows of `target`.
  virtual void gather_rows(const std::byte* source, std::span<const int64_t> rows, size_t row_bytes,
                           std::byte* target) const;

 private:
  struct Workspace {
    Buffer arena;
    std::vector<Buffer> batches;
    std::vector<std::byte*> pointers;
  };
  struct Input {
    int64_t rows;
    size_t row_bytes;
  };

  void run_steps(const RunArguments& arguments, Workspace& workspace) const;

  std::vector<Input> inputs_;
  std::vector<size_t> output_bytes_;
  size_t arena_bytes_;
  size_t pointer_count_;
  mutable std::mutex mutex_;
  mutable std::vector<Workspace> idle_;
};

}  // namespace cornu
