#pragma once

#include <cornu/core/variable.h>

namespace cornu {

struct ValueAndGrad {
  Tensor value;
  /// One for each source, of its shape and type; zeros for a source that the value does not depend on.
  Tensors gradients;
};

/// Runs `function`, which returns a floating-point scalar, and differentiates that with respect to the variables.
/// It works eagerly and inside `jit`, and calls can be nested for higher derivatives.
ValueAndGrad value_and_grad(FunctionRef<Tensor()> function, const Variables& sources);

/// The same with respect to tensors, which `function` captures: `value_and_grad([&] { return sum(x * x); }, {x})`.
ValueAndGrad value_and_grad(FunctionRef<Tensor()> function, const Tensors& sources);

/// Lets a braced list of variables or of tensors pick its overload.
template <class Source>
  requires std::is_same_v<Source, Variable> || std::is_same_v<Source, Tensor>
ValueAndGrad value_and_grad(FunctionRef<Tensor()> function, std::initializer_list<Source> sources) {
  return value_and_grad(function, std::vector<Source>(sources));
}

/// Runs `function` once, and differentiates each element of its result. For each source there is a tensor whose shape
/// is the result's followed by the source's. It costs a backward pass for each element, and nests like
/// `value_and_grad`.
Tensors jacobian(FunctionRef<Tensor()> function, const Variables& sources);
Tensors jacobian(FunctionRef<Tensor()> function, const Tensors& sources);

template <class Source>
  requires std::is_same_v<Source, Variable> || std::is_same_v<Source, Tensor>
Tensors jacobian(FunctionRef<Tensor()> function, std::initializer_list<Source> sources) {
  return jacobian(function, std::vector<Source>(sources));
}

/// The Jacobian of each row of the result with respect to the same row of `x`: shapes (N, A...) and (N, B...) give
/// (N, A..., B...), for a backward pass for each element of one row. No row of the result may depend on another row of
/// `x`, as it does through batch normalization in training; the derivatives of all rows would be summed.
Tensor batch_jacobian(FunctionRef<Tensor()> function, const Tensor& x);
/// A variable would convert to a tensor that the function never uses.
Tensor batch_jacobian(FunctionRef<Tensor()> function, const Variable& x) = delete;

}  // namespace cornu
