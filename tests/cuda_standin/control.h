#pragma once
// What a test can ask of the CUDA stand-in. Nothing needs linking.

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace cornu::standin {

/// Calls have their bare names, such as "cuMemAlloc", "nvrtcCompileProgram" or "cublasLtMatmul".
struct Control {
  /// The calls since reset_counts(). "pageable copy" counts the copies that may block the host, and "kernel" the
  /// kernels that have run, in graphs too.
  int64_t (*count)(const char* name);
  void (*reset_counts)();
  /// Makes the nth call of this name from now (1 is the next) do nothing and return `status`. An nth of 0 cancels.
  void (*fail_call)(const char* name, int64_t nth, int status);
  /// Sets the size of each device's memory. 0 restores the default.
  void (*set_memory_limit)(size_t bytes);
  /// The bytes allocated on a device.
  size_t (*memory_in_use)(int device);
  /// The messages of the violations so far, a line each. It forgives them, and revives a device that faulted.
  std::string (*take_violations)();
};

/// Null unless the process runs on the stand-in.
inline const Control* control() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  return driver == nullptr ? nullptr : static_cast<const Control*>(dlsym(driver, "cornu_standin_control"));
}

}  // namespace cornu::standin
