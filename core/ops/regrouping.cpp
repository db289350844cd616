#include <cornu/core/ops/ops.h>
#include <cornu/core/ops/spatial.h>

namespace cornu::ops {
namespace {

/// The sizes of a batch of images. Channels that come last vary fastest within a block, and ones that come first
/// slowest.
struct BlockedImages {
  BlockedImages(const Tensor& x, int64_t block_size, const std::string& data_format)
      : first(is_channels_first(data_format)) {
    if (x.rank() != 4) fail("expected a batch of images, of 4 axes, got shape {}", x.shape());
    if (block_size < 1) fail("block_size must be positive, got {}", block_size);
    area = multiply_sizes(block_size, block_size);
    batch = x.dim(0);
    height = x.dim(first ? 2 : 1);
    width = x.dim(first ? 3 : 2);
    channels = x.dim(first ? 1 : 3);
  }

  bool first;
  int64_t area, batch, height, width, channels;
};

Tensor regrouped(const Tensor& x, const Shape& parts, const Axes& order, const Shape& merged) {
  return prim::reshape(transpose(prim::reshape(x, parts), order), merged);
}

Tensor lower_space_to_depth(const Tensor& x, int64_t block, const std::string& data_format) {
  const auto [first, area, n, height, width, c] = BlockedImages(x, block, data_format);
  if (height % block != 0 || width % block != 0)
    fail("block_size {} must divide the height and the width, got shape {}", block, x.shape());
  const int64_t h = height / block;
  const int64_t w = width / block;
  const int64_t depth = multiply_sizes(c, area);
  return first ? regrouped(x, {n, c, h, block, w, block}, {0, 1, 3, 5, 2, 4}, {n, depth, h, w})
               : regrouped(x, {n, h, block, w, block, c}, {0, 1, 3, 2, 4, 5}, {n, h, w, depth});
}

Tensor lower_depth_to_space(const Tensor& x, int64_t block, const std::string& data_format) {
  const auto [first, area, n, h, w, depth] = BlockedImages(x, block, data_format);
  if (depth % area != 0) fail("the square of block_size {} must divide the channels, got shape {}", block, x.shape());
  const int64_t c = depth / area;
  const int64_t height = multiply_sizes(h, block);
  const int64_t width = multiply_sizes(w, block);
  return first ? regrouped(x, {n, c, block, block, h, w}, {0, 1, 4, 2, 5, 3}, {n, c, height, width})
               : regrouped(x, {n, h, w, block, block, c}, {0, 1, 3, 2, 4, 5}, {n, height, width, c});
}

Tensor lower_extract_sequences(const Tensor& x, int64_t length, int64_t stride) {
  if (length < 1 || stride < 1)
    fail("sequence_length and sequence_stride must be positive, got {} and {}", length, stride);
  const int64_t count = x.dim(-1) < length ? 0 : ((x.dim(-1) - length) / stride) + 1;
  return gather_axis(x, positions(count, 0, 2) * std::min(stride, x.dim(-1)) + positions(length, 1, 2), x.rank() - 1);
}

Tensor lower_unfold(const Tensor& x, const Sizes& kernel_size, const Sizes& dilation, const Sizes& padding,
                    const Sizes& stride) {
  if (x.rank() != 4) fail("expected a batch of images, of 4 axes, got shape {}", x.shape());
  const Images images(x, x.dtype(), "channels_first");
  const Ints size = images.per_axis("kernel_size", kernel_size);
  const Ints zeros = images.per_axis("padding", padding, 0);
  const Tensor padded = pad(images.tensor(), {{0, 0}, {zeros[0], zeros[0]}, {zeros[1], zeros[1]}, {0, 0}});
  const Tensor patches =
      image::extract_patches(padded, size, images.per_axis("stride", stride), images.per_axis("dilation", dilation));
  const int64_t windows = patches.dim(1) * patches.dim(2);
  return regrouped(patches, {x.dim(0), windows, size[0] * size[1], x.dim(1)}, {0, 3, 2, 1},
                   {x.dim(0), patches.dim(3), windows});
}

const Op kUnfold{{"nn", "Unfold", "unfold"}, {"x", "kernel_size", "dilation", "padding", "stride"}, lower_unfold};
const Op kSpaceToDepth{
    {"nn", "SpaceToDepth", "space_to_depth"}, {"x", "block_size", "data_format"}, lower_space_to_depth};
const Op kDepthToSpace{
    {"nn", "DepthToSpace", "depth_to_space"}, {"x", "block_size", "data_format"}, lower_depth_to_space};
const Op kExtractSequences{{"math", "ExtractSequences", "extract_sequences"},
                           {"x", "sequence_length", "sequence_stride"},
                           lower_extract_sequences};

}  // namespace

Tensor space_to_depth(const Tensor& x, int64_t block_size, const std::string& data_format) {
  return kSpaceToDepth(x, block_size, data_format);
}
Tensor depth_to_space(const Tensor& x, int64_t block_size, const std::string& data_format) {
  return kDepthToSpace(x, block_size, data_format);
}
Tensor extract_sequences(const Tensor& x, int64_t sequence_length, int64_t sequence_stride) {
  return kExtractSequences(x, sequence_length, sequence_stride);
}
Tensor unfold(const Tensor& x, const Sizes& kernel_size, const Sizes& dilation, const Sizes& padding,
              const Sizes& stride) {
  return kUnfold(x, kernel_size, dilation, padding, stride);
}

}  // namespace cornu::ops
