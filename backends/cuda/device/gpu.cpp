#include <cornu/backends/cuda/device/gpu.h>
#include <cornu/core/format.h>

namespace cornu::cuda {

Gpu::Gpu(const Context& its_context, const Device& its_device)
    : context(its_context),
      device(its_device),
      memory(context),
      kernels(context.capability(), context.name()),
      // The sizes that NVIDIA recommends for Hopper and later, and for the cards before.
      blas(memory.allocate(size_t{context.capability() >= 90 ? 32U : 4U} << 20U)),
      staging(context),
      parcels(context, memory) {}

const Dnn* Gpu::dnn() {
  std::call_once(dnn_tried_, [this] {
    try {
      dnn_ = Dnn::start();
    } catch (const BackendError& error) {
      why_no_dnn_ = error.what();
    }
  });
  return dnn_.get();
}

std::string Gpu::describe() {
  size_t free = 0;
  size_t total = 0;
  driver().memory_info(&free, &total);
  const std::string convolutions =
      dnn() != nullptr ? "cuDNN " + dnn_->version() : strformat("no cuDNN ({})", why_no_dnn_);
  return strformat("{}, compute capability {}.{}, {} MiB, NVRTC {}, cuBLASLt, {}", context.name(),
                   context.capability() / 10, context.capability() % 10, total >> 20U, kernels.compiler().version(),
                   convolutions);
}

}  // namespace cornu::cuda
