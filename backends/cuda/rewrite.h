#pragma once
// Rewrites of a graph for the libraries' sake.

#include <cornu/backends/cuda/device/gpu.h>
#include <cornu/core/backend.h>

namespace cornu::cuda {

/// Whether the node is a convolution that generated code or cuDNN can do. Others become patches and matrix products.
bool claims_convolution(Gpu& gpu, const ir::Graph& graph, const ir::Node& node);

/// Gives the convolutions that suit cuDNN the form that it takes, and lets products add their biases:
///
///     conv(x, kernel)        ->  cudnn_conv(pad(x), transpose(kernel)), padded only if the window's sides differ
///     matmul(a, b) + bias    ->  matmul_bias(a, b, bias)
///
/// A library's call can't be told to do nothing, as our kernels can. So none is left to write a branch's result, or a
/// variable in a step that may fail a check: it writes a temporary, which a kernel copies.
///
/// The new nodes have no shape rule, so the result is fit only for the planner.
ir::Graph rewrite_for_libraries(Gpu& gpu, const Computation& computation);

}  // namespace cornu::cuda
