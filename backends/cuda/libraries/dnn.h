#pragma once
// Convolutions by cuDNN, which is optional. The GPU's context must be current in every call.

#include <cornu/core/ir/primitive.h>

#include <cuda.h>

#include <memory>

namespace cornu::cuda {

/// A convolution or one of its gradients, on channels-last images, with a kernel that is stored as
/// [filters, size..., channels / groups]. The window is padded alike on both sides.
struct ConvolutionShape {
  ir::Op op;
  DType dtype;
  ir::attr::Window window;
  int64_t images;
  int64_t channels;
  int64_t filters;
  /// Whether float32 inputs may be rounded for the tensor cores.
  bool tf32 = false;
};

/// One whose algorithm has been chosen. Any thread may run it.
class Convolution {
 public:
  virtual ~Convolution() = default;
  virtual size_t workspace_bytes() const = 0;
  /// The operands are in the primitive's order.
  virtual void run(CUstream stream, const void* first, const void* second, void* result, void* workspace) const = 0;
};

class Dnn {
 public:
  /// A BackendError says why cuDNN can't be used.
  static std::unique_ptr<Dnn> start();

  virtual ~Dnn() = default;
  virtual std::string version() const = 0;
  /// Null unless cuDNN has an algorithm that gives the same bits each time.
  virtual std::unique_ptr<Convolution> find(const ConvolutionShape& shape) const = 0;
};

}  // namespace cornu::cuda
