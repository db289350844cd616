#include <cornu/backends/cuda/libraries/blas.h>
#include <cornu/backends/cuda/libraries/library.h>
#include <cornu/core/format.h>

#include <cublasLt.h>

#include <algorithm>
#include <mutex>
#include <utility>

namespace cornu::cuda {

template <>
[[noreturn]] void report_failure(std::string_view call, cublasStatus_t status);

namespace {

struct CublasLt : Library {
  CublasLt() : Library(strformat("libcublasLt.so.{}", CUBLAS_VER_MAJOR)) {}

  decltype(&cublasLtGetStatusName) status_name = reinterpret_cast<decltype(status_name)>(find("cublasLtGetStatusName"));
  CORNU_ENTRY(create, cublasLtCreate);
  CORNU_ENTRY(create_operation, cublasLtMatmulDescCreate);
  CORNU_ENTRY(set_operation, cublasLtMatmulDescSetAttribute);
  CORNU_ENTRY(destroy_operation, cublasLtMatmulDescDestroy);
  CORNU_ENTRY(create_layout, cublasLtMatrixLayoutCreate);
  CORNU_ENTRY(set_layout, cublasLtMatrixLayoutSetAttribute);
  CORNU_ENTRY(destroy_layout, cublasLtMatrixLayoutDestroy);
  CORNU_ENTRY(create_preference, cublasLtMatmulPreferenceCreate);
  CORNU_ENTRY(set_preference, cublasLtMatmulPreferenceSetAttribute);
  CORNU_ENTRY(destroy_preference, cublasLtMatmulPreferenceDestroy);
  CORNU_ENTRY(suggest, cublasLtMatmulAlgoGetHeuristic);
  CORNU_ENTRY(multiply, cublasLtMatmul);
};

const CublasLt& cublas() {
  static const CublasLt* const calls = new CublasLt;
  return *calls;
}

/// The width of an attribute is that of `T`, which must be the one that the header gives for it.
template <class T, class Setter, class Object, class Name>
void set_attribute(const Setter& setter, const Object& object, Name name, std::type_identity_t<T> value) {
  setter(object, name, static_cast<const void*>(&value), sizeof(T));
}

/// cuBLASLt is column-major, and sees the transpose of each array. So it is given c' = b' a'.
class LtProduct final : public Product {
 public:
  LtProduct(cublasLtHandle_t handle, Buffer workspace, const ProductShape& shape, bool adds_bias)
      : handle_(handle), workspace_(std::move(workspace)), wide_(shape.dtype == DType::Float64), adds_bias_(adds_bias) {
    const cublasComputeType_t narrow = shape.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    calls_.create_operation(operation_.place(), wide_ ? CUBLAS_COMPUTE_64F : narrow, type());
    const auto transposes = [&](cublasLtMatmulDescAttributes_t which, bool yes) {
      set_attribute<int32_t>(calls_.set_operation, operation_, which, yes ? CUBLAS_OP_T : CUBLAS_OP_N);
    };
    transposes(CUBLASLT_MATMUL_DESC_TRANSA, shape.transpose_b);
    transposes(CUBLASLT_MATMUL_DESC_TRANSB, shape.transpose_a);
    if (adds_bias) {
      set_attribute<uint32_t>(calls_.set_operation, operation_, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    }
    describe(a_, shape.batch, shape.m, shape.k, shape.transpose_a);
    describe(b_, shape.batch, shape.k, shape.n, shape.transpose_b);
    describe(c_, shape.batch, shape.m, shape.n, false);
  }

  /// Takes the heuristic's first choice, and never times any, so that every run gives the same bits.
  bool choose(const std::array<uint32_t, 3>& alignments, uint32_t bias_alignment) {
    Handle<cublasLtMatmulPreference_t> preference(calls_.destroy_preference);
    calls_.create_preference(preference.place());
    set_attribute<uint64_t>(calls_.set_preference, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                            workspace_.size());
    for (const auto& [name, bytes] : {std::pair{CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignments[1]},
                                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignments[0]},
                                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignments[2]},
                                      {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignments[2]}}) {
      set_attribute<uint32_t>(calls_.set_preference, preference, name, bytes);
    }
    // The heuristic reads the bias's alignment from its address, which is not known yet.
    if (adds_bias_) set_bias(workspace_.data() + bias_alignment);
    cublasLtMatmulHeuristicResult_t choice{};
    int found = 0;
    const cublasStatus_t status =
        calls_.suggest.attempt(handle_, operation_, b_, a_, c_, c_, preference, 1, &choice, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
    calls_.suggest.require(status);
    algorithm_ = choice.algo;
    return found > 0 && choice.state == CUBLAS_STATUS_SUCCESS;
  }

  void run(CUstream stream, const void* a, const void* b, void* c, const void* bias) const override {
    static constexpr std::array<float, 2> kNarrow{1, 0};
    static constexpr std::array<double, 2> kWide{1, 0};
    const auto scale = [&](size_t i) { return wide_ ? static_cast<const void*>(&kWide[i]) : &kNarrow[i]; };
    const std::scoped_lock lock(mutex_);
    if (adds_bias_) set_bias(bias);
    calls_.multiply(handle_, operation_, scale(0), b, b_, a, a_, scale(1), c, c_, c, c_, &algorithm_, workspace_.data(),
                    workspace_.size(), stream);
  }

 private:
  using Layout = Handle<cublasLtMatrixLayout_t>;

  cudaDataType_t type() const { return wide_ ? CUDA_R_64F : CUDA_R_32F; }

  void set_bias(const void* bias) const {
    set_attribute<const void*>(calls_.set_operation, operation_, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }

  /// A layout gives an array as it is stored.
  void describe(Layout& layout, int64_t batch, int64_t height, int64_t width, bool transposed) {
    if (transposed) std::swap(height, width);
    calls_.create_layout(layout.place(), type(), width, height, width);
    if (batch == 1) return;
    set_attribute<int32_t>(calls_.set_layout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(batch));
    set_attribute<int64_t>(calls_.set_layout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, height * width);
  }

  const CublasLt& calls_ = cublas();
  cublasLtHandle_t handle_;
  Buffer workspace_;
  bool wide_;
  bool adds_bias_;
  Handle<cublasLtMatmulDesc_t> operation_{calls_.destroy_operation};
  Layout a_{calls_.destroy_layout};
  Layout b_{calls_.destroy_layout};
  Layout c_{calls_.destroy_layout};
  cublasLtMatmulAlgo_t algorithm_{};
  mutable std::mutex mutex_;
};

}  // namespace

template <>
void report_failure(std::string_view call, cublasStatus_t status) {
  fail<BackendError>("{} failed: {}", call, cublas().status_name(status));
}

Blas::Blas(Buffer workspace) : workspace_(std::move(workspace)) { cublas().create(&handle_); }

std::unique_ptr<Product> Blas::find(const ProductShape& shape, const std::array<uint32_t, 3>& alignments,
                                    uint32_t bias_alignment) const {
  if (!std::in_range<int32_t>(std::max({shape.batch, shape.m, shape.n, shape.k}))) return nullptr;
  auto product = std::make_unique<LtProduct>(handle_, workspace_, shape, bias_alignment != 0);
  return product->choose(alignments, bias_alignment) ? std::move(product) : nullptr;
}

}  // namespace cornu::cuda
