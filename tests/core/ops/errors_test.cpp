#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>

#include "tests/core/ops/cases.h"
#include "tests/support/support.h"

namespace cornu::testing {
namespace {

TEST(OpErrors, StartWithTheOpAndNameTheCause) {
  using namespace ops;
  const ScopedSetting setting({"reference", Mode::Eager});
  static const Tensor m = ones({2, 3});
  static const Tensor image = ones({1, 4, 4, 3});
  struct Row {
    void (*call)();
    std::string_view op;
    std::string cause;
  };
  const std::vector<Row> table{
      {[] { zeros({2, -1}); }, "zeros", "(2, None)"},
      {[] { full({2}, m); }, "full", "fill_value has shape (2, 3)"},
      {[] { arange(0, 1, 0); }, "arange", "step can't be 0"},
      {[] { one_hot(m, -1); }, "one_hot", "num_classes"},
      {[] { add(m, ones({2})); }, "add", "(2, 3) and (2,)"},
      {[] { add(symbol({kUnknown, 3}), ones({2})); }, "add", "(None, 3) and (2,)"},
      {[] { add(m, {}); }, "add", "undefined"},
      {[] { add(ones({1}, DType::UInt8), 300); }, "add", "300 does not fit uint8"},
      {[] { subtract(m > 0, m > 0); }, "subtract", "subtract: expected numbers, got bool"},
      {[] { conv(image, symbol({kUnknown, 2, 3, 4})); }, "conv", "kernel's shape must be known"},
      {[] { power(ones({1}, DType::Int32), -1); }, "power", "negative power -1"},
      {[] { static_cast<void>(m & ones({1})); }, "operator &", "expected bools"},
      {[] { check(symbol({2}) > 0, 1, "no"); }, "check", "inside a layer"},
      {[] { cross(m, ones({4})); }, "cross", "2 or 3 elements"},
      {[] { cross(symbol({4, kUnknown}), m); }, "cross", "length of the vectors must be known"},
      {[] { unfold(m, 2); }, "unfold", "4 axes"},
      {[] { ops::image::pad_images(image, 1, 1, 1); }, "pad_images", "exactly two of left_padding"},
      {[] { ops::image::pad_images(image, -1, 1, 1, 1); }, "pad_images", "can't be negative"},
      {[] { ops::image::crop_images(image, 3, 0, 2, 0); }, "crop_images", "have 4 pixels"},
      {[] { sum(m, 2); }, "sum", "axis 2"},
      {[] { mean(m, {1, -1}); }, "mean", "axis 1 is repeated"},
      {[] { max(zeros({0})); }, "max", "empty"},
      {[] { argmin(zeros({2, 0}), 1); }, "argmin", "empty"},
      {[] { glu(m); }, "glu", "even size"},
      {[] { celu(m, 0); }, "celu", "alpha can't be 0"},
      {[] { quantile(m, 1.5); }, "quantile", "from 0 to 1, got 1.5"},
      {[] { quantile(m, 0.5, {}, "cubic"); }, "quantile", "cubic"},
      {[] { norm(m, 2); }, "norm", "not supported along 2 axes"},
      {[] { average(m, 0, ones({3})); }, "average", "weights must have"},
      {[] { roll(m, {1, 2, 3}, {0, 1}); }, "roll", "a shift for each axis"},
      {[] { diag(image); }, "diag", "a vector or a matrix"},
      {[] { dot(m, m); }, "dot", "must match"},
      {[] { tensordot(m, m, 3); }, "tensordot", "over 3 axes"},
      {[] { slice(m, {1, 0}, {2, 1}); }, "slice", "size 2 at 1 does not fit an axis of size 2"},
      {[] { slice_update(m, {0, ones({}, DType::Int32)}, m); }, "slice_update", "size 3 at 1"},
      {[] { scatter(full({1, 1}, 5, DType::Int32), 1, {4}); }, "scatter", "index 5 is out of range"},
      {[] { segment_sum(m, ones({3}, DType::Int32), 2); }, "segment_sum", "an integer id for each row"},
      {[] { searchsorted(m, m); }, "searchsorted", "must be a vector"},
      {[] { random::gamma({1}, 0); }, "gamma", "alpha must be positive, got 0"},
      {[] { random::binomial({1}, 3, 1.5); }, "binomial", "above 1, got 1.5"},
      {[] { random::categorical(image, 1); }, "categorical", "(batch, classes)"},
      {[] { top_k(m, 4); }, "top_k", "got 4"},
      {[] { reshape(m, {4, -1}); }, "reshape", "(2, 3) the shape (4, -1)"},
      {[] { reshape(m, {-1, -1}); }, "reshape", "only one"},
      {[] { reshape(symbol({kUnknown, 3}), {4}); }, "reshape", "(None, 3)"},
      {[] { transpose(m, {0}); }, "transpose", "all axes"},
      {[] { moveaxis(m, {0, 1}, 0); }, "moveaxis", "destination has 1"},
      {[] { squeeze(m, 0); }, "squeeze", "size 1"},
      {[] { broadcast_to(m, {3}); }, "broadcast_to", "(3,)"},
      {[] { concatenate({}); }, "concatenate", "at least one"},
      {[] { concatenate({m, ones({2, 2})}); }, "concatenate", "(2, 3) and (2, 2)"},
      {[] { stack({m, ones({3})}); }, "stack", "equal shapes"},
      {[] { split(m, 2, 1); }, "split", "size 3 into 2"},
      {[] { split(m, {2, 1}, 1); }, "split", "ascend"},
      {[] { unstack(symbol({kUnknown})); }, "unstack", "num"},
      {[] { pad(m, {{-1, 0}}); }, "pad", "negative"},
      {[] { pad(m, {{1, 0}}, "wrap"); }, "pad", "wrap"},
      {[] { tile(m, -1); }, "tile", "-1"},
      {[] { repeat(m, {1, 2}, 1); }, "repeat", "2 counts"},
      {[] { m[2]; }, "get_item", "index 2 is out of range"},
      {[] { m[{0, 0, 0}]; }, "get_item", "3 indices"},
      {[] { m[Slice{0, 1, 0}]; }, "get_item", "step"},
      {[] { take(m, m); }, "take", "integers"},
      {[] { take(m, 6); }, "take", "index 6"},
      {[] { matmul(m, m); }, "matmul", "(2, 3) and (2, 3)"},
      {[] { matmul(ones({2, 1, 1}), ones({3, 1, 1})); }, "matmul", "leading axes"},
      {[] { einsum("ij,jk", m); }, "einsum", "2 operands, got 1"},
      {[] { einsum("ij,jk", m, m); }, "einsum", "axis 1 of shape (2, 3) must match axis 0"},
      {[] { einsum("ijk", m); }, "einsum", "does not fit"},
      {[] { einsum("i.j", m); }, "einsum", "only letters"},
      {[] { einsum("ij->k", m); }, "einsum", "'k'"},
      {[] { conv(image, ones({2, 2, 2, 4})); }, "conv", "3 channels"},
      {[] { conv(image, ones({5, 2, 3, 4})); }, "conv", "spans 5"},
      {[] { conv(image, ones({2, 2, 3, 4}), 0); }, "conv", "strides"},
      {[] { depthwise_conv(image, ones({2, 2, 1, 3})); }, "depthwise_conv", "3 channels"},
      {[] { conv_transpose(image, ones({2, 2, 3, 4})); }, "conv_transpose", "3 channels"},
      {[] { conv_transpose(image, ones({2, 2, 4, 3}), 2, "same", 2); }, "conv_transpose", "less than the stride"},
      {[] { adaptive_max_pool(image, {2, 0}); }, "adaptive_max_pool", "output_size"},
      {[] { image::resize(m, 2); }, "resize", "(2, 3)"},
      {[] { image::resize(image, 2, "area"); }, "resize", "area"},
      {[] { image::affine_transform(image, ones({2, 8})); }, "affine_transform", "(1, 8), got (2, 8)"},
      {[] { image::affine_transform(image, ones({8}), "nearest", "edge"); }, "affine_transform", "edge"},
      {[] { max_pool(image, 2, {}, "full"); }, "max_pool", "full"},
      {[] { average_pool(image, 2, {}, "same", "nchw"); }, "average_pool", "nchw"},
      {[] { binary_crossentropy(ones({2}), ones({2, 1})); }, "binary_crossentropy", "(2, 1)"},
      {[] { sparse_categorical_crossentropy(m, m); }, "sparse_categorical_crossentropy", "labels of shape (2,)"},
      {[] { layer_normalization(m, ones({2})); }, "layer_normalization", "gamma of shape (3,)"},
      {[] { normalize(m, -1, 0); }, "normalize", "order"},
      {[] { dot_product_attention(image, image, image, {}, m); }, "dot_product_attention", "mask has shape (2, 3)"},
      {[] { random::uniform({2}, 2, 1); }, "uniform", "minval"},
      {[] { random::uniform({2}, 0, 1, DType::Int32); }, "uniform", "floating-point"},
      {[] { random::normal({2}, 0, -1); }, "normal", "negative, got -1"},
      {[] { random::normal({3}, 0, -ones({3})); }, "normal", "negative, got -1"},
      {[] { random::randint({2}, 3, 3); }, "randint", "3 and 3"},
      {[] { random::randint({2}, 0, 257, DType::UInt8); }, "randint", "256 does not fit"},
      {[] { random::bernoulli({2}, 1.5); }, "bernoulli", "1.5"},
      {[] { random::dropout(m, 1); }, "dropout", "rate"},
      {[] { random::dropout(m, 0.5, Shape{2}); }, "dropout", "noise_shape"},
  };
  for (const Row& row : table) {
    std::string message = "no error";
    try {
      row.call();
    } catch (const Error& error) {
      message = error.what();
    }
    const std::string subject = std::string(row.op) + ": ";
    EXPECT_TRUE(message.starts_with(subject)) << row.op << " gave " << message;
    EXPECT_FALSE(message.starts_with(subject + subject)) << message;
    EXPECT_NE(message.find(row.cause), std::string::npos) << row.cause << " is not in " << message;
  }
}

}  // namespace
}  // namespace cornu::testing
