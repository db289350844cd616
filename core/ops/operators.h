#pragma once
// Operators on tensors, and on what converts to one: a number, a Variable, a leaf of a TensorTree.
// There is no `==`, which C++ expects to give a bool: use `ops::equal`.

#include <cornu/core/tensor.h>

namespace cornu {

/// Arithmetic, as `ops::add`, `subtract`, `multiply`, `true_divide` and `negative`.
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a);

/// Comparisons, element by element.
Tensor operator<(const Tensor& a, const Tensor& b);
Tensor operator<=(const Tensor& a, const Tensor& b);
Tensor operator>(const Tensor& a, const Tensor& b);
Tensor operator>=(const Tensor& a, const Tensor& b);

/// `ops::logical_and`, `logical_or` and `logical_not`, for bools only.
Tensor operator&(const Tensor& a, const Tensor& b);
Tensor operator|(const Tensor& a, const Tensor& b);
Tensor operator~(const Tensor& a);

}  // namespace cornu
