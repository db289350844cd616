#pragma once
// An object file of kernels, linked in memory: that takes microseconds, where a linker takes as long as the compiler.

#include "tests/cuda_standin/driver/memory.h"

#include <string_view>
#include <vector>

namespace cornu::standin {

/// A row of the table that the stand-in's NVRTC appends to a program.
struct Kernel {
  const char* name;
  void (*function)();
  void (*invoke)(void (*function)(), const void* parameter);
  size_t parameter_size;
  size_t max_threads;
};

/// A `__shared__` variable.
struct SharedArray {
  /// The last write and read of a byte, each as a phase between barriers and a thread.
  struct Use {
    uint64_t write = 0;
    uint64_t read = 0;
  };

  Address begin;
  size_t size;
  bool dirty = false;
  std::vector<Use> uses = {};
};

class Module {
 public:
  explicit Module(std::string_view object);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  /// Null if there is none.
  const Kernel* find_kernel(std::string_view name) const;
  bool holds_constant(Address address) const { return address - begin_ < constant_size_; }
  /// The array that the address is in or near, or null.
  SharedArray* find_shared(Address address);

 private:
  Address begin_ = 0;
  size_t constant_size_ = 0;  ///< Code and constants come first, and then the shared arrays.
  size_t size_ = 0;
  const Kernel* kernels_ = nullptr;
  std::vector<SharedArray> shared_;
};

}  // namespace cornu::standin
