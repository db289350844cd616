#pragma once
// The driver's calls, as cuGetProcAddress finds them.

#include "tests/cuda_standin/driver/call.h"

#include <cudaTypedefs.h>

#include <vector>

namespace cornu::standin {

struct EntryPoint {
  std::string_view name;
  int since;  ///< The version that gave it this signature.
  void* address;
};

/// A function that throws Failure, as a driver call.
template <auto kBody>
struct DriverCall;

template <class... Arguments, void (*kBody)(Arguments...)>
struct DriverCall<kBody> {
  static inline std::string_view name;
  static inline Needs needs;

  static CUresult run(Arguments... arguments) {
    return static_cast<CUresult>(call(name, needs, [&] { kBody(arguments...); }));
  }
};

template <auto kBody, class Signature>
EntryPoint entry_point(std::string_view name, int since, Needs needs) {
  DriverCall<kBody>::name = name;
  DriverCall<kBody>::needs = needs;
  const Signature function = DriverCall<kBody>::run;
  return {name, since, reinterpret_cast<void*>(function)};
}

/// Compiles only if `body` has the parameters that NVIDIA's header gives for that version.
#define CORNU_ENTRY_POINT(name, since, needs, body) entry_point<body, PFN_##name##_v##since>(#name, since, Needs::needs)

std::vector<EntryPoint> device_entry_points();
std::vector<EntryPoint> memory_entry_points();
std::vector<EntryPoint> copy_entry_points();
std::vector<EntryPoint> stream_entry_points();
std::vector<EntryPoint> launch_entry_points();

}  // namespace cornu::standin
