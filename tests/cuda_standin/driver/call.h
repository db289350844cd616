#pragma once
// What surrounds every call of the libraries: the lock, the counts, planted failures and reports of violations.

#include <cuda.h>
#include <fmt/core.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

namespace cornu::standin {

/// Ends a call with a status. With a message it is a violation; without, an answer that a correct program may get.
struct Failure {
  int status;
  bool from_driver;  ///< Whether `status` is a CUresult, and not the called library's own.
  std::string message;
};

template <class Status>
[[noreturn]] void refuse(Status status) {
  throw Failure{static_cast<int>(status), std::is_same_v<Status, CUresult>, {}};
}

template <class Status, class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void violate(Status status, fmt::format_string<Arguments...> format,
                                                    Arguments&&... arguments) {
  throw Failure{static_cast<int>(status), std::is_same_v<Status, CUresult>,
                fmt::format(format, std::forward<Arguments>(arguments)...)};
}

/// What must hold before a call. Each includes those above it.
enum class Needs : uint8_t {
  Nothing,
  Init,       ///< cuInit has run in this process, which is not yet exiting.
  Context,    ///< The thread has a context, and no work has faulted.
  NoCapture,  ///< The thread is not capturing.
};

/// Runs `body` under the lock and returns its status. A library gives the status that stands for the driver's errors.
int call(std::string_view name, Needs needs, const std::function<void()>& body, int for_driver_errors = 0);

/// call() for a library whose statuses are of `kForDriverErrors`'s type.
template <auto kForDriverErrors>
auto library_call(std::string_view name, Needs needs, const std::function<void()>& body) {
  return static_cast<decltype(kForDriverErrors)>(call(name, needs, body, kForDriverErrors));
}

/// What a pointer argument points to.
template <class T>
T& required(T* pointer) {
  if (pointer == nullptr) violate(CUDA_ERROR_INVALID_VALUE, "a pointer argument is null");
  return *pointer;
}

/// Adds one to a count that is not a call's.
void tally(std::string_view name);
/// Marks the driver as started.
void start_driver();
/// Makes every later call that needs a context fail with this status.
void poison_driver(int status);

/// The number in the environment variable CORNU_STANDIN_<name>.
int64_t setting(std::string_view name, int64_t otherwise = 0);
/// The next of a sequence that CORNU_STANDIN_SEED fixes.
uint64_t random_bits();

}  // namespace cornu::standin
