#pragma once
// Sums of products over labelled axes, which `matmul` and `einsum` both are; for Cornu's own sources.

#include <cornu/core/tensor.h>

namespace cornu::ops {

/// A tensor with a label on each axis. Axes with one label run together, and one of size 1 broadcasts.
struct Labelled {
  Tensor tensor;
  Ints labels;
};

/// The product of the operands, summed over the labels that `output` lacks. Each label of `output` must occur in an
/// operand, and sizes must agree. A pair of floats costs one MatMul, and a transpose only where its flags can't serve.
Tensor contract(std::vector<Labelled> operands, const Ints& output);

}  // namespace cornu::ops
