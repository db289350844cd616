#pragma once

#include <cornu/core/dtype.h>

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <vector>

namespace cornu {

/// Sizes, axes, strides and the like.
using Ints = std::vector<int64_t>;

/// A dimension whose size is not known yet: Keras's `None`. Only symbolic tensors have them.
inline constexpr int64_t kUnknown = -1;

/// The sizes of a tensor's axes, outermost first.
class Shape {
 public:
  Shape() = default;
  Shape(std::initializer_list<int64_t> dims) : dims_(dims) {}
  Shape(Ints dims) : dims_(std::move(dims)) {}

  int64_t rank() const { return static_cast<int64_t>(dims_.size()); }
  /// The size of an axis; a negative one counts from the end. Out of range is an error.
  int64_t operator[](int64_t axis) const;
  /// The number of elements, or kUnknown. Overflow and negative sizes are errors.
  int64_t numel() const;
  /// Whether no dimension is unknown.
  bool is_known() const;
  /// Whether the ranks, and all dimensions that both know, are equal.
  bool matches(const Shape& other) const;
  /// A copy with one axis resized.
  Shape with(int64_t axis, int64_t size) const;

  const Ints& dims() const { return dims_; }
  Ints::const_iterator begin() const { return dims_.begin(); }
  Ints::const_iterator end() const { return dims_.end(); }
  bool operator==(const Shape&) const = default;

 private:
  Ints dims_;
};

/// What is known of a tensor without its values.
struct TensorSpec {
  Shape shape;
  DType dtype = DType::Float32;

  /// The size of the data. Overflow and unknown dimensions are errors.
  size_t bytes() const;
  bool operator==(const TensorSpec&) const = default;
};

/// "(None, 3)", "(3,)" or "()", as Python prints it.
std::string to_string(const Shape& shape);
/// "float32(None, 3)".
std::string to_string(const TensorSpec& spec);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// `axis` in [0, rank), counting a negative one from the end. Out of range is an error.
int64_t normalize_axis(int64_t axis, int64_t rank);
/// NumPy's broadcast of two shapes, which may have unknown dimensions. A mismatch is an error.
Shape broadcast_shapes(const Shape& a, const Shape& b);
/// The strides, in elements, of a dense row-major array.
Ints dense_strides(const Shape& shape);

}  // namespace cornu
