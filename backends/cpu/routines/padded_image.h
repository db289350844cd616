#pragma once
// The images that a direct convolution reads, and tables of offsets into them.

#include <cornu/core/shape.h>

#include <cstddef>

namespace cornu::cpu {

/// `count` numbers from `first`, `step` apart.
Ints progression(int64_t count, int64_t step, int64_t first = 0);
/// Each of `outer` plus each of `inner`, in row-major order.
Ints all_sums(const Ints& outer, const Ints& inner);
/// The offsets of a grid with `counts` points, `steps` apart, on the first `axes` axes of an array.
Ints grid_offsets(size_t axes, const Ints& counts, const Ints& steps, const Ints& strides);
Ints pixel_strides(Ints sizes, int64_t channels);

/// Which two numbers share a word, as bfloat16.
enum class Pairing : uint8_t { None, Channels, Images };

/// An image of words with zeros around it. Its channels are counted in words.
class PaddedImage {
 public:
  PaddedImage(const Ints& sizes, int64_t channels, const Ints& low, const Ints& high, Pairing pairing);

  const Ints& strides() const { return strides_; }
  size_t scratch_bytes() const;

  /// Image, or pair of images, number `index`. The scratch memory keeps its zeros from number 0 on.
  const float* get(const float* images, int64_t index, std::byte* scratch) const;

 private:
  Pairing pairing_;
  int64_t size_;
  int64_t line_;
  int64_t padded_size_ = 0;
  Ints strides_;
  Ints lines_;
};

}  // namespace cornu::cpu
