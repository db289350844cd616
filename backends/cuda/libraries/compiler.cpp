#include <cornu/backends/cuda/libraries/compiler.h>
#include <cornu/backends/cuda/libraries/library.h>
#include <cornu/core/format.h>

#include <cuda.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <vector>

namespace cornu::cuda {

template <>
[[noreturn]] void report_failure(std::string_view call, nvrtcResult status);

namespace {

struct Nvrtc : Library {
  Nvrtc() : Library(strformat("libnvrtc.so.{}", CUDA_VERSION / 1000)) {}

  decltype(&nvrtcGetErrorString) error_text = reinterpret_cast<decltype(error_text)>(find("nvrtcGetErrorString"));
  CORNU_ENTRY(version, nvrtcVersion);
  CORNU_ENTRY(architecture_count, nvrtcGetNumSupportedArchs);
  CORNU_ENTRY(architectures, nvrtcGetSupportedArchs);
  CORNU_ENTRY(create, nvrtcCreateProgram);
  CORNU_ENTRY(destroy, nvrtcDestroyProgram);
  CORNU_ENTRY(compile, nvrtcCompileProgram);
  CORNU_ENTRY(log_size, nvrtcGetProgramLogSize);
  CORNU_ENTRY(log, nvrtcGetProgramLog);
  CORNU_ENTRY(cubin_size, nvrtcGetCUBINSize);
  CORNU_ENTRY(cubin, nvrtcGetCUBIN);
  CORNU_ENTRY(ptx_size, nvrtcGetPTXSize);
  CORNU_ENTRY(ptx, nvrtcGetPTX);
};

const Nvrtc& nvrtc() {
  static const Nvrtc* const calls = new Nvrtc;
  return *calls;
}

/// A value that two kernels compute must round alike in both, so no product is merged with a sum.
constexpr const char* kNoContraction = "--fmad=false";

}  // namespace

template <>
void report_failure(std::string_view call, nvrtcResult status) {
  fail<BackendError>("{} failed: {}", call, nvrtc().error_text(status));
}

Compiler::Compiler(int capability) {
  int major = 0;
  int minor = 0;
  nvrtc().version(&major, &minor);
  version_ = strformat("{}.{}", major, minor);
  int count = 0;
  nvrtc().architecture_count(&count);
  std::vector<int> known(count);
  nvrtc().architectures(known.data());
  std::erase_if(known, [capability](int architecture) { return architecture > capability; });
  if (known.empty()) {
    fail<BackendError>("the GPU's compute capability, {}.{}, is too old for NVRTC {}", capability / 10, capability % 10,
                       version_);
  }
  const int nearest = std::ranges::max(known);
  gives_cubin_ = nearest == capability;
  architecture_ = strformat("--gpu-architecture={}_{}", gives_cubin_ ? "sm" : "compute", nearest);
}

std::string Compiler::identity() const { return strformat("NVRTC {} {} {}", version_, architecture_, kNoContraction); }

std::string Compiler::compile(const std::string& source) const {
  const Nvrtc& calls = nvrtc();
  struct Unit {
    const Nvrtc& library;
    nvrtcProgram program = nullptr;
    ~Unit() { library.destroy.attempt(&program); }
  } unit{calls};
  const auto fetch = [&](const auto& get_size, const auto& get_bytes) {
    size_t size = 0;
    get_size(unit.program, &size);
    std::string bytes(size, '\0');
    get_bytes(unit.program, bytes.data());
    return bytes;
  };
  calls.create(&unit.program, source.c_str(), "cornu.cu", 0, nullptr, nullptr);
  const std::array options{architecture_.c_str(), kNoContraction, "--std=c++17"};
  if (const nvrtcResult status = calls.compile.attempt(unit.program, options.size(), options.data());
      status != NVRTC_SUCCESS) {
    const std::string log = fetch(calls.log_size, calls.log);
    fail<BackendError>("NVRTC can't compile the kernels: {}\n{}", calls.error_text(status),
                       log.substr(0, log.find('\0')));
  }
  return gives_cubin_ ? fetch(calls.cubin_size, calls.cubin) : fetch(calls.ptx_size, calls.ptx);
}

}  // namespace cornu::cuda
