#pragma once
// Process-wide settings. Each starts from its environment variable, read on first use; a bad value is an error.

#include <cstdint>
#include <string>
#include <string_view>

namespace cornu {

/// How a step runs. All three give the same results, to rounding.
enum class Mode : uint8_t {
  Eager,  ///< Op by op. Values can be read, and host control flow may depend on them.
  Graph,  ///< Traced, fused and planned, then run through precompiled vector code.
  Jit,    ///< The same plan, with its kernels compiled to machine code.
};

std::string_view to_string(Mode mode);
/// "eager", "graph" or "jit"; anything else is an error.
Mode parse_mode(std::string_view name);

/// The mode of models and `jit` functions that name none: `CORNU_MODE`, else jit, or graph if the backend lacks jit.
Mode default_mode();
void set_default_mode(Mode mode);

/// The backend in use, which this starts if need be: `CORNU_BACKEND`, else "cpu".
std::string backend_name();
/// Selects "cpu", "reference", "cuda", "cuda:N" for GPU number N, or "auto": a GPU if one starts, else the CPU.
/// One that can't start is an error, and the one before stays in use.
void set_backend(std::string_view name);

/// The most threads that a step uses: `CORNU_THREADS`, else the cores that this process may run on, or its
/// container's quota if that is less.
int thread_count();
void set_thread_count(int count);

/// Whether a GPU's tensor cores may do large float32 products and convolutions, with their inputs rounded to TF32's 11
/// significant bits: `CORNU_TF32`, which is 0 or 1, else no. Other backends always keep all the bits.
bool tf32_allowed();
void set_tf32_allowed(bool allowed);

/// Where machine code is kept between runs: `CORNU_CACHE_DIR`, else `cornu` in the user's cache folder.
/// An empty path turns the cache off.
std::string cache_directory();
void set_cache_directory(std::string path);

/// The library's version, such as "0.1.0".
std::string_view version();

}  // namespace cornu
