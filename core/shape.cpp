#include <cornu/core/format.h>
#include <cornu/core/shape.h>

#include <algorithm>
#include <ostream>

namespace cornu {

int64_t Shape::operator[](int64_t axis) const {
  if (axis < -rank() || axis >= rank()) fail("shape {} has no axis {}", *this, axis);
  return dims_[axis < 0 ? axis + rank() : axis];
}

int64_t Shape::numel() const {
  int64_t count = 1;
  bool unknown = false;
  bool empty = false;
  for (const int64_t dim : dims_) {
    if (dim < kUnknown) fail("shape {} has a negative size", *this);
    unknown |= dim == kUnknown;
    empty |= dim == 0;
    // The other axes of an empty array must not overflow either, since strides are made of them.
    if (dim > 0 && __builtin_mul_overflow(count, dim, &count)) fail("shape {} has too many elements", *this);
  }
  if (unknown) return kUnknown;
  return empty ? 0 : count;
}

bool Shape::is_known() const { return std::ranges::find(dims_, kUnknown) == dims_.end(); }

bool Shape::matches(const Shape& other) const {
  return std::ranges::equal(dims_, other.dims_,
                            [](int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; });
}

Shape Shape::with(int64_t axis, int64_t size) const {
  Shape resized = *this;
  resized.dims_[normalize_axis(axis, rank())] = size;
  return resized;
}

size_t TensorSpec::bytes() const {
  const int64_t count = shape.numel();
  if (count == kUnknown) fail("a tensor with values can't have the unknown dimensions of {}", shape);
  int64_t total = 0;
  if (__builtin_mul_overflow(count, static_cast<int64_t>(size_of(dtype)), &total)) fail("{} is too large", *this);
  return static_cast<size_t>(total);
}

std::string to_string(const Shape& shape) {
  std::string text = "(";
  for (const int64_t dim : shape) {
    if (text.size() > 1) text += ", ";
    text += dim == kUnknown ? "None" : std::to_string(dim);
  }
  return text + (shape.rank() == 1 ? ",)" : ")");
}

std::string to_string(const TensorSpec& spec) { return strformat("{}{}", spec.dtype, spec.shape); }

std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << to_string(shape); }

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank) fail("axis {} is out of range for a tensor of rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const bool a_longer = a.rank() >= b.rank();
  Ints dims = a_longer ? a.dims() : b.dims();
  const Ints& shorter = a_longer ? b.dims() : a.dims();
  for (size_t i = 0; i < shorter.size(); ++i) {
    int64_t& dim = dims[dims.size() - shorter.size() + i];
    const int64_t other = shorter[i];
    if (other == dim || other == 1) continue;
    if (dim == 1 || dim == kUnknown) {
      dim = other;
    } else if (other != kUnknown) {
      fail("shapes {} and {} can't be broadcast together", a, b);
    }
  }
  return dims;
}

Ints dense_strides(const Shape& shape) {
  Ints strides(shape.dims().size(), 1);
  for (size_t i = strides.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * shape.dims()[i - 1];
  return strides;
}

}  // namespace cornu
