#pragma once
// A small CUDA program's worth of helpers, for the stand-in's own tests.

#include "tests/cuda_standin/control.h"

#include <cuda.h>
#include <gmock/gmock.h>

#include <bit>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cornu::standin {

void* find_driver_call(const char* name);

/// A driver call by its bare name: CU(cuMemAlloc)(&address, size).
#define CU(name) reinterpret_cast<decltype(&(name))>(::cornu::standin::find_driver_call(#name))

template <class T = void>
T* as_pointer(CUdeviceptr address) {
  return std::bit_cast<T*>(address);
}

inline CUdeviceptr as_address(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

/// Sets an environment variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) { setenv(name, value, 1); }
  ~ScopedVariable() { unsetenv(name_); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  const char* name_;
};

struct Compiled {
  std::optional<std::string> image;
  std::string log;
};

Compiled compile(const std::string& source, const std::string& architecture = "sm_80");
/// A kernel `k` with this body, which sees four arguments as `a.v`, the first two as floats `x` and `y`, and `t`, the
/// thread's index.
std::string kernel_source(const std::string& body);

/// Makes a device's context current while it lives. A violation that nobody has taken by then fails the test.
class Gpu {
 public:
  explicit Gpu(int device = 0);
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  static CUdeviceptr allocate(size_t bytes);
  static float* pin(size_t count);
  static CUevent record(CUstream on);
  static CUmodule load(const std::string& image);
  /// Queues the kernel `k`.
  static CUresult launch(CUmodule module, CUstream on, std::vector<CUdeviceptr> arguments, unsigned blocks = 1,
                         unsigned threads = 256);
  /// The module of kernel_source(body).
  static CUmodule kernel(const std::string& body);

  template <class T = float>
  CUdeviceptr upload(const std::vector<T>& values) const {
    const CUdeviceptr address = allocate(values.size() * sizeof(T));
    EXPECT_EQ(
        CU(cuMemcpyHtoDAsync)(address, static_cast<const void*>(values.data()), values.size() * sizeof(T), stream),
        CUDA_SUCCESS);
    return address;
  }

  template <class T = float>
  std::vector<T> download(CUdeviceptr address, size_t count) const {
    std::vector<T> values(count);
    EXPECT_EQ(CU(cuMemcpyDtoHAsync)(values.data(), address, count * sizeof(T), stream), CUDA_SUCCESS);
    EXPECT_EQ(wait(), CUDA_SUCCESS);
    return values;
  }

  CUresult wait() const { return CU(cuStreamSynchronize)(stream); }
  /// Captures what `work` queues on `other`. Null if that spoils the capture.
  CUgraphExec capture(const std::function<void()>& work) const;

  CUstream stream = nullptr;
  CUstream other = nullptr;
};

/// A program with a planted fault. It returns the status of the call that must fail.
struct Fault {
  const char* message;
  std::function<int(const Gpu&)> program;
};

/// Checks that each fails, and is reported with its message.
void expect_caught(const std::vector<Fault>& faults);

}  // namespace cornu::standin
