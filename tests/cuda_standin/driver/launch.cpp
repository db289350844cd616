// Loading modules and launching their kernels.

#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/entry_points.h"
#include "tests/cuda_standin/driver/grid.h"
#include "tests/cuda_standin/driver/handles.h"
#include "tests/cuda_standin/driver/image.h"
#include "tests/cuda_standin/driver/stream.h"

#include <climits>
#include <cstring>

namespace cornu::standin {
namespace {

constexpr size_t kMaxParameterBytes = 4096;
/// A kernel might read any part of a pinned buffer, and each launch copies what it watches.
constexpr size_t kMaxWatchedBytes = 256 << 10;

struct LoadedModule {
  explicit LoadedModule(const Image& image) : code(image.object) {}

  int device = current_device();
  Module code;
  bool loaded = true;
  std::unordered_map<const Kernel*, CUfunction> functions;
};

struct Function {
  std::shared_ptr<LoadedModule> module;
  const Kernel* kernel;
};

Handles<CUmodule, std::shared_ptr<LoadedModule>> modules("module");
Handles<CUfunction, Function> functions("function");

void load_module(CUmodule* handle, const void* bytes) {
  const Image image = decode_image(&required(static_cast<const char*>(bytes)));
  const int architecture = kDeviceArchitectures[current_device()];
  if (image.architecture > architecture || (!image.is_ptx && image.architecture / 10 != architecture / 10)) {
    violate(CUDA_ERROR_NO_BINARY_FOR_GPU, "the image is for architecture {}, and the device is sm_{}",
            image.architecture, architecture);
  }
  required(handle) = modules.add(std::make_shared<LoadedModule>(image));
}

void unload_module(CUmodule handle) {
  require_current(modules[handle]->device, "module");
  const std::shared_ptr<LoadedModule> module = modules.remove(handle);
  module->loaded = false;
  for (const auto& [kernel, function] : module->functions) functions.remove(function);
}

void get_function(CUfunction* handle, CUmodule module_handle, const char* name) {
  const std::shared_ptr<LoadedModule>& module = modules[module_handle];
  require_current(module->device, "module");
  const Kernel* kernel = module->code.find_kernel(&required(name));
  if (kernel == nullptr) violate(CUDA_ERROR_NOT_FOUND, R"(the module has no extern "C" kernel {})", name);
  CUfunction& function = module->functions[kernel];
  if (function == nullptr) function = functions.add({module, kernel});
  required(handle) = function;
}

/// Any word of the parameter that points into an allocation is taken for a pointer.
void find_buffers(const std::vector<Address>& words, Work& work) {
  for (const Address word : words) {
    const Allocation* allocation = address_space().find(word);
    if (allocation == nullptr || allocation->freed) continue;
    work.buffers.push_back(allocation);
    if (allocation->pinned && allocation->size <= kMaxWatchedBytes) {
      work.pinned_inputs.push_back({allocation->begin, allocation->size});
    }
  }
}

void launch_kernel(CUfunction handle, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned dynamic_shared, CUstream stream, void** parameters,
                   void** extra) {
  const Function& function = functions[handle];
  const Kernel& kernel = *function.kernel;
  require_current(function.module->device, "function");
  if (grid_y != 1 || grid_z != 1 || block_y != 1 || block_z != 1 || dynamic_shared != 0 || extra != nullptr) {
    violate(CUDA_ERROR_INVALID_VALUE, "the stand-in takes only 1-D launches, with no dynamic shared memory or `extra`");
  }
  const size_t max_threads = std::min<size_t>(kernel.max_threads, kMaxBlockThreads);
  if (blocks == 0 || blocks > INT_MAX || threads == 0 || threads > max_threads) {
    violate(CUDA_ERROR_INVALID_VALUE, "kernel {} takes 1 to {} blocks of 1 to {} threads, got {} of {}", kernel.name,
            INT_MAX, max_threads, blocks, threads);
  }
  if (kernel.parameter_size > kMaxParameterBytes) {
    violate(CUDA_ERROR_INVALID_VALUE, "kernel {} has {} bytes of parameters, and the limit is {}", kernel.name,
            kernel.parameter_size, kMaxParameterBytes);
  }
  std::vector<Address> words((kernel.parameter_size + sizeof(Address) - 1) / sizeof(Address));
  std::memcpy(words.data(), &required(static_cast<const char*>(required(parameters))), kernel.parameter_size);

  Work work{.name = std::string("kernel ") + kernel.name, .module_loaded = {function.module, &function.module->loaded}};
  find_buffers(words, work);
  work.run = [function, words = std::move(words), blocks, threads] {
    run_grid(function.module->code, *function.kernel, words.data(), blocks, static_cast<int>(threads));
  };
  submit(stream, std::move(work));
}

void launch_configured(const CUlaunchConfig* given, CUfunction handle, void** parameters, void** extra) {
  const CUlaunchConfig& config = required(given);
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      violate(CUDA_ERROR_INVALID_VALUE, "the stand-in has no launch attribute {}", static_cast<int>(attribute.id));
    }
    if (kDeviceArchitectures[current_device()] < 90)
      violate(CUDA_ERROR_NOT_SUPPORTED, "launches overlap from sm_90 on");
  }
  launch_kernel(handle, config.gridDimX, config.gridDimY, config.gridDimZ, config.blockDimX, config.blockDimY,
                config.blockDimZ, config.sharedMemBytes, config.hStream, parameters, extra);
}

}  // namespace

std::vector<EntryPoint> launch_entry_points() {
  return {
      CORNU_ENTRY_POINT(cuModuleLoadData, 2000, NoCapture, load_module),
      CORNU_ENTRY_POINT(cuModuleUnload, 2000, NoCapture, unload_module),
      CORNU_ENTRY_POINT(cuModuleGetFunction, 2000, Context, get_function),
      CORNU_ENTRY_POINT(cuLaunchKernel, 4000, Context, launch_kernel),
      CORNU_ENTRY_POINT(cuLaunchKernelEx, 11060, Context, launch_configured),
  };
}

}  // namespace cornu::standin
