#pragma once
// Matrix products and convolutions as contractions.

#include <cornu/backends/cuda/code/product.h>
#include <cornu/backends/cuda/libraries/blas.h>
#include <cornu/backends/cuda/libraries/dnn.h>

namespace cornu::cuda {

Contraction contraction_of(const ProductShape& shape);
/// For one with no groups, whose kernel is stored as Keras has it. The window may have any padding.
Contraction contraction_of(const ConvolutionShape& shape);

/// The figures of a window with three axes: `in0`, `out0`, `size0`, `stride0`, `dilation0`, `pad0`, `in1` and so on.
Numbers window_numbers(const ir::attr::Window& window);

}  // namespace cornu::cuda
