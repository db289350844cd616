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

}  // namespace cornu
