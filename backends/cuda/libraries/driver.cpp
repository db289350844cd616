#include <cornu/backends/cuda/libraries/driver.h>
#include <cornu/core/format.h>

namespace cornu::cuda {
namespace {

/// At this version every call in `Driver` has the form that the headers of CUDA 12 and 13 declare.
constexpr int kInterfaceVersion = 12000;

}  // namespace

template <>
void report_failure(std::string_view call, CUresult status) {
  const char* name = "unknown error";
  const char* text = "";
  if (driver().error_name.attempt(status, &name) != CUDA_SUCCESS ||
      driver().error_text.attempt(status, &text) != CUDA_SUCCESS) {
    fail<BackendError>("{} failed with error {}", call, static_cast<int>(status));
  }
  fail<BackendError>("{} failed: {} ({})", call, text, name);
}

Library Driver::open() {
  try {
    return Library("libcuda.so.1");
  } catch (Error& error) {
    error.add_subject("no NVIDIA driver was found");
    throw;
  }
}

void* Driver::find(const char* name) const {
  const auto look_up = reinterpret_cast<decltype(&cuGetProcAddress)>(library_.find("cuGetProcAddress_v2"));
  void* address = nullptr;
  CUdriverProcAddressQueryResult found{};
  // A name that it doesn't know is a success with no address.
  if (look_up(name, &address, kInterfaceVersion, CU_GET_PROC_ADDRESS_DEFAULT, &found) != CUDA_SUCCESS ||
      address == nullptr) {
    fail<BackendError>("the NVIDIA driver is too old, or only a stub: it has no {}", name);
  }
  return address;
}

const Driver& driver() {
  static const Driver* const calls = new Driver;
  return *calls;
}

}  // namespace cornu::cuda
