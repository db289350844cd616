#pragma once

#include <cornu/core/buffer.h>
#include <cornu/core/function_ref.h>
#include <cornu/core/index.h>
#include <cornu/core/shape.h>

#include <memory>
#include <span>
#include <vector>

namespace cornu {

struct TensorImpl;

/// The activation whose input rides on a tensor of probabilities.
enum class LogitsOf : uint8_t { Softmax, Sigmoid };

/// An immutable array, dense and row-major. The handle is cheap to copy, and is in one of three states: *concrete*
/// (it has values), *traced* (it stands for a value in a program being compiled) or *symbolic* (it stands for a value
/// in a Functional model, and may have unknown dimensions).
class Tensor {
 public:
  /// No tensor, as for an absent optional argument.
  Tensor() = default;

  /// A number. Beside another tensor it takes that one's type, as Python's numbers do in Keras; alone it is bool,
  /// int32 (int64 if it must be) or float32.
  template <class T>
    requires std::is_arithmetic_v<T>
  Tensor(T number) {
    if constexpr (std::is_same_v<T, bool>) {
      *this = Tensor(&number, Shape{});
    } else if constexpr (std::is_integral_v<T>) {
      *this = integer_literal(static_cast<int64_t>(number));
    } else {
      *this = real_literal(static_cast<double>(number));
    }
  }

  /// A copy of `shape.numel()` values.
  template <Element T>
  Tensor(const T* values, const Shape& shape) : Tensor(copy(values, shape.numel(), {shape, dtype_of<T>})) {}
  /// A copy of the values, whose count must fit the shape.
  template <class T, size_t N>
    requires Element<std::remove_const_t<T>>
  Tensor(std::span<T, N> values, const Shape& shape)
      : Tensor(copy(values.data(), std::ssize(values), {shape, dtype_of<std::remove_const_t<T>>})) {}
  template <Element T>
  Tensor(const std::vector<T>& values, const Shape& shape) : Tensor(std::span(values), shape) {}
  template <Element T>
  Tensor(std::initializer_list<T> values, const Shape& shape)
      : Tensor(std::span(values.begin(), values.size()), shape) {}

  /// The caller's memory, without a copy. It must outlive the tensor and whatever is reshaped or sliced from it, and
  /// must not change while Cornu reads it.
  template <Element T>
  static Tensor borrow(const T* values, const Shape& shape) {
    const TensorSpec spec{shape, dtype_of<T>};
    return adopt(Buffer(const_cast<T*>(values), spec.bytes()), spec);
  }
  /// Takes over a filled buffer of exactly `spec.bytes()`, aligned for its elements. Nothing may write to it again.
  static Tensor adopt(Buffer buffer, TensorSpec spec);
  /// A rank-0 tensor of exactly this type.
  static Tensor scalar(double value, DType dtype);

  bool defined() const { return impl_ != nullptr; }
  bool is_concrete() const;
  bool is_traced() const;
  bool is_symbolic() const;
  /// Whether this was made from a C++ number, and so adapts its type.
  bool is_literal() const;

  const TensorSpec& spec() const;
  const Shape& shape() const { return spec().shape; }
  DType dtype() const { return spec().dtype; }
  int64_t rank() const { return shape().rank(); }
  int64_t dim(int64_t axis) const { return shape()[axis]; }
  int64_t numel() const { return shape().numel(); }

  /// The values' memory, to read; values on a GPU are waited for and fetched.
  /// This and the three below are errors unless the tensor is concrete.
  const Buffer& buffer() const;
  /// The values in place, valid while the tensor lives. `T` must be the tensor's type.
  template <Element T>
  std::span<const T> data() const& {
    return {static_cast<const T*>(typed_data(dtype_of<T>)), static_cast<size_t>(numel())};
  }
  template <Element T>
  std::span<const T> data() const&& = delete;
  /// A copy of the values, converted to `T`.
  template <Element T = float>
  std::vector<T> to_vector() const {
    const Tensor converted = converted_to(dtype_of<T>);
    const std::span<const T> values = converted.data<T>();
    return {values.begin(), values.end()};
  }
  /// The only value, converted to `T`.
  template <Element T = double>
  T item() const {
    return *static_cast<const T*>(only_value(dtype_of<T>).typed_data(dtype_of<T>));
  }

  /// NumPy's basic indexing: `x[0]`, `x[Slice{1, 3}]`, `x[{Slice{}, -1}]`.
  Tensor operator[](std::initializer_list<Index> key) const;
  Tensor operator[](const Index& key) const { return (*this)[{key}]; }

  /// The mask that a layer attached, or an undefined tensor. Ops return tensors without companions.
  Tensor mask() const;
  /// The same value with another mask; an undefined one removes it.
  Tensor with_mask(const Tensor& mask) const;
  /// The input of the activation that made this tensor, if it was of that kind; else an undefined tensor.
  Tensor logits(LogitsOf kind) const;
  Tensor with_logits(const Tensor& logits, LogitsOf kind) const;

  /// For Cornu's own code. The address of the state is the tensor's identity.
  explicit Tensor(std::shared_ptr<const TensorImpl> impl) : impl_(std::move(impl)) {}
  const TensorImpl& impl() const;

 private:
  struct Companions;

  static Tensor integer_literal(int64_t value);
  static Tensor real_literal(double value);
  static Tensor copy(const void* values, int64_t count, const TensorSpec& spec);
  const void* typed_data(DType expected) const;
  Tensor converted_to(DType target) const;
  Tensor only_value(DType target) const;

  std::shared_ptr<const TensorImpl> impl_;
  std::shared_ptr<const Companions> companions_;
};

using Tensors = std::vector<Tensor>;

/// A function of tensors, as the compiler sees it.
using FlatFunction = FunctionRef<Tensors(std::span<const Tensor>)>;

/// A literal in the given type, converted from the number that it was made of. A number that does not fit an integer
/// type is an error.
Tensor literal_as(const Tensor& literal, DType dtype);

/// The type and shape, and the first values of a concrete tensor.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace cornu
