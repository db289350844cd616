#pragma once

#include <cornu/backends/cuda/code/kernels.h>
#include <cornu/backends/cuda/device/transfers.h>
#include <cornu/backends/cuda/libraries/blas.h>
#include <cornu/backends/cuda/libraries/dnn.h>
#include <cornu/core/device.h>

namespace cornu::cuda {

/// All that the backend keeps for one GPU. It lives until the process ends, and any thread may use it.
class Gpu {
 public:
  /// The context must be current.
  Gpu(const Context& its_context, const Device& its_device);

  /// Null if cuDNN can't be used. It is large, so it is opened only when a convolution needs it.
  const Dnn* dnn();
  /// The card and the libraries, in one line.
  std::string describe();

  const Context& context;
  /// The same GPU as the core knows it.
  const Device& device;
  Memory memory;
  Kernels kernels;
  Blas blas;
  Staging staging;
  Parcels parcels;

 private:
  std::once_flag dnn_tried_;
  std::unique_ptr<Dnn> dnn_;
  std::string why_no_dnn_;
};

}  // namespace cornu::cuda
