// NVRTC's calls.

#include "tests/cuda_standin/driver/handles.h"
#include "tests/cuda_standin/driver/image.h"
#include "tests/cuda_standin/nvrtc/compiler.h"

#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace cornu::standin {
namespace {

constexpr std::array kArchitectures = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

struct Program {
  std::string source;
  std::string log = {};
  std::optional<Image> image = {};
};

Handles<nvrtcProgram, Program> programs("program");

nvrtcResult nvrtc_call(std::string_view name, const std::function<void()>& body) {
  return library_call<NVRTC_ERROR_INVALID_INPUT>(name, Needs::Nothing, body);
}

bool parse_target(std::string_view option, Image& image) {
  for (const int architecture : kArchitectures) {
    for (const bool is_ptx : {false, true}) {
      if (option != fmt::format("--gpu-architecture={}_{}", is_ptx ? "compute" : "sm", architecture)) continue;
      image = {architecture, is_ptx, {}};
      return true;
    }
  }
  return false;
}

nvrtcResult compile(Program& program, std::span<const char* const> options) {
  Image image{kArchitectures[0], true, {}};
  std::vector<std::string> others;
  for (const std::string_view option : options) {
    if (parse_target(option, image)) continue;
    if (option != "--fmad=false" && option != "--std=c++17") {
      program.log = fmt::format("CUDA stand-in: unknown option {}", option);
      return NVRTC_ERROR_INVALID_OPTION;
    }
    others.emplace_back(option);
  }
  if (setting("REAL_NVRTC") != 0 && !passes_real_nvrtc(program.source, others, program.log)) {
    return NVRTC_ERROR_COMPILATION;
  }
  std::optional<std::string> object = compile_for_host(program.source, program.log);
  if (!object) return NVRTC_ERROR_COMPILATION;
  image.object = *std::move(object);
  program.image = std::move(image);
  return NVRTC_SUCCESS;
}

const Image& image_of(nvrtcProgram handle) {
  const std::optional<Image>& image = programs[handle].image;
  if (!image) violate(NVRTC_ERROR_INVALID_PROGRAM, "the program has not been compiled");
  return *image;
}

// Each output, with the NUL that ends a text.

std::string log_of(nvrtcProgram handle) { return programs[handle].log + '\0'; }

std::string cubin_of(nvrtcProgram handle) { return image_of(handle).is_ptx ? "" : encode_image(image_of(handle)); }

std::string ptx_of(nvrtcProgram handle) {
  return encode_image({image_of(handle).architecture, true, image_of(handle).object}) + '\0';
}

nvrtcResult get_size(std::string_view name, std::string (*output)(nvrtcProgram), nvrtcProgram handle, size_t* size) {
  return nvrtc_call(name, [&] { required(size) = output(handle).size(); });
}

nvrtcResult get_bytes(std::string_view name, std::string (*output)(nvrtcProgram), nvrtcProgram handle, char* bytes) {
  return nvrtc_call(name, [&] { std::ranges::copy(output(handle), &required(bytes)); });
}

}  // namespace
}  // namespace cornu::standin

using namespace cornu::standin;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the header's names are in NVIDIA's style.

const char* nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
    case NVRTC_SUCCESS: return "NVRTC_SUCCESS";
    case NVRTC_ERROR_OUT_OF_MEMORY: return "NVRTC_ERROR_OUT_OF_MEMORY";
    case NVRTC_ERROR_INVALID_INPUT: return "NVRTC_ERROR_INVALID_INPUT";
    case NVRTC_ERROR_INVALID_PROGRAM: return "NVRTC_ERROR_INVALID_PROGRAM";
    case NVRTC_ERROR_INVALID_OPTION: return "NVRTC_ERROR_INVALID_OPTION";
    case NVRTC_ERROR_COMPILATION: return "NVRTC_ERROR_COMPILATION";
    default: return "NVRTC_ERROR unknown";
  }
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
  return nvrtc_call(__func__, [&] {
    required(major) = CUDA_VERSION / 1000;
    required(minor) = CUDA_VERSION % 1000 / 10;
  });
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  return nvrtc_call(__func__, [&] { required(count) = kArchitectures.size(); });
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  return nvrtc_call(__func__, [&] { std::ranges::copy(kArchitectures, &required(architectures)); });
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* handle, const char* source, const char*, int headers, const char* const*,
                               const char* const*) {
  return nvrtc_call(__func__, [&] {
    if (headers != 0) violate(NVRTC_ERROR_INVALID_INPUT, "the stand-in takes no headers");
    required(handle) = programs.add({&required(source)});
  });
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* handle) {
  return nvrtc_call(__func__, [&] {
    programs.remove(required(handle));
    *handle = nullptr;
  });
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char* const* options) {
  Program* program = nullptr;
  const nvrtcResult status = nvrtc_call(__func__, [&] {
    if (count < 0 || (count > 0 && options == nullptr)) violate(NVRTC_ERROR_INVALID_INPUT, "the options are invalid");
    program = &programs[handle];
  });
  // Outside the lock, so that threads compile side by side.
  return status == NVRTC_SUCCESS ? compile(*program, {options, static_cast<size_t>(count)}) : status;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram handle, size_t* size) {
  return get_size(__func__, log_of, handle, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram handle, char* log) { return get_bytes(__func__, log_of, handle, log); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram handle, size_t* size) { return get_size(__func__, cubin_of, handle, size); }
nvrtcResult nvrtcGetCUBIN(nvrtcProgram handle, char* cubin) { return get_bytes(__func__, cubin_of, handle, cubin); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram handle, size_t* size) { return get_size(__func__, ptx_of, handle, size); }
nvrtcResult nvrtcGetPTX(nvrtcProgram handle, char* ptx) { return get_bytes(__func__, ptx_of, handle, ptx); }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
