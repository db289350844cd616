#include "tests/cuda_standin/gpu.h"

#include <cmath>
#include <numeric>

namespace cornu::standin {
namespace {

constexpr const char* kBlockSum = R"(
  __shared__ float partial[8];
  const Pack<float, 4> p = load<float, 4>(x + 4 * (blockIdx.x * blockDim.x + t));
  const float sum = warp_sum(p.v[0] + p.v[1] + p.v[2] + p.v[3]);
  if (t % 32 == 0) partial[t / 32] = sum;
  __syncthreads();
  if (t >= 32) return;
  const float total = warp_sum(t < 8 ? partial[t] : 0.f);
  if (t == 31) y[gridDim.x - 1 - blockIdx.x] = total;)";

constexpr const char* kMath = R"(
  const double sums = warp_sum(0.25 * t) + warp_sum(1LL << (t % 32 + 8)) + warp_sum(-t) + warp_sum(2u);
  if (t != 0) return;
  const double results[] = {sums, erf(erfinv(0.3)), erfc(erfinv(1 - 0x1p-40)) * 0x1p40, erfinvf(-0.5f), rsqrtf(*x),
                            powf(*x, 1.5f), sizeof(exp(*x)), __uint_as_float(__float_as_uint(*x) + (1 << 23)),
                            (double)__umulhi(0x80000000u, 6u), fmodf(7.f, *x), (double)isnan(logf(-*x))};
  for (int i = 0; i < 11; ++i) ((double*)y)[i] = results[i];)";

/// Runs a body on `x` and `y` of 256 floats.
Fault in_kernel(const char* message, const char* body) {
  return {message, [body](const Gpu& gpu) {
            EXPECT_EQ(Gpu::launch(Gpu::kernel(body), gpu.stream, {Gpu::allocate(1024), Gpu::allocate(1024)}), 0);
            const CUresult status = gpu.wait();
            EXPECT_EQ(gpu.wait(), status) << "A fault must last.";
            return status;
          }};
}

TEST(StandinKernel, HasBlocksBarriersAndShuffles) {
  const Gpu gpu;
  std::vector<float> values(3 * 1024);
  std::iota(values.begin(), values.end(), 0.F);
  const CUdeviceptr x = gpu.upload(values);
  CUmodule module = Gpu::kernel(kBlockSum);
  // Several times, since the order of blocks and threads varies.
  for (int run = 0; run < 12; ++run) {
    const CUdeviceptr y = Gpu::allocate(12);
    Gpu::launch(module, gpu.stream, {x, y}, 3);
    const float first = 1023 * 512;
    EXPECT_THAT(gpu.download(y, 3), ::testing::ElementsAre(first + (2 << 20), first + (1 << 20), first));
  }
}

TEST(StandinKernel, StartsEachBlockWithNanInSharedMemory) {
  const Gpu gpu;
  const CUdeviceptr y = Gpu::allocate(8);
  Gpu::launch(Gpu::kernel("__shared__ float s; if (t == 0) { y[blockIdx.x] = s != s; s = 1; }"), gpu.stream, {0, y}, 2);
  EXPECT_THAT(gpu.download(y, 2), ::testing::Each(1));
}

TEST(StandinKernel, HasCudasFunctions) {
  const Gpu gpu;
  const std::vector<double> expected = {
      124 + (std::ldexp(1, 40) - 256) - 496 + 64, 0.3, 1, -0.4769362762F, 0.5, 8, 4, 8, 3, 3, 1};
  const CUdeviceptr y = Gpu::allocate(8 * expected.size());
  Gpu::launch(Gpu::kernel(kMath), gpu.stream, {gpu.upload({4}), y});
  EXPECT_THAT(gpu.download<double>(y, expected.size()), ::testing::Pointwise(::testing::DoubleNear(1e-13), expected));
}

TEST(StandinKernel, FollowsStoredPointersIntoPinnedMemory) {
  const Gpu gpu;
  float* host = Gpu::pin(1);
  Gpu::launch(Gpu::kernel("if (t == 0) **(float**)x = 7;"), gpu.stream, {gpu.upload<float*>({host})});
  gpu.wait();
  EXPECT_EQ(*host, 7);
}

TEST(StandinKernel, CatchesPlantedFaults) {
  expect_caught({
      in_kernel("is out of bounds: at offset 1024 of an allocation of 1024 bytes", "y[t + 1] = 0;"),
      in_kernel("is out of bounds: at offset -4", "y[t] = x[t - 1];"),
      in_kernel("a write of 16 bytes", "((Pack<float, 4>*)y)[t / 4 + 1] = load<float, 4>(x);"),
      in_kernel("a read of 32 bytes", "if (t == 0) *y = load<double, 4>((double*)x + 126).v[0];"),
      in_kernel("is misaligned", "y[t] = load<float, 4>(x + 2).v[0];"),
      in_kernel("is misaligned", "y[t] = load<double, 4>((double*)x + 1).v[0];"),
      in_kernel("is in neither device nor pinned memory", "y[t] = *(float*)a.v[2];"),
      in_kernel("of a shared array of 32 bytes", "__shared__ float s[8]; if (t == 8) s[t] = 0; y[t] = 1;"),
      in_kernel("race in shared memory", "__shared__ float s[256]; s[t] = x[t]; y[t] = s[255 - t];"),
      in_kernel("race in shared memory", "__shared__ float s[256]; s[t] = 1; __syncthreads(); s[t] = s[0] + 1;"),
      in_kernel("exceed the limit", "__shared__ float s[16384]; s[t] = 0;"),
      in_kernel("different calls of __syncthreads()", "if (t < 9) __syncthreads(); else __syncthreads();"),
      in_kernel("deadlock", "if (t < 9) y[t] = warp_sum(1.f); __syncthreads();"),
      {"is in freed memory",
       [](const Gpu& gpu) {
         const CUdeviceptr y = Gpu::allocate(1024);
         Gpu::launch(Gpu::kernel("y[t] = 0;"), gpu.stream, {0, y});
         CU(cuMemFree)(y);
         return gpu.wait();
       }},
      {"got 0 of 256", [](const Gpu& gpu) { return Gpu::launch(Gpu::kernel(""), gpu.stream, {}, 0); }},
      {"got 1 of 512", [](const Gpu& gpu) { return Gpu::launch(Gpu::kernel(""), gpu.stream, {}, 1, 512); }},
      {"the image is for architecture 90",
       [](const Gpu&) {
         CUmodule module = nullptr;
         return CU(cuModuleLoadData)(&module, compile(kernel_source(""), "sm_90").image->data());
       }},
  });
}

TEST(StandinNvrtc, MakesImagesThatAreCheckedWhenLoaded) {
  const Gpu gpu(1);
  const std::string ptx = *compile(kernel_source("if (t == 0) *y = 3;"), "compute_75").image;
  EXPECT_EQ(ptx.find('\0'), ptx.size() - 1);
  const CUdeviceptr y = Gpu::allocate(4);
  Gpu::launch(Gpu::load(ptx), gpu.stream, {0, y});
  EXPECT_THAT(gpu.download(y, 1), ::testing::ElementsAre(3));

  std::string damaged = *compile(kernel_source(""), "sm_90").image;
  damaged.back() ^= 1;
  CUmodule module = nullptr;
  EXPECT_EQ(CU(cuModuleLoadData)(&module, damaged.data()), CUDA_ERROR_INVALID_IMAGE);
}

TEST(StandinNvrtc, RefusesWhatNvrtcRefuses) {
  EXPECT_THAT(compile(kernel_source("*y = INFINITY;")).log, ::testing::HasSubstr("INFINITY"));
  EXPECT_FALSE(compile("#include <cmath>\n").image);
  EXPECT_FALSE(compile(kernel_source(""), "sm_70").image);
  if (CORNU_HAS_REAL_NVRTC == 0) GTEST_SKIP() << "The real NVRTC is not installed.";

  const std::string host_call = "inline float on_host() { return 1; }" + kernel_source("*y = on_host();");
  EXPECT_TRUE(compile(host_call).image);
  const ScopedVariable real("CORNU_STANDIN_REAL_NVRTC", "1");
  EXPECT_THAT(compile(host_call).log, ::testing::HasSubstr("The real NVRTC, for sm_80"));
  for (const char* body : {kBlockSum, kMath}) {
    const Compiled compiled = compile(kernel_source(body));
    EXPECT_TRUE(compiled.image) << compiled.log;
  }
}

}  // namespace
}  // namespace cornu::standin
