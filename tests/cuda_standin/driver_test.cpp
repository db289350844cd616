#include "tests/cuda_standin/gpu.h"

#include <cmath>
#include <thread>

namespace cornu::standin {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::IsNan;

CUresult clear(CUdeviceptr address, CUstream stream, size_t size = 4) {
  return CU(cuMemsetD8Async)(address, 0, size, stream);
}

/// Captures a call, which must spoil the capture.
int during_capture(const Gpu& gpu, const std::function<CUresult()>& action) {
  CUresult status = CUDA_SUCCESS;
  EXPECT_EQ(gpu.capture([&] { status = action(); }), nullptr);
  return status;
}

TEST(StandinDriver, FindsCallsAsTheDriverDoes) {
  void* address = as_pointer(1);
  CUdriverProcAddressQueryResult found{};
  EXPECT_EQ(cuGetProcAddress("cuCtxSynchronize", &address, 12000, 0, &found), CUDA_SUCCESS);
  EXPECT_EQ(address, nullptr);
  EXPECT_EQ(found, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
  EXPECT_EQ(cuGetProcAddress("cuInit", &address, CUDA_VERSION + 10, 0, &found), CUDA_ERROR_INVALID_VALUE);
  const Gpu gpu(1);
  std::string name(100, '\0');
  CU(cuDeviceGetName)(name.data(), 100, 1);
  EXPECT_THAT(name, ::testing::StartsWith("CUDA stand-in sm_90"));
  CUdevice device = 0;
  EXPECT_EQ(CU(cuDeviceGet)(&device, 2), CUDA_ERROR_INVALID_DEVICE);
}

TEST(StandinDriver, RunsWorkAsLateAsIsLegal) {
  const Gpu gpu;
  EXPECT_THAT(gpu.download(Gpu::allocate(8), 2), Each(IsNan()));
  float* host = Gpu::pin(2);
  const CUdeviceptr data = gpu.upload({1, 2});
  CU(cuStreamWaitEvent)(gpu.other, Gpu::record(gpu.stream), 0);
  CU(cuMemcpyDtoHAsync)(host, data, 4, gpu.other);
  CUevent first = Gpu::record(gpu.other);
  CU(cuMemcpyDtoHAsync)(host + 1, data + 4, 4, gpu.other);
  gpu.wait();
  EXPECT_EQ(CU(cuEventQuery)(first), CUDA_ERROR_NOT_READY);
  EXPECT_THAT(std::vector(host, host + 2), Each(IsNan()));
  while (CU(cuEventQuery)(first) == CUDA_ERROR_NOT_READY) {
  }
  EXPECT_THAT(std::vector(host, host + 2), ElementsAre(1, IsNan()));
  CU(cuStreamSynchronize)(gpu.other);
  EXPECT_EQ(host[1], 2);
}

TEST(StandinDriver, AcceptsStreamsThatShareNoByteOrThatTheHostOrders) {
  const Gpu gpu;
  const CUdeviceptr data = Gpu::allocate(8);
  // More than a queue holds.
  for (int i = 0; i < 1500; ++i) {
    clear(data, gpu.stream, 3);
    clear(data + 3, gpu.other, 5);
  }
  EXPECT_EQ(CU(cuStreamSynchronize)(gpu.other), CUDA_SUCCESS);
  EXPECT_THAT(gpu.download(data, 2), Each(0));
}

TEST(StandinDriver, ReplaysACaptureWithItsArgumentsFrozen) {
  const Gpu gpu;
  const CUdeviceptr total = gpu.upload({0});
  float* step = Gpu::pin(1);
  CUmodule add = Gpu::kernel("if (t == 0) *x += *y * a.v[2];");
  CUgraphExec graph = gpu.capture([&] { Gpu::launch(add, gpu.other, {total, as_address(step), 10}); });
  EXPECT_THAT(gpu.download(total, 1), ElementsAre(0));
  for (const float value : {1.F, 2.F}) {
    *step = value;
    CU(cuGraphLaunch)(graph, gpu.stream);
    gpu.wait();
  }
  EXPECT_THAT(gpu.download(total, 1), ElementsAre(30));
  EXPECT_EQ(control()->count("cuGraphLaunch"), 2);
  EXPECT_EQ(control()->count("cuLaunchKernel"), 1);
  EXPECT_EQ(control()->count("kernel"), 2);
  EXPECT_EQ(control()->count("pageable copy"), 3);
}

TEST(StandinDriver, FailsCallsOnRequest) {
  const Gpu gpu;
  CUdeviceptr address = 0;
  control()->fail_call("cuMemAlloc", 2, CUDA_ERROR_UNKNOWN);
  for (const CUresult status : {CUDA_SUCCESS, CUDA_ERROR_UNKNOWN, CUDA_SUCCESS}) {
    EXPECT_EQ(CU(cuMemAlloc)(&address, 100), status);
  }
  control()->set_memory_limit(control()->memory_in_use(0) + 50);
  CUdeviceptr another = 0;
  EXPECT_EQ(CU(cuMemAlloc)(&another, 150), CUDA_ERROR_OUT_OF_MEMORY);
  CU(cuMemFree)(address);
  EXPECT_EQ(CU(cuMemAlloc)(&another, 150), CUDA_SUCCESS);
  control()->set_memory_limit(0);
}

TEST(StandinDriver, CatchesMissingSynchronisation) {
  expect_caught({
      {"race between streams",
       [](const Gpu& gpu) {
         CU(cuMemcpyDtoHAsync)(Gpu::pin(1), gpu.upload({1}), 4, gpu.other);
         gpu.wait();
         return CU(cuStreamSynchronize)(gpu.other);
       }},
      {"no event orders a read",
       [](const Gpu& gpu) {
         const CUdeviceptr data = Gpu::allocate(4);
         Gpu::launch(Gpu::kernel("if (t == 0) *y = *x;"), gpu.stream, {data, Gpu::allocate(4)});
         clear(data, gpu.other);
         gpu.wait();
         return CU(cuStreamSynchronize)(gpu.other);
       }},
      {"cuMemcpyHtoDAsync, queued earlier: the host changed pinned memory",
       [](const Gpu& gpu) {
         float* host = Gpu::pin(1);
         CU(cuMemcpyHtoDAsync)(Gpu::allocate(4), host, 4, gpu.stream);
         *host = 1;
         return gpu.wait();
       }},
      {"thread 0: the host changed pinned memory",
       [](const Gpu& gpu) {
         float* host = Gpu::pin(1);
         const std::vector arguments = {as_address(host), Gpu::allocate(4)};
         CUmodule copy = Gpu::kernel("if (t == 0) *y = *x;");
         CU(cuGraphLaunch)(gpu.capture([&] { Gpu::launch(copy, gpu.other, arguments); }), gpu.stream);
         *host = 1;
         return gpu.wait();
       }},
      {"is in freed memory",
       [](const Gpu& gpu) {
         float* host = Gpu::pin(1);
         CU(cuMemcpyHtoDAsync)(Gpu::allocate(4), host, 4, gpu.stream);
         CU(cuMemFreeHost)(host);
         return gpu.wait();
       }},
      {"its module was unloaded",
       [](const Gpu& gpu) {
         CUmodule module = Gpu::kernel("");
         Gpu::launch(module, gpu.stream, {});
         CU(cuModuleUnload)(module);
         return gpu.wait();
       }},
  });
}

TEST(StandinDriver, CatchesBrokenRulesOfCapture) {
  expect_caught({
      {"cuMemAlloc: this call is illegal during capture",
       [](const Gpu& gpu) {
         CUdeviceptr address = 0;
         return during_capture(gpu, [&] { return CU(cuMemAlloc)(&address, 4); });
       }},
      {"cuStreamSynchronize: this call is illegal during capture",
       [](const Gpu& gpu) { return during_capture(gpu, [&] { return gpu.wait(); }); }},
      {"a copy with pageable memory is illegal",
       [](const Gpu& gpu) {
         const CUdeviceptr data = Gpu::allocate(4);
         return during_capture(gpu, [&] { return CU(cuMemcpyHtoDAsync)(data, "abc", 4, gpu.other); });
       }},
      {"waits for work outside its capture",
       [](const Gpu& gpu) {
         return during_capture(gpu, [&] { return CU(cuStreamWaitEvent)(gpu.other, Gpu::record(gpu.stream), 0); });
       }},
      {"another thread began the capture",
       [](const Gpu& gpu) {
         return during_capture(gpu, [&] {
           CUresult status = CUDA_SUCCESS;
           std::thread([&] {
             CUcontext context = nullptr;
             CUgraph graph = nullptr;
             CU(cuDevicePrimaryCtxRetain)(&context, 0);
             CU(cuCtxPushCurrent)(context);
             Gpu::allocate(4);  // Legal on this thread.
             status = CU(cuStreamEndCapture)(gpu.other, &graph);
           }).join();
           return status;
         });
       }},
      {"a buffer that has since been freed",
       [](const Gpu& gpu) {
         const CUdeviceptr data = Gpu::allocate(4);
         CUmodule module = Gpu::kernel("");
         CUgraphExec graph = gpu.capture([&] { Gpu::launch(module, gpu.other, {data}); });
         CU(cuMemFree)(data);
         Gpu::allocate(4);
         return CU(cuGraphLaunch)(graph, gpu.stream);
       }},
  });
}

TEST(StandinDriver, CatchesBadCalls) {
  expect_caught({
      {"this thread has no current context",
       [](const Gpu& gpu) {
         CUresult status = CUDA_SUCCESS;
         std::thread([&] { status = gpu.wait(); }).join();
         return status;
       }},
      {"the stream belongs to device 0",
       [](const Gpu& gpu) {
         CUcontext context = nullptr;
         CU(cuDevicePrimaryCtxRetain)(&context, 1);
         CU(cuCtxPushCurrent)(context);
         const CUresult status = gpu.wait();
         CU(cuCtxPopCurrent)(nullptr);
         return status;
       }},
      {"the default stream", [](const Gpu&) { return clear(Gpu::allocate(4), nullptr); }},
      {"the target of 5 bytes", [](const Gpu& gpu) { return clear(Gpu::allocate(4), gpu.stream, 5); }},
      {"overlap",
       [](const Gpu& gpu) {
         const CUdeviceptr data = Gpu::allocate(12);
         return CU(cuMemcpyDtoDAsync)(data + 4, data, 8, gpu.stream);
       }},
      {"the size is 0",
       [](const Gpu&) {
         CUdeviceptr address = 0;
         return CU(cuMemAlloc)(&address, 0);
       }},
      {"freed twice",
       [](const Gpu&) {
         const CUdeviceptr data = Gpu::allocate(4);
         CU(cuMemFree)(data);
         return CU(cuMemFree)(data);
       }},
      {"the event was destroyed",
       [](const Gpu& gpu) {
         CUevent event = Gpu::record(gpu.stream);
         CU(cuEventDestroy)(event);
         return CU(cuEventSynchronize)(event);
       }},
      {"the old 32-bit call",
       [](const Gpu&) {
         unsigned address = 0;
         return reinterpret_cast<CUresult (*)(unsigned*, unsigned)>(dlsym(RTLD_DEFAULT, "cuMemAlloc"))(&address, 4);
       }},
  });
}

TEST(StandinDeathTest, CatchesAHostReadOfDeviceMemory) {
  const Gpu gpu;
  const CUdeviceptr data = gpu.upload({1});
  gpu.wait();
  EXPECT_DEATH(std::exit(static_cast<int>(*as_pointer<volatile float>(data))), "the host touched device memory");
}

TEST(StandinDeathTest, FailsAProcessThatIgnoresAViolation) {
  const Gpu gpu;
  // A death test's child is forked.
  EXPECT_EXIT((gpu.wait(), std::exit(0)), ::testing::ExitedWithCode(70), "called in a forked child");
}

}  // namespace
}  // namespace cornu::standin
