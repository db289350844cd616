// cuDNN's calls.

#include "tests/cuda_standin/cudnn/convolution.h"
#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/handles.h"
#include "tests/cuda_standin/driver/operand.h"
#include "tests/cuda_standin/driver/stream.h"

#include <algorithm>
#include <climits>

namespace cornu::standin {
namespace {

constexpr size_t kWorkspaceAlignment = 16;

struct Library {
  int device;
  CUstream stream = nullptr;
};

struct Algorithm {
  int id;
  bool deterministic;
  size_t workspace;
};

/// For each direction, those that work, the "fastest" first. The others are listed after them as not supported.
constexpr std::array<std::array<Algorithm, 2>, 3> kAlgorithms = {{
    {{{CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, true, kWorkspaceBytes},
      {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, true, 0}}},
    {{{CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, false, 0}, {CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, true, kWorkspaceBytes}}},
    {{{CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, false, 0}, {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, true, kWorkspaceBytes}}},
}};
constexpr std::array<int, 3> kAlgorithmCounts = {
    CUDNN_CONVOLUTION_FWD_ALGO_COUNT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT};

Handles<cudnnHandle_t, Library> libraries("cuDNN handle");
Handles<cudnnTensorDescriptor_t, TensorLayout> tensors("tensor descriptor");
Handles<cudnnFilterDescriptor_t, TensorLayout> filters("filter descriptor");
Handles<cudnnConvolutionDescriptor_t, ConvolutionOptions> convolutions("convolution descriptor");

cudnnStatus_t cudnn_call(std::string_view name, Needs needs, const std::function<void()>& body) {
  return library_call<CUDNN_STATUS_EXECUTION_FAILED>(name, needs, body);
}

std::vector<int64_t> numbers(std::string_view what, const int* values, int count, int least) {
  std::vector<int64_t> result(&required(values), values + count);
  if (std::ranges::min(result) < least) {
    violate(CUDNN_STATUS_BAD_PARAM, "{} must be {} or more, got {}", what, least, std::ranges::min(result));
  }
  return result;
}

cudnnDataType_t checked_type(cudnnDataType_t type) {
  if (type != CUDNN_DATA_FLOAT && type != CUDNN_DATA_DOUBLE) {
    violate(CUDNN_STATUS_NOT_SUPPORTED, "the stand-in has only float and double");
  }
  return type;
}

/// Without its strides.
TensorLayout checked_layout(cudnnDataType_t type, int rank, const int* sizes) {
  if (rank != 4 && rank != 5)
    violate(CUDNN_STATUS_NOT_SUPPORTED, "a convolution's tensors have 4 or 5 axes, got {}", rank);
  TensorLayout layout{checked_type(type), numbers("a size", sizes, rank, 1)};
  int64_t count = 1;
  for (const int64_t size : layout.sizes) {
    count *= size;
    if (count > INT_MAX) violate(CUDNN_STATUS_NOT_SUPPORTED, "a tensor must have fewer than 2^31 elements");
  }
  return layout;
}

/// The arguments that the calls of all directions share.
struct Problem {
  Direction direction;
  cudnnHandle_t library;
  cudnnTensorDescriptor_t x;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t options;
  cudnnTensorDescriptor_t y;

  Convolution checked() const {
    require_current(libraries[library].device, "cuDNN handle");
    Convolution convolution{tensors[x], filters[w], tensors[y], convolutions[options]};
    convolution.check();
    return convolution;
  }

  const std::array<Algorithm, 2>& algorithms() const { return kAlgorithms[static_cast<size_t>(direction)]; }

  /// Null if it is not supported.
  const Algorithm* find(int id) const {
    const auto* found = std::ranges::find(algorithms(), id, &Algorithm::id);
    return found == algorithms().end() ? nullptr : found;
  }
};

template <class Result>
cudnnStatus_t list_algorithms(std::string_view name, const Problem& problem, int wanted, int* count, Result* results) {
  return cudnn_call(name, Needs::Context, [&] {
    const cudnnMathType_t math = problem.checked().options.math;
    if (wanted <= 0) violate(CUDNN_STATUS_BAD_PARAM, "{} algorithms are requested", wanted);
    required(count) = std::min(wanted, kAlgorithmCounts[static_cast<size_t>(problem.direction)]);
    for (int i = 0; i < *count; ++i) {
      // Those that work are numbers 0 and 1.
      const bool works = i < 2;
      const Algorithm algorithm = works ? problem.algorithms()[i] : Algorithm{i, true, 0};
      (&required(results))[i] = {.algo = static_cast<decltype(Result::algo)>(algorithm.id),
                                 .status = works ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,
                                 .time = -1,
                                 .memory = algorithm.workspace,
                                 .determinism = algorithm.deterministic ? CUDNN_DETERMINISTIC : CUDNN_NON_DETERMINISTIC,
                                 .mathType = math};
    }
  });
}

cudnnStatus_t get_workspace_size(std::string_view name, const Problem& problem, int id, size_t* size) {
  return cudnn_call(name, Needs::Context, [&] {
    problem.checked();
    if (problem.find(id) == nullptr) refuse(CUDNN_STATUS_NOT_SUPPORTED);
    required(size) = problem.find(id)->workspace;
  });
}

struct Pointers {
  const void* x;
  const void* w;
  const void* y;
  const void* alpha;
  const void* beta;
  const void* workspace;
};

cudnnStatus_t convolve(std::string_view name, const Problem& problem, int id, const Pointers& pointers,
                       size_t workspace_size) {
  return cudnn_call(name, Needs::Context, [&] {
    const Convolution convolution = problem.checked();
    const Algorithm* algorithm = problem.find(id);
    if (algorithm == nullptr) violate(CUDNN_STATUS_NOT_SUPPORTED, "algorithm {} was listed as not supported", id);
    CUstream stream = libraries[problem.library].stream;
    if (stream == nullptr) violate(CUDNN_STATUS_BAD_PARAM, "cudnnSetStream has not given the handle a stream");
    Work work =
        convolution.work(std::string(name), problem.direction,
                         {pointers.x, pointers.w, pointers.y, read_scale(pointers.alpha, convolution.is_double()),
                          read_scale(pointers.beta, convolution.is_double()), algorithm->deterministic});
    use_workspace(pointers.workspace, workspace_size, algorithm->workspace, kWorkspaceAlignment, work);
    submit(stream, std::move(work));
  });
}

}  // namespace
}  // namespace cornu::standin

using namespace cornu::standin;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header's names are in NVIDIA's style.

size_t cudnnGetVersion() { return CUDNN_VERSION; }

const char* cudnnGetErrorString(cudnnStatus_t status) {
  switch (CUDNN_STATUS_CATEGORY(status)) {
    case CUDNN_STATUS_SUCCESS: return "CUDNN_STATUS_SUCCESS";
    case CUDNN_STATUS_BAD_PARAM: return "CUDNN_STATUS_BAD_PARAM";
    case CUDNN_STATUS_NOT_SUPPORTED: return "CUDNN_STATUS_NOT_SUPPORTED";
    case CUDNN_STATUS_INTERNAL_ERROR: return "CUDNN_STATUS_INTERNAL_ERROR";
    case CUDNN_STATUS_EXECUTION_FAILED: return "CUDNN_STATUS_EXECUTION_FAILED";
    default: return "CUDNN_UNKNOWN_STATUS";
  }
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return cudnn_call(__func__, Needs::NoCapture, [&] { required(handle) = libraries.add({current_device()}); });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return cudnn_call(__func__, Needs::NoCapture, [&] { libraries.remove(handle); });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return cudnn_call(__func__, Needs::Context, [&] {
    require_current(libraries[handle].device, "cuDNN handle");
    check_stream(stream);
    libraries[handle].stream = stream;
  });
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensor) {
  return cudnn_call(__func__, Needs::Nothing, [&] { required(tensor) = tensors.add(); });
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor) {
  return cudnn_call(__func__, Needs::Nothing, [&] { tensors.remove(tensor); });
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensor, cudnnDataType_t type, int rank,
                                         const int* sizes, const int* strides) {
  return cudnn_call(__func__, Needs::Nothing, [&] {
    TensorLayout layout = checked_layout(type, rank, sizes);
    layout.strides = numbers("a stride", strides, rank, 1);
    tensors[tensor] = std::move(layout);
  });
}

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filter) {
  return cudnn_call(__func__, Needs::Nothing, [&] { required(filter) = filters.add(); });
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filter) {
  return cudnn_call(__func__, Needs::Nothing, [&] { filters.remove(filter); });
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank, const int* sizes) {
  return cudnn_call(__func__, Needs::Nothing, [&] {
    if (format == CUDNN_TENSOR_NCHW_VECT_C) violate(CUDNN_STATUS_NOT_SUPPORTED, "the format must be NHWC or NCHW");
    TensorLayout layout = checked_layout(type, rank, sizes);
    layout.strides = packed_strides(layout.sizes, format);
    filters[filter] = std::move(layout);
  });
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convolution) {
  return cudnn_call(__func__, Needs::Nothing, [&] { required(convolution) = convolutions.add(); });
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convolution) {
  return cudnn_call(__func__, Needs::Nothing, [&] { convolutions.remove(convolution); });
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convolution, int rank, const int* padding,
                                              const int* strides, const int* dilations, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
  return cudnn_call(__func__, Needs::Nothing, [&] {
    if (rank != 2 && rank != 3)
      violate(CUDNN_STATUS_NOT_SUPPORTED, "a convolution has 2 or 3 spatial axes, got {}", rank);
    ConvolutionOptions& options = convolutions[convolution];
    options = {numbers("padding", padding, rank, 0),
               numbers("a stride", strides, rank, 1),
               numbers("a dilation", dilations, rank, 1),
               mode,
               checked_type(compute),
               options.groups,
               options.math};
  });
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convolution, int groups) {
  return cudnn_call(__func__, Needs::Nothing, [&] {
    if (groups < 1) violate(CUDNN_STATUS_BAD_PARAM, "the number of groups is {}", groups);
    convolutions[convolution].groups = groups;
  });
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convolution, cudnnMathType_t math) {
  return cudnn_call(__func__, Needs::Nothing, [&] { convolutions[convolution].math = math; });
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                     cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t options,
                                                     cudnnTensorDescriptor_t y, int wanted, int* count,
                                                     cudnnConvolutionFwdAlgoPerf_t* results) {
  return list_algorithms(__func__, {Direction::Forward, handle, x, w, options, y}, wanted, count, results);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(cudnnHandle_t handle, cudnnFilterDescriptor_t w,
                                                          cudnnTensorDescriptor_t y,
                                                          cudnnConvolutionDescriptor_t options,
                                                          cudnnTensorDescriptor_t x, int wanted, int* count,
                                                          cudnnConvolutionBwdDataAlgoPerf_t* results) {
  return list_algorithms(__func__, {Direction::BackwardData, handle, x, w, options, y}, wanted, count, results);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                            cudnnTensorDescriptor_t y,
                                                            cudnnConvolutionDescriptor_t options,
                                                            cudnnFilterDescriptor_t w, int wanted, int* count,
                                                            cudnnConvolutionBwdFilterAlgoPerf_t* results) {
  return list_algorithms(__func__, {Direction::BackwardFilter, handle, x, w, options, y}, wanted, count, results);
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                      cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t options,
                                                      cudnnTensorDescriptor_t y, cudnnConvolutionFwdAlgo_t algorithm,
                                                      size_t* size) {
  return get_workspace_size(__func__, {Direction::Forward, handle, x, w, options, y}, algorithm, size);
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(cudnnHandle_t handle, cudnnFilterDescriptor_t w,
                                                           cudnnTensorDescriptor_t y,
                                                           cudnnConvolutionDescriptor_t options,
                                                           cudnnTensorDescriptor_t x,
                                                           cudnnConvolutionBwdDataAlgo_t algorithm, size_t* size) {
  return get_workspace_size(__func__, {Direction::BackwardData, handle, x, w, options, y}, algorithm, size);
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t x,
                                                             cudnnTensorDescriptor_t y,
                                                             cudnnConvolutionDescriptor_t options,
                                                             cudnnFilterDescriptor_t w,
                                                             cudnnConvolutionBwdFilterAlgo_t algorithm, size_t* size) {
  return get_workspace_size(__func__, {Direction::BackwardFilter, handle, x, w, options, y}, algorithm, size);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x_layout,
                                      const void* x, cudnnFilterDescriptor_t w_layout, const void* w,
                                      cudnnConvolutionDescriptor_t options, cudnnConvolutionFwdAlgo_t algorithm,
                                      void* workspace, size_t workspace_size, const void* beta,
                                      cudnnTensorDescriptor_t y_layout, void* y) {
  return convolve(__func__, {Direction::Forward, handle, x_layout, w_layout, options, y_layout}, algorithm,
                  {x, w, y, alpha, beta, workspace}, workspace_size);
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, cudnnFilterDescriptor_t w_layout,
                                           const void* w, cudnnTensorDescriptor_t y_layout, const void* y,
                                           cudnnConvolutionDescriptor_t options,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void* workspace,
                                           size_t workspace_size, const void* beta, cudnnTensorDescriptor_t x_layout,
                                           void* x) {
  return convolve(__func__, {Direction::BackwardData, handle, x_layout, w_layout, options, y_layout}, algorithm,
                  {x, w, y, alpha, beta, workspace}, workspace_size);
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t x_layout,
                                             const void* x, cudnnTensorDescriptor_t y_layout, const void* y,
                                             cudnnConvolutionDescriptor_t options,
                                             cudnnConvolutionBwdFilterAlgo_t algorithm, void* workspace,
                                             size_t workspace_size, const void* beta, cudnnFilterDescriptor_t w_layout,
                                             void* w) {
  return convolve(__func__, {Direction::BackwardFilter, handle, x_layout, w_layout, options, y_layout}, algorithm,
                  {x, w, y, alpha, beta, workspace}, workspace_size);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
