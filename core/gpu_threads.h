#pragma once
// How the host's cores are shared between feeding GPUs and preparing data.

#include <cstdint>
#include <string_view>

namespace cornu {

/// Which threads pack batches into the pinned memory that a GPU reads.
enum class GpuThreadMode : uint8_t {
  Global,      ///< The thread that runs the steps, alone.
  GpuPrivate,  ///< Each GPU has `threads_per_gpu` of its own.
  GpuShared,   ///< All GPUs share `threads_per_gpu * gpus`.
};

std::string_view to_string(GpuThreadMode mode);
/// "global", "gpu_private" or "gpu_shared"; anything else is an error.
GpuThreadMode parse_gpu_thread_mode(std::string_view name);

struct GpuThreads {
  GpuThreadMode mode = GpuThreadMode::GpuPrivate;
  /// The GPUs that share this machine's cores.
  int gpus = 1;
  /// The thread that runs the steps counts as one.
  int threads_per_gpu = 2;
  /// For `Dataset::map`. 0 asks for the cores that are left after the GPUs' threads and one more for each GPU, but at
  /// least 1 and at most 8 a GPU.
  int data_threads = 0;

  bool operator==(const GpuThreads&) const = default;
};

/// The settings in use, with `data_threads` worked out for `thread_count()` cores. They start from
/// `CORNU_GPU_THREAD_MODE`, `CORNU_THREADS_PER_GPU` and `CORNU_DATA_THREADS`.
GpuThreads gpu_threads();
void set_gpu_threads(const GpuThreads& settings);

}  // namespace cornu
