#pragma once

#include <cornu/backends/cuda/libraries/driver.h>
#include <cornu/core/function_ref.h>

#include <memory>
#include <mutex>

namespace cornu::cuda {

/// A GPU's primary context, which the host program's own CUDA code shares, and our streams in it.
class Context {
 public:
  /// A BackendError says why that GPU can't be used.
  explicit Context(int ordinal);

  int ordinal() const { return ordinal_; }
  const std::string& name() const { return name_; }
  /// Such as 90 for 9.0.
  int capability() const { return capability_; }
  /// All kernels run on this one, so memory that one has done with may go to the next at once.
  CUstream compute_stream() const { return compute_; }
  CUstream upload_stream() const { return upload_; }
  CUstream collective_stream() const { return collective_; }

  /// Queues a generated kernel, whose one parameter is `words`.
  void launch(CUfunction kernel, unsigned blocks, unsigned threads, void* words, CUstream stream) const;
  /// What `work` puts on the stream that it is given, as a graph that is ready to launch. Nothing runs.
  std::shared_ptr<CUgraphExec_st> capture(FunctionRef<void(CUstream)> work) const;

  /// Makes the context this thread's while it lives, and then gives back the one before.
  class Scope {
   public:
    explicit Scope(const Context& context) : owner_(context) { owner_.calls_.push_context(owner_.context_); }
    ~Scope() { owner_.leave(); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    const Context& owner_;
  };

  /// For destructors: waits for the streams and calls `release`. It does nothing if CUDA has already shut down.
  void clean_up(FunctionRef<void()> release) const;

 private:
  void leave() const;

  const Driver& calls_ = driver();
  int ordinal_;
  std::string name_;
  int capability_ = 0;
  bool overlaps_launches_ = false;
  CUcontext context_ = nullptr;
  CUstream compute_ = nullptr;
  CUstream upload_ = nullptr;
  CUstream collective_ = nullptr;
  /// Captures have a stream of their own, so that other threads can go on computing.
  CUstream capture_ = nullptr;
  mutable std::mutex capture_mutex_;
};

}  // namespace cornu::cuda
