#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/nvrtc/cache.h"
#include "tests/cuda_standin/nvrtc/compiler.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>

namespace cornu::standin {
namespace {

/// By its path, since its soname is the stand-in's.
void* real_library() {
  static void* const kLibrary = dlopen(CORNU_REAL_NVRTC, RTLD_NOW | RTLD_LOCAL);
  return kLibrary;
}

#define CORNU_REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(real_library(), #name))

bool compiles_for(int architecture, const std::string& source, const std::vector<std::string>& options,
                  std::string& log) {
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  std::vector<const char*> arguments = {target.c_str()};
  for (const std::string& option : options) arguments.push_back(option.c_str());
  nvrtcProgram program = nullptr;
  CORNU_REAL(nvrtcCreateProgram)(&program, source.c_str(), "program", 0, nullptr, nullptr);
  const bool compiled =
      CORNU_REAL(nvrtcCompileProgram)(program, static_cast<int>(arguments.size()), arguments.data()) == NVRTC_SUCCESS;
  if (!compiled) {
    size_t size = 1;
    CORNU_REAL(nvrtcGetProgramLogSize)(program, &size);
    std::string text(size, '\0');
    CORNU_REAL(nvrtcGetProgramLog)(program, text.data());
    text.pop_back();
    log = fmt::format("The real NVRTC, for sm_{}:\n{}", architecture, text);
  }
  CORNU_REAL(nvrtcDestroyProgram)(&program);
  return compiled;
}

#undef CORNU_REAL

}  // namespace

bool passes_real_nvrtc(const std::string& source, const std::vector<std::string>& options, std::string& log) {
  std::string key = source + CORNU_REAL_NVRTC;
  for (const std::string& option : options) key += option;
  const std::string mark = cache_path(key, "passed");
  if (read_file(mark)) return true;
  if (real_library() == nullptr) {
    log = "CUDA stand-in: can't load the real NVRTC, " CORNU_REAL_NVRTC;
    return false;
  }
  const auto passes = [&](int architecture) { return compiles_for(architecture, source, options, log); };
  if (!std::ranges::all_of(kDeviceArchitectures, passes)) return false;
  write_file(mark, "");
  return true;
}

}  // namespace cornu::standin
