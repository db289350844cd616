#include <cornu/backends/cuda/device/context.h>
#include <cornu/core/format.h>

#include <array>

namespace cornu::cuda {

Context::Context(int ordinal) : ordinal_(ordinal) {
  calls_.init(0);
  int version = 0;
  calls_.version(&version);
  if (version / 1000 < CUDA_VERSION / 1000) {
    fail<BackendError>("the NVIDIA driver is for CUDA {}.{}, and this build of Cornu needs one for CUDA {}",
                       version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
  }
  int count = 0;
  calls_.device_count(&count);
  if (ordinal >= count) fail<BackendError>("there is no GPU {}: the driver has {}, numbered from 0", ordinal, count);

  CUdevice device = 0;
  calls_.device(&device, ordinal);
  std::array<char, 256> name{};
  calls_.device_name(name.data(), name.size() - 1, device);
  name_ = name.data();
  int major = 0;
  int minor = 0;
  calls_.device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  calls_.device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  capability_ = (major * 10) + minor;
  // Earlier drivers can't capture such launches.
  overlaps_launches_ = capability_ >= 90 && version >= 12030;

  calls_.retain_context(&context_, device);
  const Scope scope(*this);
  for (CUstream* stream : {&compute_, &upload_, &collective_, &capture_})
    calls_.create_stream(stream, CU_STREAM_NON_BLOCKING);
}

void Context::leave() const {
  CUcontext left = nullptr;
  calls_.pop_context.attempt(&left);
}

void Context::clean_up(FunctionRef<void()> release) const {
  if (calls_.push_context.attempt(context_) != CUDA_SUCCESS) return;
  calls_.wait_for_stream.attempt(upload_);
  calls_.wait_for_stream.attempt(compute_);
  release();
  leave();
}

void Context::launch(CUfunction kernel, unsigned blocks, unsigned threads, void* words, CUstream stream) const {
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{blocks, 1, 1, threads, 1, 1, 0, stream, &overlap, overlaps_launches_ ? 1U : 0U};
  calls_.launch(&config, kernel, &words, nullptr);
}

std::shared_ptr<CUgraphExec_st> Context::capture(FunctionRef<void(CUstream)> work) const {
  Handle<CUgraph> graph(calls_.destroy_graph);
  {
    const std::scoped_lock lock(capture_mutex_);
    // In the global mode, an allocation by any other thread of the process would spoil the capture.
    calls_.begin_capture(capture_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    try {
      work(capture_);
    } catch (...) {
      calls_.end_capture.attempt(capture_, graph.place());
      throw;
    }
    calls_.end_capture(capture_, graph.place());
  }
  CUgraphExec instance = nullptr;
  calls_.instantiate(&instance, graph, 0);
  return {instance, [this](CUgraphExec ended) { clean_up([this, ended] { calls_.destroy_instance.attempt(ended); }); }};
}

}  // namespace cornu::cuda
