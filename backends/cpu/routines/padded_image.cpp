#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/routines/padded_image.h>

#include <algorithm>
#include <cstring>
#include <numeric>

namespace cornu::cpu {

Ints progression(int64_t count, int64_t step, int64_t first) {
  Ints numbers(count);
  for (int64_t i = 0; i < count; ++i) numbers[i] = first + (i * step);
  return numbers;
}

Ints all_sums(const Ints& outer, const Ints& inner) {
  Ints sums;
  sums.reserve(outer.size() * inner.size());
  for (const int64_t a : outer) {
    for (const int64_t b : inner) sums.push_back(a + b);
  }
  return sums;
}

Ints grid_offsets(size_t axes, const Ints& counts, const Ints& steps, const Ints& strides) {
  Ints offsets{0};
  for (size_t axis = 0; axis < axes; ++axis) {
    offsets = all_sums(offsets, progression(counts[axis], steps[axis] * strides[axis]));
  }
  return offsets;
}

Ints pixel_strides(Ints sizes, int64_t channels) {
  sizes.push_back(channels);
  return dense_strides(sizes);
}

PaddedImage::PaddedImage(const Ints& sizes, int64_t channels, const Ints& low, const Ints& high, Pairing pairing)
    : pairing_(pairing), size_(Shape(sizes).numel() * channels), line_(sizes.back() * channels) {
  Ints padded = sizes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) padded[axis] += low[axis] + high[axis];
  padded_size_ = Shape(padded).numel() * channels;
  strides_ = pixel_strides(padded, channels);
  const int64_t start = std::inner_product(low.begin(), low.end(), strides_.begin(), int64_t{0});
  lines_ = all_sums({start}, grid_offsets(sizes.size() - 1, sizes, Ints(sizes.size(), 1), strides_));
}

size_t PaddedImage::scratch_bytes() const {
  return padded_size_ == size_ && pairing_ == Pairing::None ? 0 : ((padded_size_ * sizeof(float)) + 63) / 64 * 64;
}

const float* PaddedImage::get(const float* images, int64_t index, std::byte* scratch) const {
  const float* from = images + (index * size_ * (pairing_ == Pairing::None ? 1 : 2));
  if (scratch_bytes() == 0) return from;
  if (index == 0 && padded_size_ != size_) std::memset(scratch, 0, scratch_bytes());
  auto* const padded = reinterpret_cast<float*>(scratch);
  const VectorKernels& kernels = machine().kernels;
  for (const int64_t start : lines_) {
    switch (pairing_) {
      case Pairing::None: std::copy_n(from, line_, padded + start); break;
      case Pairing::Channels: kernels.narrow_to_bfloat16(padded + start, from, 2 * line_); break;
      case Pairing::Images: kernels.join_as_bfloat16(padded + start, from, from + size_, line_); break;
    }
    from += pairing_ == Pairing::Channels ? 2 * line_ : line_;
  }
  return padded;
}

}  // namespace cornu::cpu
