#include <cornu/backends/cuda/queue.h>
#include <cornu/backends/cuda/rewrite.h>
#include <cornu/core/format.h>

namespace cornu::cuda {
namespace {

class CudaExecutable final : public Executable {
 public:
  CudaExecutable(Gpu& gpu, std::shared_ptr<const Step> step) : gpu_(gpu), step_(std::move(step)) {}

  void run(const RunArguments& arguments) const override {
    if (arguments.queue != nullptr) {
      static_cast<Queue*>(arguments.queue)->add(step_, arguments);
    } else if (arguments.leaves_outputs && step_->mode() != Mode::Jit) {
      const Context::Scope scope(gpu_.context);
      step_->run_in_place(arguments);
    } else {
      Queue queue(gpu_);
      queue.add(step_, arguments);
      if (arguments.leaves_outputs && !step_->has_checks()) {
        queue.abandon();
      } else {
        queue.wait();
      }
    }
  }

  ProgramStats stats() const override { return step_->stats(); }
  std::string explain() const override { return step_->listing(); }

 private:
  Gpu& gpu_;
  std::shared_ptr<const Step> step_;
};

/// Makes the context current in each call that comes from outside.
class CudaBackend final : public Backend, public Device {
 public:
  explicit CudaBackend(int ordinal) : context_(ordinal) {
    const Context::Scope scope(context_);
    gpu_ = std::make_unique<Gpu>(context_, *this);
  }

  std::string name() const override {
    return context_.ordinal() == 0 ? "cuda" : strformat("cuda:{}", context_.ordinal());
  }

  std::string describe() const override {
    const Context::Scope scope(context_);
    return gpu_->describe();
  }

  const Device* device() const override { return this; }
  std::string why_no_jit() const override { return {}; }

  bool claims(const ir::Graph& graph, const ir::Node& node) const override {
    const Context::Scope scope(context_);
    return claims_convolution(*gpu_, graph, node);
  }

  std::unique_ptr<Executable> compile(Computation computation, Mode mode, int /*threads*/) const override {
    const Context::Scope scope(context_);
    return std::make_unique<CudaExecutable>(*gpu_, std::make_shared<const Step>(*gpu_, std::move(computation), mode));
  }

  Buffer allocate(size_t size) const override {
    const Context::Scope scope(context_);
    return gpu_->memory.allocate(size);
  }

  void upload(const Buffer& host, const Buffer& memory) const override {
    const Context::Scope scope(context_);
    gpu_->staging.upload(host, memory);
  }

  void download(const Buffer& memory, const Buffer& host) const override {
    if (host.size() == 0) return;
    const Context::Scope scope(context_);
    driver().download(host.data(), address_of(memory.data()), host.size(), context_.compute_stream());
    wait();
  }

  void copy(const Buffer& from, const Buffer& to) const override {
    if (to.size() == 0) return;
    const Context::Scope scope(context_);
    driver().copy(address_of(to.data()), address_of(from.data()), to.size(), context_.compute_stream());
  }

  void wait() const override {
    const Context::Scope scope(context_);
    driver().wait_for_stream(context_.compute_stream());
  }

  std::unique_ptr<RunQueue> make_queue() const override { return std::make_unique<Queue>(*gpu_); }

 private:
  Context context_;
  std::unique_ptr<Gpu> gpu_;
};

}  // namespace
}  // namespace cornu::cuda

const cornu::Backend* cornu_create_backend(int device) {
  try {
    return new cornu::cuda::CudaBackend(device);
  } catch (cornu::Error& error) {
    error.add_subject("the cuda backend can't start");
    throw;
  }
}

int cornu_count_devices() {
  try {
    int count = 0;
    cornu::cuda::driver().init(0);
    cornu::cuda::driver().device_count(&count);
    return count;
  } catch (const cornu::BackendError&) {
    return 0;  // Starting the backend says why.
  }
}
