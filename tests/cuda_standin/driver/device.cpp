#include "tests/cuda_standin/driver/device.h"

#include "tests/cuda_standin/driver/entry_points.h"
#include "tests/cuda_standin/driver/handles.h"
#include "tests/cuda_standin/driver/image.h"
#include "tests/cuda_standin/driver/memory.h"

#include <algorithm>
#include <climits>
#include <cstdio>

namespace cornu::standin {
namespace {

/// Trivial, so that it outlives the thread's other variables, whose destructors may use it.
struct ContextStack {
  std::array<int, 64> devices;
  size_t depth;
};

thread_local ContextStack context_stack{};
Handles<CUcontext, int> contexts("context");
std::array<CUcontext, kDeviceArchitectures.size()> primary_contexts{};

int device_count() { return static_cast<int>(std::clamp<int64_t>(setting("DEVICES", 2), 0, primary_contexts.size())); }

int architecture_of(CUdevice device) {
  if (device < 0 || device >= device_count()) refuse(CUDA_ERROR_INVALID_DEVICE);
  return kDeviceArchitectures[device];
}

void init(unsigned flags) {
  if (flags != 0) violate(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
  if (device_count() == 0) refuse(CUDA_ERROR_NO_DEVICE);
  start_driver();
  reserve_address_space();
}

void get_driver_version(int* version) { required(version) = CUDA_VERSION; }

void get_device_count(int* count) { required(count) = device_count(); }

void get_device(CUdevice* device, int ordinal) {
  architecture_of(ordinal);
  required(device) = ordinal;
}

/// Programs key their caches of images on the name, so it holds whatever makes an image stale.
void get_device_name(char* name, int size, CUdevice device) {
  if (size <= 0) violate(CUDA_ERROR_INVALID_VALUE, "the buffer's size is {}", size);
  std::snprintf(&required(name), size, "CUDA stand-in sm_%d (format %d%s)", architecture_of(device), kImageFormat,
                setting("REAL_NVRTC") != 0 ? ", real NVRTC" : "");
}

int attribute_of(CUdevice_attribute attribute, int architecture) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return architecture / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return architecture % 10;
    // Few, so that grids sized by the device stay small and their loops go round.
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return architecture == 80 ? 2 : 3;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return 2048;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return kWarpSize;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X: return kMaxBlockThreads;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X: return INT_MAX;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return kMaxSharedBytes;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return 4 << 20;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY: return 1;
    case CU_DEVICE_ATTRIBUTE_INTEGRATED:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: return 0;
    default: violate(CUDA_ERROR_INVALID_VALUE, "the stand-in has no attribute {}", static_cast<int>(attribute));
  }
}

void get_device_attribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  required(value) = attribute_of(attribute, architecture_of(device));
}

void get_total_memory(size_t* bytes, CUdevice device) {
  architecture_of(device);
  required(bytes) = device_memory();
}

void retain_primary_context(CUcontext* context, CUdevice device) {
  architecture_of(device);
  if (primary_contexts[device] == nullptr) primary_contexts[device] = contexts.add(device);
  required(context) = primary_contexts[device];
}

void push_context(CUcontext context) {
  if (context_stack.depth == context_stack.devices.size()) {
    violate(CUDA_ERROR_INVALID_VALUE, "{} contexts were pushed and never popped", context_stack.depth);
  }
  const int device = contexts[context];
  context_stack.devices[context_stack.depth++] = device;
}

void pop_context(CUcontext* context) {
  const int device = current_device();
  --context_stack.depth;
  if (context != nullptr) *context = primary_contexts[device];
}

}  // namespace

int current_device() {
  if (context_stack.depth == 0) violate(CUDA_ERROR_INVALID_CONTEXT, "this thread has no current context");
  return context_stack.devices[context_stack.depth - 1];
}

void require_current(int device, std::string_view object) {
  if (device == current_device()) return;
  violate(CUDA_ERROR_INVALID_CONTEXT, "the {} belongs to device {}, but the current context to device {}", object,
          device, current_device());
}

std::vector<EntryPoint> device_entry_points() {
  return {
      CORNU_ENTRY_POINT(cuInit, 2000, Nothing, init),
      CORNU_ENTRY_POINT(cuDriverGetVersion, 2020, Nothing, get_driver_version),
      CORNU_ENTRY_POINT(cuDeviceGetCount, 2000, Init, get_device_count),
      CORNU_ENTRY_POINT(cuDeviceGet, 2000, Init, get_device),
      CORNU_ENTRY_POINT(cuDeviceGetName, 2000, Init, get_device_name),
      CORNU_ENTRY_POINT(cuDeviceGetAttribute, 2000, Init, get_device_attribute),
      CORNU_ENTRY_POINT(cuDeviceTotalMem, 3020, Init, get_total_memory),
      CORNU_ENTRY_POINT(cuDevicePrimaryCtxRetain, 7000, Init, retain_primary_context),
      CORNU_ENTRY_POINT(cuCtxPushCurrent, 4000, Init, push_context),
      CORNU_ENTRY_POINT(cuCtxPopCurrent, 4000, Init, pop_context),
  };
}

}  // namespace cornu::standin
