#pragma once
// Lets a stretch of Cornu's own code be one op in eager mode: an optimizer's update, or a composite's gradient.

#include <cornu/core/variable.h>

namespace cornu {

/// Whether `fused` would make one op now. On a device each op stays a launch, whose kernel serves all shapes.
bool fuses_eagerly();

/// `function(inputs)`, where undefined tensors may stand on either side. The function is traced on every call, so it
/// can't read values, and must hold no code of the user's. It may read and write variables, and capture tensors; but a
/// captured scalar is compiled in, so one that changes belongs among the inputs.
Tensors fused(FlatFunction function, std::span<const Tensor> inputs);

}  // namespace cornu
