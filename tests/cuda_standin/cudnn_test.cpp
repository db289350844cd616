#include "tests/cuda_standin/gpu.h"

#if CORNU_WITH_CUDNN

#include <cudnn.h>

#include <array>
#include <numeric>
#include <utility>

namespace cornu::standin {
namespace {

using Sizes = std::vector<int>;
using Values = std::vector<float>;

int product_of(const Sizes& sizes) { return std::accumulate(sizes.begin(), sizes.end(), 1, std::multiplies()); }

/// Small whole numbers, whose sums are exact.
Values pattern(const Sizes& sizes, int step) {
  Values values;
  for (int i = 0; i < product_of(sizes); ++i) values.push_back(static_cast<float>((i * step % 11) - 5));
  return values;
}

/// By default two groups on a row of three places, with a filter of two taps.
struct Layer {
  Sizes x = {1, 2, 1, 3};
  Sizes w = {2, 1, 1, 2};
  Sizes y = {1, 2, 1, 2};
  Sizes padding = {0, 0};
  Sizes strides = {1, 1};
  Sizes dilations = {1, 1};
  int groups = 2;
  cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
  cudnnMathType_t math = CUDNN_FMA_MATH;
  bool has_stream = true;
  int extra_batch_stride = 0;
  int algorithm = 1;
  size_t workspace = 4096;

  cudnnTensorDescriptor_t describe(const Sizes& sizes) const {
    Sizes steps(sizes.size(), 1);
    int step = sizes[1];
    for (size_t axis = sizes.size() - 1; axis > 1; --axis) steps[axis] = std::exchange(step, step * sizes[axis]);
    steps[0] = step + extra_batch_stride;
    cudnnTensorDescriptor_t tensor = nullptr;
    cudnnCreateTensorDescriptor(&tensor);
    cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_FLOAT, static_cast<int>(sizes.size()), sizes.data(), steps.data());
    return tensor;
  }

  /// Computes the one of x, w and y that is empty.
  int run(const Gpu& gpu, std::array<Values, 3>& values) const {
    cudnnHandle_t handle = nullptr;
    cudnnFilterDescriptor_t filter = nullptr;
    cudnnConvolutionDescriptor_t options = nullptr;
    cudnnCreate(&handle);
    if (has_stream) cudnnSetStream(handle, gpu.stream);
    cudnnCreateFilterDescriptor(&filter);
    cudnnSetFilterNdDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, static_cast<int>(w.size()), w.data());
    cudnnCreateConvolutionDescriptor(&options);
    cudnnSetConvolutionNdDescriptor(options, static_cast<int>(padding.size()), padding.data(), strides.data(),
                                    dilations.data(), mode, CUDNN_DATA_FLOAT);
    cudnnSetConvolutionGroupCount(options, groups);
    cudnnSetConvolutionMathType(options, math);

    const size_t output = std::ranges::find(values, Values{}) - values.begin();
    const size_t count = product_of(std::array{x, w, y}[output]);
    std::array<void*, 3> data{};
    for (size_t i = 0; i < 3; ++i) data[i] = as_pointer(i == output ? Gpu::allocate(4 * count) : gpu.upload(values[i]));
    void* scratch = as_pointer(Gpu::allocate(4096));
    const float one = 1;
    const float zero = 0;
    const int status =
        output == 0   ? cudnnConvolutionBackwardData(handle, &one, filter, data[1], describe(y), data[2], options,
                                                     static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm), scratch,
                                                     workspace, &zero, describe(x), data[0])
        : output == 1 ? cudnnConvolutionBackwardFilter(handle, &one, describe(x), data[0], describe(y), data[2],
                                                       options, static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm),
                                                       scratch, workspace, &zero, filter, data[1])
                      : cudnnConvolutionForward(handle, &one, describe(x), data[0], filter, data[1], options,
                                                static_cast<cudnnConvolutionFwdAlgo_t>(algorithm), scratch, workspace,
                                                &zero, describe(y), data[2]);
    values[output] = gpu.download(as_address(data[output]), count);
    return status;
  }

  Values compute(const Gpu& gpu, std::array<Values, 3> values, size_t output) const {
    values[output].clear();
    EXPECT_EQ(run(gpu, values), 0);
    return values[output];
  }
};

TEST(StandinCudnn, Convolves) {
  const Gpu gpu;
  const Values x = {1, 10, 2, 20, 3, 30};
  const Values w = {1, 2, 3, 4};
  const float fine = 1 + 0x1p-12F;
  struct Case {
    Layer layer;
    Values w;
    Values y;
  };
  const std::vector<Case> cases = {
      {{}, w, {5, 110, 8, 180}},
      {{.mode = CUDNN_CONVOLUTION}, w, {4, 100, 7, 170}},
      {{.padding = {0, 1}, .strides = {1, 2}, .dilations = {1, 2}}, w, {4, 80, 2, 60}},
      {{.w = {1, 2, 1, 2}, .y = {1, 1, 1, 2}, .groups = 1}, w, {107, 171}},
      {{}, {fine, 0, 0, 0}, {fine, 0, 2 * fine, 0}},
      {{.math = CUDNN_DEFAULT_MATH}, {fine, 0, 0, 0}, {1, 0, 2, 0}},
  };
  for (const Case& test : cases) EXPECT_EQ(test.layer.compute(gpu, {x, test.w, {}}, 2), test.y);
}

TEST(StandinCudnn, HasBackwardPassesThatAreAdjointsOfTheForward) {
  const Gpu gpu;
  Layer layer{{2, 4, 3, 5, 4}, {6, 2, 2, 3, 2}, {2, 6, 2, 3, 4}, {0, 1, 1}, {1, 2, 1}, {1, 1, 2}};
  const std::array values = {pattern(layer.x, 3), pattern(layer.w, 5), pattern(layer.y, 7)};
  std::array<double, 3> products{};
  for (size_t i = 0; i < 3; ++i) {
    products[i] = std::inner_product(values[i].begin(), values[i].end(), layer.compute(gpu, values, i).begin(), 0.0);
  }
  EXPECT_NE(products[2], 0);
  EXPECT_THAT(products, ::testing::Each(products[2]));
  // This algorithm says that it is not deterministic, and is not.
  layer.algorithm = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0;
  EXPECT_NE(layer.compute(gpu, values, 1), layer.compute(gpu, values, 1));
}

TEST(StandinCudnn, CatchesPlantedFaults) {
  const auto fault = [](const char* message, const Layer& layer) {
    return Fault{message, [layer](const Gpu& gpu) {
                   std::array values = {Values(6), Values(4), Values()};
                   return layer.run(gpu, values);
                 }};
  };
  expect_caught({
      fault("axis 3 of y must have size 2, got 3", {.y = {1, 2, 1, 3}}),
      fault("in 1 groups don't fit", {.groups = 1}),
      fault("cudnnSetStream", {.has_stream = false}),
      fault("on axes of size 1 too", {.extra_batch_stride = 1}),
      fault("listed as not supported", {.algorithm = CUDNN_CONVOLUTION_FWD_ALGO_FFT}),
      fault("the workspace has 0 bytes", {.workspace = 0}),
      fault("tensor x of 48 bytes", {.x = {2, 2, 1, 3}, .y = {2, 2, 1, 2}}),
  });
}

}  // namespace
}  // namespace cornu::standin

#endif
