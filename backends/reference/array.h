#pragma once
// The interpreter's values. Arithmetic is done in two wide types, double for floats and int64 for everything else,
// and each result is narrowed once.

#include <cornu/core/buffer.h>
#include <cornu/core/shape.h>

#include <span>
#include <vector>

namespace cornu::reference {

/// A dense row-major array. Arrays share memory, so only a fresh one may be written.
struct Array {
  TensorSpec spec;
  Buffer buffer;

  int64_t dim(int64_t axis) const { return spec.shape[axis]; }
  /// The address of the element at a flat position.
  std::byte* at(int64_t position) const { return buffer.data() + (position * size_of(spec.dtype)); }
};

using Arrays = std::vector<Array>;
using Reals = std::vector<double>;

Array zeros(const TensorSpec& spec);
/// Copies all of an array's bytes.
void copy_to(const Array& source, std::byte* target);

/// The elements as `Wide`, which is double for floats and int64_t for the other types.
template <class Wide>
std::vector<Wide> widen(const Array& x);
/// An array of the values, each converted as by the Cast primitive.
template <class Wide>
Array narrow(const std::vector<Wide>& values, const TensorSpec& spec);

/// Calls `function(Wide{})` with the wide type of `dtype`.
template <class F>
Array with_wide_type(DType dtype, F&& function) {
  return is_floating(dtype) ? function(double{}) : function(int64_t{});
}

/// `start + index . strides` for each index of `shape`, in row-major order.
Ints positions(const Shape& shape, const Ints& strides, int64_t start = 0);
/// For each element of an array of shape `to`, the element of one of shape `from` that is broadcast to it.
Ints broadcast_positions(const Shape& from, const Shape& to);

/// The position that stands for padding, or for an index out of range.
inline constexpr int64_t kNowhere = -1;

/// Runs of `run` elements: run `i` of the result is run `sources[i]` of `x`, or zeros for kNowhere.
Array take(const Array& x, const Ints& sources, int64_t run, const TensorSpec& result);
/// The transpose of `take`: run `i` of `x` is added to run `targets[i]` of the result, in order.
Array add_at(const Array& x, const Ints& targets, int64_t run, const TensorSpec& result);

}  // namespace cornu::reference
