#include "tests/cuda_standin/gpu.h"

#include <cublasLt.h>

#include <array>

namespace cornu::standin {
namespace {

/// A is 2 by 3, and B a batch of two of 2 by 1. D = A' B, with one A for the whole batch.
struct Multiplication {
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  std::vector<double> a = {1, 2, 3, 4, 5, 6};
  int64_t leading_a = 2;
  int32_t transpose_a = CUBLAS_OP_T;
  size_t stride_bytes = 8;
  bool bias = false;
  size_t offset_d = 0;
  uint32_t alignment_d = 256;
  size_t workspace = 4096;

  /// The first status that is no success, or else 0 and the result.
  int run(const Gpu& gpu, std::vector<double>* result = nullptr) const {
    return compute == CUBLAS_COMPUTE_64F ? run_in<double>(gpu, CUDA_R_64F, result)
                                         : run_in<float>(gpu, CUDA_R_32F, result);
  }

  template <class T>
  int run_in(const Gpu& gpu, cudaDataType type, std::vector<double>* result) const {
    cublasLtHandle_t handle = nullptr;
    cublasLtMatmulDesc_t product = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtCreate(&handle);
    cublasLtMatmulDescCreate(&product, compute, type);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &transpose_a, 4);
    const uint32_t epilogue = bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    const CUdeviceptr bias_data = gpu.upload<T>({100, 200, 300});
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, 4);
    cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias_data, 8);

    // Rows, columns, leading dimension and batch stride.
    const std::array<std::array<int64_t, 4>, 3> shapes = {{{2, 3, leading_a, 0}, {2, 1, 2, 2}, {3, 1, 3, 3}}};
    std::array<cublasLtMatrixLayout_t, 3> layouts{};
    for (size_t i = 0; i < 3; ++i) {
      const auto& [rows, columns, leading, stride] = shapes[i];
      const int32_t batch = 2;
      if (const int status = cublasLtMatrixLayoutCreate(&layouts[i], type, rows, columns, leading)) return status;
      cublasLtMatrixLayoutSetAttribute(layouts[i], CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, 4);
      const int status = cublasLtMatrixLayoutSetAttribute(layouts[i], CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                                          &stride, stride_bytes);
      if (status != 0) return status;
    }
    const auto [a_layout, b_layout, d_layout] = layouts;

    const uint64_t allowed = 4096;
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &allowed, 8);
    cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, &alignment_d, 4);
    cublasLtMatmulHeuristicResult_t choice{};
    int count = 0;
    const int found = cublasLtMatmulAlgoGetHeuristic(handle, product, a_layout, b_layout, d_layout, d_layout,
                                                     preference, 1, &choice, &count);
    if (count == 0) return found == 0 ? -1 : found;

    const T one = 1;
    const T zero = 0;
    const CUdeviceptr d = Gpu::allocate((6 * sizeof(T)) + offset_d) + offset_d;
    const int status = cublasLtMatmul(handle, product, &one, as_pointer(gpu.upload(std::vector<T>(a.begin(), a.end()))),
                                      a_layout, as_pointer(gpu.upload<T>({1, 0, 1, 10})), b_layout, &zero,
                                      as_pointer(d), d_layout, as_pointer(d), d_layout, &choice.algo,
                                      as_pointer(Gpu::allocate(allowed)), workspace, gpu.stream);
    if (result != nullptr) std::ranges::copy(gpu.download<T>(d, 6), std::back_inserter(*result));
    return status;
  }
};

TEST(StandinCublas, Multiplies) {
  const Gpu gpu;
  const double fine = 1 + 0x1p-12;
  const std::vector<std::pair<Multiplication, std::vector<double>>> cases = {
      {{}, {1, 3, 5, 21, 43, 65}},
      {{.compute = CUBLAS_COMPUTE_64F, .bias = true}, {101, 203, 305, 121, 243, 365}},
      {{.a = {1, 2, 0, 3, 4, 0, 5, 6}, .leading_a = 3, .offset_d = 4, .alignment_d = 4}, {1, 3, 5, 21, 43, 65}},
      {{.a = {fine, 0, 0, 0, 0, 0}}, {fine, 0, 0, fine, 0, 0}},
      {{.compute = CUBLAS_COMPUTE_32F_FAST_TF32, .a = {fine, 0, 0, 0, 0, 0}}, {1, 0, 0, 1, 0, 0}},
  };
  for (const auto& [multiplication, expected] : cases) {
    std::vector<double> result;
    EXPECT_EQ(multiplication.run(gpu, &result), 0);
    EXPECT_EQ(result, expected);
  }
}

TEST(StandinCublas, RefusesEpiloguesInBothWays) {
  const Gpu gpu;
  const ScopedVariable refusing("CORNU_STANDIN_REFUSE_EPILOGUES", "1");
  const Multiplication with_bias{.bias = true};
  EXPECT_THAT((std::array{with_bias.run(gpu), with_bias.run(gpu)}),
              ::testing::UnorderedElementsAre(CUBLAS_STATUS_NOT_SUPPORTED, -1));
  EXPECT_EQ(Multiplication{}.run(gpu), 0);
}

TEST(StandinCublas, CatchesPlantedFaults) {
  const auto fault = [](const char* message, const Multiplication& multiplication) {
    return Fault{message, [multiplication](const Gpu& gpu) { return multiplication.run(gpu); }};
  };
  expect_caught({
      fault("the leading dimension 1 is less than the 2 rows", {.leading_a = 1}),
      fault("matrix A of 32 bytes", {.leading_a = 3}),
      fault("the shapes disagree", {.transpose_a = CUBLAS_OP_N}),
      fault("has 8 bytes, got 4", {.stride_bytes = 4}),
      fault("it must be aligned to 256 bytes", {.offset_d = 16}),
      fault("the workspace has 0 bytes", {.workspace = 0}),
      fault("the workspace of 8192 bytes", {.workspace = 8192}),
  });
}

}  // namespace
}  // namespace cornu::standin
