#pragma once

#include <cornu/backends/cuda/libraries/library.h>

#include <cuda.h>

#include <cstddef>

namespace cornu::cuda {

template <>
[[noreturn]] void report_failure(std::string_view call, CUresult status);

/// The calls of the driver that the backend makes.
class Driver {
  // The library's own symbols are the oldest form of each call, so they are asked for by version.
  void* find(const char* name) const;
  Library library_ = open();
  static Library open();

 public:
  CORNU_ENTRY(init, cuInit);
  CORNU_ENTRY(version, cuDriverGetVersion);
  CORNU_ENTRY(error_name, cuGetErrorName);
  CORNU_ENTRY(error_text, cuGetErrorString);
  CORNU_ENTRY(device_count, cuDeviceGetCount);
  CORNU_ENTRY(device, cuDeviceGet);
  CORNU_ENTRY(device_name, cuDeviceGetName);
  CORNU_ENTRY(device_attribute, cuDeviceGetAttribute);
  CORNU_ENTRY(retain_context, cuDevicePrimaryCtxRetain);
  CORNU_ENTRY(push_context, cuCtxPushCurrent);
  CORNU_ENTRY(pop_context, cuCtxPopCurrent);

  CORNU_ENTRY(memory_info, cuMemGetInfo);
  CORNU_ENTRY(allocate, cuMemAlloc);
  CORNU_ENTRY(free, cuMemFree);
  CORNU_ENTRY(allocate_pinned, cuMemHostAlloc);
  CORNU_ENTRY(free_pinned, cuMemFreeHost);
  CORNU_ENTRY(upload, cuMemcpyHtoDAsync);
  CORNU_ENTRY(download, cuMemcpyDtoHAsync);
  CORNU_ENTRY(copy, cuMemcpyDtoDAsync);
  CORNU_ENTRY(fill, cuMemsetD8Async);

  CORNU_ENTRY(create_stream, cuStreamCreate);
  CORNU_ENTRY(wait_for_stream, cuStreamSynchronize);
  CORNU_ENTRY(follow_event, cuStreamWaitEvent);
  CORNU_ENTRY(create_event, cuEventCreate);
  CORNU_ENTRY(destroy_event, cuEventDestroy);
  CORNU_ENTRY(record_event, cuEventRecord);
  CORNU_ENTRY(query_event, cuEventQuery);
  CORNU_ENTRY(wait_for_event, cuEventSynchronize);

  CORNU_ENTRY(begin_capture, cuStreamBeginCapture);
  CORNU_ENTRY(end_capture, cuStreamEndCapture);
  CORNU_ENTRY(destroy_graph, cuGraphDestroy);
  CORNU_ENTRY(instantiate, cuGraphInstantiateWithFlags);
  CORNU_ENTRY(launch_graph, cuGraphLaunch);
  CORNU_ENTRY(destroy_instance, cuGraphExecDestroy);

  CORNU_ENTRY(load_module, cuModuleLoadData);
  CORNU_ENTRY(find_function, cuModuleGetFunction);
  CORNU_ENTRY(launch, cuLaunchKernelEx);
};

/// Opens the driver on first use. A machine without one gets a BackendError that says so.
const Driver& driver();

/// Buffers hold a device's addresses as pointers, and the driver takes them as numbers.
inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline std::byte* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace cornu::cuda
