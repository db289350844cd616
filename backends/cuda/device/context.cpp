#include <cornu/backends/cuda/device/context.h>
#include <cornu/core/format.h>

#include <array>

namespace cornu::cuda {

Context::Context(int ordinal) : ordinal_(ordinal) {
  const Driver& calls = driver();
  calls.init(0);
  int version = 0;
  calls.version(&version);
  if (version / 1000 < CUDA_VERSION / 1000) {
    fail<BackendError>("the NVIDIA driver is for CUDA {}.{}, and this build of Cornu needs one for CUDA {}",
                       version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
  }
  int count = 0;
  calls.device_count(&count);
  if (ordinal >= count) fail<BackendError>("there is no GPU {}: the driver has {}, numbered from 0", ordinal, count);

  CUdevice device = 0;
  calls.device(&device, ordinal);
  std::array<char, 256> name{};
  calls.device_name(name.data(), name.size() - 1, device);
  name_ = name.data();
  int major = 0;
  int minor = 0;
  calls.device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  calls.device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  capability_ = (major * 10) + minor;

  calls.retain_context(&context_, device);
  const Scope scope(*this);
  for (CUstream* stream : {&compute_, &upload_, &capture_}) calls.create_stream(stream, CU_STREAM_NON_BLOCKING);
}

void Context::leave() {
  CUcontext left = nullptr;
  driver().pop_context.attempt(&left);
}

void Context::clean_up(FunctionRef<void()> release) const {
  if (driver().push_context.attempt(context_) != CUDA_SUCCESS) return;
  driver().wait_for_stream.attempt(upload_);
  driver().wait_for_stream.attempt(compute_);
  release();
  leave();
}

std::shared_ptr<CUgraphExec_st> Context::capture(FunctionRef<void(CUstream)> work) const {
  const Driver& calls = driver();
  Handle<CUgraph> graph(calls.destroy_graph);
  {
    const std::scoped_lock lock(capture_mutex_);
    // In the global mode, an allocation by any other thread of the process would spoil the capture.
    calls.begin_capture(capture_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    try {
      work(capture_);
    } catch (...) {
      calls.end_capture.attempt(capture_, graph.place());
      throw;
    }
    calls.end_capture(capture_, graph.place());
  }
  CUgraphExec instance = nullptr;
  calls.instantiate(&instance, graph, 0);
  return {instance, [this](CUgraphExec ended) { clean_up([ended] { driver().destroy_instance.attempt(ended); }); }};
}

}  // namespace cornu::cuda
