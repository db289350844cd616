#include <cornu/backends/cuda/libraries/dnn.h>
#include <cornu/backends/cuda/libraries/library.h>
#include <cornu/core/format.h>

#if CORNU_WITH_CUDNN

#include <cudnn.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

namespace cornu::cuda {

template <>
[[noreturn]] void report_failure(std::string_view call, cudnnStatus_t status);

namespace {

/// An algorithm that wants more than this is passed over.
constexpr size_t kLargestWorkspace = size_t{1} << 30U;

struct Cudnn : Library {
  Cudnn() : Library(strformat("libcudnn.so.{}", CUDNN_MAJOR)) {}

  decltype(&cudnnGetVersion) version = reinterpret_cast<decltype(version)>(find("cudnnGetVersion"));
  decltype(&cudnnGetErrorString) error_text = reinterpret_cast<decltype(error_text)>(find("cudnnGetErrorString"));
  CORNU_ENTRY(create, cudnnCreate);
  CORNU_ENTRY(set_stream, cudnnSetStream);
  CORNU_ENTRY(create_tensor, cudnnCreateTensorDescriptor);
  CORNU_ENTRY(set_tensor, cudnnSetTensorNdDescriptor);
  CORNU_ENTRY(destroy_tensor, cudnnDestroyTensorDescriptor);
  CORNU_ENTRY(create_filter, cudnnCreateFilterDescriptor);
  CORNU_ENTRY(set_filter, cudnnSetFilterNdDescriptor);
  CORNU_ENTRY(destroy_filter, cudnnDestroyFilterDescriptor);
  CORNU_ENTRY(create_window, cudnnCreateConvolutionDescriptor);
  CORNU_ENTRY(set_window, cudnnSetConvolutionNdDescriptor);
  CORNU_ENTRY(set_groups, cudnnSetConvolutionGroupCount);
  CORNU_ENTRY(set_math, cudnnSetConvolutionMathType);
  CORNU_ENTRY(destroy_window, cudnnDestroyConvolutionDescriptor);
  CORNU_ENTRY(suggest_forward, cudnnGetConvolutionForwardAlgorithm_v7);
  CORNU_ENTRY(suggest_input_grad, cudnnGetConvolutionBackwardDataAlgorithm_v7);
  CORNU_ENTRY(suggest_kernel_grad, cudnnGetConvolutionBackwardFilterAlgorithm_v7);
  CORNU_ENTRY(size_forward, cudnnGetConvolutionForwardWorkspaceSize);
  CORNU_ENTRY(size_input_grad, cudnnGetConvolutionBackwardDataWorkspaceSize);
  CORNU_ENTRY(size_kernel_grad, cudnnGetConvolutionBackwardFilterWorkspaceSize);
  CORNU_ENTRY(forward, cudnnConvolutionForward);
  CORNU_ENTRY(input_grad, cudnnConvolutionBackwardData);
  CORNU_ENTRY(kernel_grad, cudnnConvolutionBackwardFilter);
};

const Cudnn& cudnn() {
  static const Cudnn* const calls = new Cudnn;
  return *calls;
}

/// A handle serves one thread at a time.
struct SharedHandle {
  cudnnHandle_t handle = nullptr;
  std::mutex mutex;
};

/// `leading` and then a figure for each spatial axis. cuDNN wants at least two of those, so one gets `filler` before
/// it.
std::vector<int> with_spatial(std::initializer_list<int64_t> leading, const Ints& spatial, int filler = 1) {
  std::vector<int> all;
  for (const int64_t figure : leading) all.push_back(static_cast<int>(figure));
  if (spatial.size() == 1) all.push_back(filler);
  for (const int64_t figure : spatial) all.push_back(static_cast<int>(figure));
  return all;
}

class CudnnConvolution final : public Convolution {
 public:
  CudnnConvolution(SharedHandle& shared, const ConvolutionShape& shape)
      : shared_(shared), op_(shape.op), wide_(shape.dtype == DType::Float64) {
    calls_.create_tensor(x_.place());
    calls_.create_tensor(y_.place());
    calls_.create_filter(kernel_.place());
    calls_.create_window(window_.place());
  }

  /// False if cuDNN refuses any of it.
  bool describe(const ConvolutionShape& shape) {
    const ir::attr::Window& window = shape.window;
    const std::vector<int> kernel = with_spatial({shape.filters, shape.channels / window.groups}, window.size);
    const auto rank = static_cast<int>(kernel.size());
    const std::array statuses{
        describe_images(x_, with_spatial({shape.images, shape.channels}, window.input)),
        describe_images(y_, with_spatial({shape.images, shape.filters}, window.output())),
        calls_.set_filter.attempt(kernel_, type(), CUDNN_TENSOR_NHWC, rank, kernel.data()),
        calls_.set_window.attempt(window_, rank - 2, with_spatial({}, window.pad_low, 0).data(),
                                  with_spatial({}, window.stride).data(), with_spatial({}, window.dilation).data(),
                                  CUDNN_CROSS_CORRELATION, type()),
        calls_.set_groups.attempt(window_, static_cast<int>(window.groups)),
        calls_.set_math.attempt(window_, shape.tf32 ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH)};
    return std::ranges::all_of(statuses, [](cudnnStatus_t status) { return status == CUDNN_STATUS_SUCCESS; });
  }

  bool choose() {
    const std::scoped_lock lock(shared_.mutex);
    if (op_ == ir::Op::Conv) {
      return choose<cudnnConvolutionFwdAlgoPerf_t>(calls_.suggest_forward, calls_.size_forward, x_, kernel_, y_);
    }
    if (op_ == ir::Op::ConvInputGrad) {
      return choose<cudnnConvolutionBwdDataAlgoPerf_t>(calls_.suggest_input_grad, calls_.size_input_grad, kernel_, y_,
                                                       x_);
    }
    return choose<cudnnConvolutionBwdFilterAlgoPerf_t>(calls_.suggest_kernel_grad, calls_.size_kernel_grad, x_, y_,
                                                       kernel_);
  }

  size_t workspace_bytes() const override { return workspace_bytes_; }

  void run(CUstream stream, const void* first, const void* second, void* result, void* workspace) const override {
    static constexpr std::array<float, 2> kNarrow{1, 0};
    static constexpr std::array<double, 2> kWide{1, 0};
    const auto scale = [&](size_t i) { return wide_ ? static_cast<const void*>(&kWide[i]) : &kNarrow[i]; };
    const std::scoped_lock lock(shared_.mutex);
    cudnnHandle_t handle = shared_.handle;
    calls_.set_stream(handle, stream);
    if (op_ == ir::Op::Conv) {
      calls_.forward(handle, scale(0), x_, first, kernel_, second, window_,
                     static_cast<cudnnConvolutionFwdAlgo_t>(algorithm_), workspace, workspace_bytes_, scale(1), y_,
                     result);
    } else if (op_ == ir::Op::ConvInputGrad) {
      calls_.input_grad(handle, scale(0), kernel_, second, y_, first, window_,
                        static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm_), workspace, workspace_bytes_, scale(1),
                        x_, result);
    } else {
      calls_.kernel_grad(handle, scale(0), x_, first, y_, second, window_,
                         static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm_), workspace, workspace_bytes_,
                         scale(1), kernel_, result);
    }
  }

 private:
  cudnnDataType_t type() const { return wide_ ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT; }

  /// Sizes are listed as images, channels, space; only the strides say that channels come last.
  cudnnStatus_t describe_images(cudnnTensorDescriptor_t images, const std::vector<int>& sizes) const {
    std::vector<int> strides(sizes.size(), 1);
    int stride = sizes[1];
    for (size_t axis = sizes.size() - 1; axis > 1; --axis) strides[axis] = std::exchange(stride, stride * sizes[axis]);
    strides[0] = stride;
    return calls_.set_tensor.attempt(images, type(), static_cast<int>(sizes.size()), sizes.data(), strides.data());
  }

  /// Takes the first fit in the heuristic's order, and never times any, so that every run gives the same bits.
  template <class Candidate>
  bool choose(const auto& suggest, const auto& size, const auto& first, const auto& second, const auto& result) {
    std::array<Candidate, 32> candidates{};
    int count = 0;
    if (suggest.attempt(shared_.handle, first, second, window_, result, candidates.size(), &count, candidates.data()) !=
        CUDNN_STATUS_SUCCESS) {
      return false;
    }
    return std::ranges::any_of(std::span(candidates).first(count), [&](const Candidate& candidate) {
      algorithm_ = candidate.algo;
      return candidate.status == CUDNN_STATUS_SUCCESS && candidate.determinism == CUDNN_DETERMINISTIC &&
             size.attempt(shared_.handle, first, second, window_, result, candidate.algo, &workspace_bytes_) ==
                 CUDNN_STATUS_SUCCESS &&
             workspace_bytes_ <= kLargestWorkspace;
    });
  }

  const Cudnn& calls_ = cudnn();
  SharedHandle& shared_;
  ir::Op op_;
  bool wide_;
  Handle<cudnnTensorDescriptor_t> x_{calls_.destroy_tensor};
  Handle<cudnnTensorDescriptor_t> y_{calls_.destroy_tensor};
  Handle<cudnnFilterDescriptor_t> kernel_{calls_.destroy_filter};
  Handle<cudnnConvolutionDescriptor_t> window_{calls_.destroy_window};
  unsigned algorithm_ = 0;
  size_t workspace_bytes_ = 0;
};

class StartedDnn final : public Dnn {
 public:
  StartedDnn() { cudnn().create(&shared_.handle); }

  std::string version() const override {
    const size_t number = cudnn().version();
    return strformat("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
  }

  std::unique_ptr<Convolution> find(const ConvolutionShape& shape) const override {
    const ir::attr::Window& window = shape.window;
    const int64_t largest = std::max({shape.images * shape.channels * Shape(window.input).numel(),
                                      shape.images * shape.filters * Shape(window.output()).numel(),
                                      shape.filters * shape.channels / window.groups * window.taps()});
    if (!std::in_range<int32_t>(largest)) return nullptr;
    auto convolution = std::make_unique<CudnnConvolution>(shared_, shape);
    return convolution->describe(shape) && convolution->choose() ? std::move(convolution) : nullptr;
  }

 private:
  mutable SharedHandle shared_;
};

}  // namespace

template <>
void report_failure(std::string_view call, cudnnStatus_t status) {
  fail<BackendError>("{} failed: {}", call, cudnn().error_text(status));
}

std::unique_ptr<Dnn> Dnn::start() { return std::make_unique<StartedDnn>(); }

}  // namespace cornu::cuda

#else

std::unique_ptr<cornu::cuda::Dnn> cornu::cuda::Dnn::start() { fail<BackendError>("Cornu was built without cudnn.h"); }

#endif
