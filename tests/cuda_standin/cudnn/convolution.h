#pragma once
// A convolution as cuDNN's legacy descriptors give it, and its three directions.

#include "tests/cuda_standin/driver/queue.h"

#include <cudnn.h>

namespace cornu::standin {

/// The axes are N, C and then the spatial ones, whatever the layout. A filter's are K, C and the spatial ones.
struct TensorLayout {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  std::vector<int64_t> sizes = {};
  std::vector<int64_t> strides = {};
};

/// The strides of a tensor with no gaps.
std::vector<int64_t> packed_strides(const std::vector<int64_t>& sizes, cudnnTensorFormat_t format);

struct ConvolutionOptions {
  std::vector<int64_t> padding = {};
  std::vector<int64_t> strides = {};
  std::vector<int64_t> dilations = {};
  cudnnConvolutionMode_t mode = CUDNN_CONVOLUTION;
  cudnnDataType_t compute = CUDNN_DATA_FLOAT;
  int groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

/// Which of the three tensors is computed from the other two.
enum class Direction : uint8_t { Forward, BackwardData, BackwardFilter };

struct Convolution {
  TensorLayout x;
  TensorLayout w;
  TensorLayout y;
  ConvolutionOptions options;

  struct Arguments {
    const void* x;
    const void* w;
    const void* y;
    double alpha;
    double beta;
    bool deterministic;
  };

  bool is_double() const { return options.compute == CUDNN_DATA_DOUBLE; }
  /// Checks that the parts agree.
  void check() const;
  Work work(std::string name, Direction direction, const Arguments& arguments) const;
};

}  // namespace cornu::standin
