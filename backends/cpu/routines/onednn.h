#pragma once
// All use of oneDNN, for its versions 2.6 and 3. Each primitive is made for, and runs on, one thread.

#include <cornu/backends/cpu/vector/kernels.h>

#include <memory>
#include <string>

namespace cornu::cpu::onednn {

std::string version();

/// A float32 product whose A is row-major.
void multiply(const Product& product);

/// One of the three convolution primitives on channels-last images. oneDNN picks the kernel's layout. The result is
/// float32. So are the operands, unless the window `fits_bfloat16`: then they are of that type.
class Convolution {
 public:
  /// Null if oneDNN has no optimised code for it, or the program is exiting.
  static std::shared_ptr<Convolution> find(ir::Op op, const ir::attr::Window& window, int64_t channels,
                                           int64_t filters);
  virtual ~Convolution() = default;

  /// The number of floats that hold a kernel of oneDNN's layout.
  virtual int64_t kernel_size() const = 0;
  /// Copies a kernel from Keras's layout to oneDNN's, or for ConvKernelGrad the other way.
  virtual void reorder(const void* from, void* to) const = 0;
  /// Gets ready for batches of this size, and returns the bytes of scratch memory that they need.
  virtual size_t prepare(int64_t images) = 0;
  /// Takes the primitive's two operands and its result.
  virtual void run(int64_t images, void* first, void* second, void* result, void* scratch) const = 0;
};

}  // namespace cornu::cpu::onednn
