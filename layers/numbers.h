#pragma once

#include <cornu/core/config.h>
#include <cornu/core/tensor.h>

namespace cornu {

/// An argument that is a number or an array of numbers: `0.5`, `{0.5, 0.4, 0.3}`, or a tensor with values.
class Numbers {
 public:
  Numbers(double number);
  Numbers(std::initializer_list<double> numbers);
  Numbers(const Tensor& values);

  const Shape& shape() const { return values_.shape(); }
  /// The values in that type.
  Tensor as(DType dtype) const;

 private:
  /// Float64.
  Tensor values_;
};

/// A number or nested lists. Keras's `__numpy__` and `__tensor__` forms can be read too.
template <>
struct ConfigTraits<Numbers> {
  static Config write(const Numbers& numbers);
  static Numbers read(const Config& config);
};

}  // namespace cornu
