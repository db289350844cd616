#pragma once
// The two devices, and each thread's current context.

#include <array>
#include <string_view>

namespace cornu::standin {

/// Each device's compute capability, times ten.
inline constexpr std::array kDeviceArchitectures = {80, 90, 80, 90};
constexpr int kWarpSize = 32;
constexpr int kMaxBlockThreads = 1024;
constexpr int kMaxSharedBytes = 48 << 10;

/// The device of the thread's context. Having none is a violation.
int current_device();
/// Checks that an object, such as "stream", of this device belongs to the thread's context.
void require_current(int device, std::string_view object);

}  // namespace cornu::standin
