// cuBLASLt's calls.

#include "tests/cuda_standin/cublas/product.h"
#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/handles.h"
#include "tests/cuda_standin/driver/operand.h"
#include "tests/cuda_standin/driver/stream.h"

#include <algorithm>
#include <climits>
#include <cstring>

namespace cornu::standin {
namespace {

constexpr uint32_t kAssumedAlignment = 256;
/// The widest load of the bias that an algorithm makes, if the address that the heuristic saw allows it.
constexpr Address kWidestBiasLoad = 16;

struct Preference {
  uint64_t workspace = 0;
  std::array<uint32_t, 4> alignments = {kAssumedAlignment, kAssumedAlignment, kAssumedAlignment, kAssumedAlignment};
};

/// What a cublasLtMatmulAlgo_t holds: the problem that it was chosen for, and all that it relies on.
struct Algorithm {
  uint64_t signature;
  uint64_t workspace;
  std::array<uint32_t, 5> alignments;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

Handles<cublasLtHandle_t, int> handles("cuBLASLt handle");
Handles<cublasLtMatmulDesc_t, ProductOptions> descriptors("matmul descriptor");
Handles<cublasLtMatrixLayout_t, MatrixLayout> layouts("matrix layout");
Handles<cublasLtMatmulPreference_t, Preference> preferences("preference");

cublasStatus_t cublas_call(std::string_view name, Needs needs, const std::function<void()>& body) {
  return library_call<CUBLAS_STATUS_EXECUTION_FAILED>(name, needs, body);
}

struct Attribute {
  int id;
  const void* value;
  size_t size;

  template <class T, class IsValid>
  void store(T& field, const IsValid& is_valid) const {
    if (size != sizeof(T))
      violate(CUBLAS_STATUS_INVALID_VALUE, "attribute {} has {} bytes, got {}", id, sizeof(T), size);
    T given{};
    std::memcpy(static_cast<void*>(&given), &required(static_cast<const char*>(value)), size);
    if (!is_valid(given))
      violate(CUBLAS_STATUS_INVALID_VALUE, "attribute {} has a value that the stand-in refuses", id);
    field = given;
  }

  template <class T>
  void store(T& field) const {
    store(field, [](T) { return true; });
  }

  [[noreturn]] void unknown() const { violate(CUBLAS_STATUS_INVALID_VALUE, "the stand-in has no attribute {}", id); }
};

void set_attribute(ProductOptions& options, const Attribute& attribute) {
  const auto is_operation = [](int32_t value) { return value == CUBLAS_OP_N || value == CUBLAS_OP_T; };
  const auto is_epilogue = [](uint32_t value) {
    return value == CUBLASLT_EPILOGUE_DEFAULT || value == CUBLASLT_EPILOGUE_BIAS;
  };
  switch (attribute.id) {
    case CUBLASLT_MATMUL_DESC_TRANSA: attribute.store(options.transpose_a, is_operation); break;
    case CUBLASLT_MATMUL_DESC_TRANSB: attribute.store(options.transpose_b, is_operation); break;
    case CUBLASLT_MATMUL_DESC_EPILOGUE: attribute.store(options.epilogue, is_epilogue); break;
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: attribute.store(options.bias); break;
    default: attribute.unknown();
  }
}

void set_attribute(MatrixLayout& layout, const Attribute& attribute) {
  switch (attribute.id) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: attribute.store(layout.batch, [](int32_t n) { return n > 0; }); break;
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
      attribute.store(layout.batch_stride, [](int64_t n) { return n >= 0; });
      break;
    default: attribute.unknown();
  }
}

void set_attribute(Preference& preference, const Attribute& attribute) {
  if (attribute.id == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) {
    attribute.store(preference.workspace);
    return;
  }
  const int matrix = attribute.id - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
  if (matrix < 0 || matrix > 3) attribute.unknown();
  attribute.store(preference.alignments[matrix], [](uint32_t bytes) { return std::has_single_bit(bytes); });
}

Product checked_product(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, cublasLtMatrixLayout_t a,
                        cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
  require_current(handles[handle], "cuBLASLt handle");
  const Product product{descriptors[descriptor], {layouts[a], layouts[b], layouts[c], layouts[d]}};
  product.check();
  return product;
}

bool is_refused(const Product& product) {
  return product.options.epilogue != CUBLASLT_EPILOGUE_DEFAULT && setting("REFUSE_EPILOGUES") != 0;
}

/// The number of results. If there is room for two, the first is one whose state says that it can't be used.
int suggest(const Product& product, const Preference& preference, std::span<cublasLtMatmulHeuristicResult_t> results) {
  if (is_refused(product)) {
    // The real library has both ways to say no.
    static bool with_status = false;
    with_status = !with_status;
    if (with_status) refuse(CUBLAS_STATUS_NOT_SUPPORTED);
    return 0;
  }
  Algorithm algorithm{product.signature(), preference.workspace >= kWorkspaceBytes ? kWorkspaceBytes : 0, {}};
  std::ranges::copy(preference.alignments, algorithm.alignments.begin());
  algorithm.alignments[4] = 1U << std::countr_zero(address_of(product.options.bias) | kWidestBiasLoad);
  const int count = results.size() > 1 ? 2 : 1;
  results[0] = {.state = CUBLAS_STATUS_NOT_SUPPORTED};
  results[count - 1] = {.workspaceSize = algorithm.workspace, .state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
  std::memcpy(&results[count - 1].algo, &algorithm, sizeof algorithm);
  return count;
}

}  // namespace
}  // namespace cornu::standin

using namespace cornu::standin;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header's names are in NVIDIA's style.

const char* cublasLtGetStatusName(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "CUBLAS_STATUS_SUCCESS";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case CUBLAS_STATUS_ALLOC_FAILED: return "CUBLAS_STATUS_ALLOC_FAILED";
    case CUBLAS_STATUS_INVALID_VALUE: return "CUBLAS_STATUS_INVALID_VALUE";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "CUBLAS_STATUS_EXECUTION_FAILED";
    case CUBLAS_STATUS_INTERNAL_ERROR: return "CUBLAS_STATUS_INTERNAL_ERROR";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "CUBLAS_STATUS_NOT_SUPPORTED";
    default: return "<unknown>";
  }
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return cublas_call(__func__, Needs::NoCapture, [&] { required(handle) = handles.add(current_device()); });
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return cublas_call(__func__, Needs::NoCapture, [&] { handles.remove(handle); });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* descriptor, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  return cublas_call(__func__, Needs::Nothing, [&] {
    const ProductOptions options{compute};
    const bool is_float = compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_PEDANTIC ||
                          compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    if ((!is_float && !options.is_double()) || scale != (is_float ? CUDA_R_32F : CUDA_R_64F)) {
      violate(CUBLAS_STATUS_NOT_SUPPORTED, "the compute type and the scale type must both be fp32, or both fp64");
    }
    required(descriptor) = descriptors.add(options);
  });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t descriptor) {
  return cublas_call(__func__, Needs::Nothing, [&] { descriptors.remove(descriptor); });
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t descriptor, cublasLtMatmulDescAttributes_t id,
                                              const void* value, size_t size) {
  return cublas_call(__func__, Needs::Nothing, [&] { set_attribute(descriptors[descriptor], {id, value, size}); });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t leading) {
  return cublas_call(__func__, Needs::Nothing, [&] {
    if (rows == 0 || columns == 0 || rows > INT_MAX || columns > INT_MAX) {
      violate(CUBLAS_STATUS_INVALID_VALUE, "a matrix of {} by {} is empty or too large", rows, columns);
    }
    const MatrixLayout made{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading};
    if (leading < made.rows) {
      violate(CUBLAS_STATUS_INVALID_VALUE, "the leading dimension {} is less than the {} rows", leading, rows);
    }
    required(layout) = layouts.add(made);
  });
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return cublas_call(__func__, Needs::Nothing, [&] { layouts.remove(layout); });
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t id,
                                                const void* value, size_t size) {
  return cublas_call(__func__, Needs::Nothing, [&] { set_attribute(layouts[layout], {id, value, size}); });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return cublas_call(__func__, Needs::Nothing, [&] { required(preference) = preferences.add(); });
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return cublas_call(__func__, Needs::Nothing, [&] { preferences.remove(preference); });
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t id, const void* value,
                                                    size_t size) {
  return cublas_call(__func__, Needs::Nothing, [&] { set_attribute(preferences[preference], {id, value, size}); });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results, int* count) {
  return cublas_call(__func__, Needs::Context, [&] {
    if (wanted <= 0) violate(CUBLAS_STATUS_INVALID_VALUE, "{} algorithms are requested", wanted);
    required(count) = suggest(checked_product(handle, descriptor, a, b, c, d), preferences[preference],
                              {&required(results), static_cast<size_t>(wanted)});
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* chosen, void* workspace, size_t workspace_size,
                              cudaStream_t stream) {
  return cublas_call(__func__, Needs::Context, [&] {
    const Product product = checked_product(handle, descriptor, a_layout, b_layout, c_layout, d_layout);
    // With none given, the library picks one that suits the pointers.
    Algorithm algorithm{};
    if (chosen != nullptr) {
      std::memcpy(&algorithm, chosen, sizeof algorithm);
      if (algorithm.signature != product.signature()) {
        violate(CUBLAS_STATUS_NOT_SUPPORTED, "the algorithm is not one that the heuristic approved for this product");
      }
    } else if (is_refused(product)) {
      refuse(CUBLAS_STATUS_NOT_SUPPORTED);
    }
    const bool is_double = product.options.is_double();
    Work work =
        product.work(read_scale(alpha, is_double), read_scale(beta, is_double), {a, b, c, d}, algorithm.alignments);
    use_workspace(workspace, workspace_size, algorithm.workspace, kAssumedAlignment, work);
    submit(stream, std::move(work));
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
