#include "tests/cuda_standin/driver/entry_points.h"

#include "tests/cuda_standin/driver/handles.h"

#include <algorithm>
#include <array>

namespace cornu::standin {
namespace {

struct ErrorText {
  CUresult status;
  const char* name;
  const char* text;
};

#define CORNU_ERROR_TEXT(name, text) \
  ErrorText { CUDA_ERROR_##name, "CUDA_ERROR_" #name, text }
constexpr std::array kErrorTexts = {
    ErrorText{CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    CORNU_ERROR_TEXT(INVALID_VALUE, "invalid argument"),
    CORNU_ERROR_TEXT(OUT_OF_MEMORY, "out of memory"),
    CORNU_ERROR_TEXT(NOT_INITIALIZED, "the driver has not started"),
    CORNU_ERROR_TEXT(DEINITIALIZED, "the driver is shutting down"),
    CORNU_ERROR_TEXT(STUB_LIBRARY, "the driver is a stub"),
    CORNU_ERROR_TEXT(NO_DEVICE, "there is no device"),
    CORNU_ERROR_TEXT(INVALID_DEVICE, "there is no such device"),
    CORNU_ERROR_TEXT(INVALID_IMAGE, "invalid image"),
    CORNU_ERROR_TEXT(INVALID_CONTEXT, "invalid context"),
    CORNU_ERROR_TEXT(NO_BINARY_FOR_GPU, "the image is for another device"),
    CORNU_ERROR_TEXT(INVALID_PTX, "invalid PTX"),
    CORNU_ERROR_TEXT(UNSUPPORTED_PTX_VERSION, "the PTX is newer than the driver"),
    CORNU_ERROR_TEXT(INVALID_HANDLE, "invalid handle"),
    CORNU_ERROR_TEXT(ILLEGAL_STATE, "the call is illegal in this state"),
    CORNU_ERROR_TEXT(NOT_FOUND, "no such symbol"),
    CORNU_ERROR_TEXT(NOT_READY, "the work is not complete"),
    CORNU_ERROR_TEXT(ILLEGAL_ADDRESS, "illegal memory access"),
    CORNU_ERROR_TEXT(LAUNCH_OUT_OF_RESOURCES, "the launch needs too many resources"),
    CORNU_ERROR_TEXT(MISALIGNED_ADDRESS, "misaligned address"),
    CORNU_ERROR_TEXT(LAUNCH_FAILED, "work on the device failed"),
    CORNU_ERROR_TEXT(NOT_SUPPORTED, "not supported"),
    CORNU_ERROR_TEXT(STREAM_CAPTURE_UNSUPPORTED, "not permitted during a capture"),
    CORNU_ERROR_TEXT(STREAM_CAPTURE_INVALIDATED, "an earlier error spoiled the capture"),
    CORNU_ERROR_TEXT(STREAM_CAPTURE_ISOLATION, "a dependency crosses the edge of a capture"),
    CORNU_ERROR_TEXT(CAPTURED_EVENT, "the event was recorded in a capture"),
    CORNU_ERROR_TEXT(STREAM_CAPTURE_WRONG_THREAD, "another thread began the capture"),
    CORNU_ERROR_TEXT(UNKNOWN, "unknown error"),
};
#undef CORNU_ERROR_TEXT

template <const char* ErrorText::* kField>
void describe_error(CUresult status, const char** result) {
  const auto* found = std::ranges::find(kErrorTexts, status, &ErrorText::status);
  required(result) = found == kErrorTexts.end() ? nullptr : found->*kField;
  if (*result == nullptr) refuse(CUDA_ERROR_INVALID_VALUE);
}

std::vector<EntryPoint> all_entry_points() {
  std::vector<EntryPoint> all = {
      CORNU_ENTRY_POINT(cuGetErrorName, 6000, Nothing, describe_error<&ErrorText::name>),
      CORNU_ENTRY_POINT(cuGetErrorString, 6000, Nothing, describe_error<&ErrorText::text>),
  };
  for (const auto& part : {device_entry_points(), memory_entry_points(), copy_entry_points(), stream_entry_points(),
                           launch_entry_points()}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

void get_proc_address(const char* name, void** address, int version, cuuint64_t flags,
                      CUdriverProcAddressQueryResult* outcome) {
  static const auto& all = *new std::vector(all_entry_points());
  required(address) = nullptr;
  if (version > CUDA_VERSION) refuse(CUDA_ERROR_INVALID_VALUE);
  if (flags != CU_GET_PROC_ADDRESS_DEFAULT && flags != CU_GET_PROC_ADDRESS_LEGACY_STREAM) {
    violate(CUDA_ERROR_INVALID_VALUE, "the stand-in has no per-thread default stream");
  }
  const auto found = std::ranges::find(all, std::string_view(&required(name)), &EntryPoint::name);
  if (found != all.end() && version >= found->since) *address = found->address;
  if (outcome == nullptr) return;
  *outcome = *address != nullptr  ? CU_GET_PROC_ADDRESS_SUCCESS
             : found == all.end() ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
                                  : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
}

}  // namespace

uintptr_t next_handle() {
  static uintptr_t last = uintptr_t{1} << 62;
  return last += 16;
}

}  // namespace cornu::standin

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): NVIDIA's names.

CUresult cuGetProcAddress_v2(const char* name, void** address, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* outcome) {
  using namespace cornu::standin;
  return static_cast<CUresult>(
      call("cuGetProcAddress", Needs::Nothing, [&] { get_proc_address(name, address, version, flags, outcome); }));
}

#undef cuMemAlloc
/// A trap: in the real driver this symbol takes a 32-bit size.
extern "C" CUresult cuMemAlloc(unsigned*, unsigned) {
  using namespace cornu::standin;
  return static_cast<CUresult>(call("cuMemAlloc", Needs::Nothing, [] {
    violate(CUDA_ERROR_INVALID_CONTEXT, "the exported symbol is the old 32-bit call; ask cuGetProcAddress");
  }));
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
