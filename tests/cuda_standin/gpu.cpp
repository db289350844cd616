#include "tests/cuda_standin/gpu.h"

#include <nvrtc.h>

namespace cornu::standin {

void* find_driver_call(const char* name) {
  void* address = nullptr;
  cuGetProcAddress(name, &address, 12000, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
  return address;
}

Compiled compile(const std::string& source, const std::string& architecture) {
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), "test.cu", 0, nullptr, nullptr);
  const auto fetch = [&](auto get_size, auto get_bytes) {
    size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, 'x');
    get_bytes(program, bytes.data());
    return bytes;
  };
  const std::string target = "--gpu-architecture=" + architecture;
  const std::vector<const char*> options = {target.c_str(), "--fmad=false", "--std=c++17"};
  Compiled compiled;
  if (nvrtcCompileProgram(program, 3, options.data()) == NVRTC_SUCCESS) {
    compiled.image =
        architecture.starts_with("sm") ? fetch(nvrtcGetCUBINSize, nvrtcGetCUBIN) : fetch(nvrtcGetPTXSize, nvrtcGetPTX);
  }
  compiled.log = fetch(nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  nvrtcDestroyProgram(&program);
  return compiled;
}

std::string kernel_source(const std::string& body) {
  return R"(
template <int N> struct Arguments { long long v[N]; };
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T v[N]; };
template <class T> __device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int lanes = 16; lanes > 0; lanes /= 2) value += __shfl_xor_sync(0xffffffff, value, lanes);
  return value;
}
template <class T, int N> __device__ __forceinline__ Pack<T, N> load(const T* p) { return *(const Pack<T, N>*)p; }
extern "C" __global__ void __launch_bounds__(256) k(const __grid_constant__ Arguments<4> a) {
  float* __restrict__ x = (float*)a.v[0];
  float* __restrict__ y = (float*)a.v[1];
  const int t = threadIdx.x;
)" + body +
         "\n}\n";
}

Gpu::Gpu(int device) {
  CUcontext context = nullptr;
  CU(cuInit)(0);
  CU(cuDevicePrimaryCtxRetain)(&context, device);
  CU(cuCtxPushCurrent)(context);
  for (CUstream* made : {&stream, &other}) CU(cuStreamCreate)(made, CU_STREAM_NON_BLOCKING);
  control()->reset_counts();
}

Gpu::~Gpu() {
  for (CUstream made : {stream, other}) {
    CU(cuStreamSynchronize)(made);
    CU(cuStreamDestroy)(made);
  }
  CU(cuCtxPopCurrent)(nullptr);
  EXPECT_EQ(control()->take_violations(), "");
}

CUdeviceptr Gpu::allocate(size_t bytes) {
  CUdeviceptr address = 0;
  EXPECT_EQ(CU(cuMemAlloc)(&address, bytes), CUDA_SUCCESS);
  return address;
}

float* Gpu::pin(size_t count) {
  void* memory = nullptr;
  EXPECT_EQ(CU(cuMemHostAlloc)(&memory, count * sizeof(float), CU_MEMHOSTALLOC_DEVICEMAP), CUDA_SUCCESS);
  return static_cast<float*>(memory);
}

CUevent Gpu::record(CUstream on) {
  CUevent event = nullptr;
  CU(cuEventCreate)(&event, CU_EVENT_DISABLE_TIMING);
  CU(cuEventRecord)(event, on);
  return event;
}

CUmodule Gpu::load(const std::string& image) {
  CUmodule module = nullptr;
  EXPECT_EQ(CU(cuModuleLoadData)(&module, image.data()), CUDA_SUCCESS);
  return module;
}

CUmodule Gpu::kernel(const std::string& body) {
  const Compiled compiled = compile(kernel_source(body));
  EXPECT_TRUE(compiled.image) << compiled.log;
  return load(compiled.image.value_or(""));
}

CUresult Gpu::launch(CUmodule module, CUstream on, std::vector<CUdeviceptr> arguments, unsigned blocks,
                     unsigned threads) {
  CUfunction function = nullptr;
  CU(cuModuleGetFunction)(&function, module, "k");
  arguments.resize(4);
  void* parameter = arguments.data();
  return CU(cuLaunchKernel)(function, blocks, 1, 1, threads, 1, 1, 0, on, &parameter, nullptr);
}

CUgraphExec Gpu::capture(const std::function<void()>& work) const {
  CU(cuStreamBeginCapture)(other, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  work();
  CUgraph graph = nullptr;
  if (CU(cuStreamEndCapture)(other, &graph) != CUDA_SUCCESS) return nullptr;
  CUgraphExec executable = nullptr;
  CU(cuGraphInstantiateWithFlags)(&executable, graph, 0);
  CU(cuGraphDestroy)(graph);
  return executable;
}

void expect_caught(const std::vector<Fault>& faults) {
  for (const Fault& fault : faults) {
    SCOPED_TRACE(fault.message);
    const Gpu gpu;
    ::testing::internal::CaptureStderr();
    const int status = fault.program(gpu);
    const std::string printed = ::testing::internal::GetCapturedStderr();
    EXPECT_NE(status, 0);
    EXPECT_THAT(printed, ::testing::HasSubstr(fault.message));
    EXPECT_EQ(control()->take_violations(), printed);
  }
}

}  // namespace cornu::standin
