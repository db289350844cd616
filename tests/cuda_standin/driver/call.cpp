#include "tests/cuda_standin/driver/call.h"

#include "tests/cuda_standin/control.h"
#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/memory.h"
#include "tests/cuda_standin/driver/queue.h"
#include "tests/cuda_standin/driver/stream.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

namespace cornu::standin {
namespace {

constexpr int kViolationExitStatus = 70;

enum class Life : uint8_t { Unstarted, Started, Exiting, Forked };

struct CallRecord {
  int64_t count = 0;
  int64_t fails_in = 0;  ///< The call that brings it down to 0 fails.
  int planted_status = 0;
};

struct Process {
  std::mutex mutex;
  Life life = Life::Unstarted;
  int fault = CUDA_SUCCESS;
  std::map<std::string, CallRecord, std::less<>> calls;
  std::string violations;
};

// The state of the stand-in is never destroyed, since destructors of other libraries call it.
Process& process = *new Process;

CallRecord& record_of(std::string_view name) {
  const auto found = process.calls.find(name);
  return found != process.calls.end() ? found->second : process.calls[std::string(name)];
}

void report(std::string_view name, const Failure& failure) {
  if (failure.message.empty()) return;
  const std::string line = fmt::format("CUDA stand-in: {}: {}\n", name, failure.message);
  std::fputs(line.c_str(), stderr);
  if (setting("ABORT") != 0) std::abort();
  process.violations += line;
}

void check_needs(Needs needs) {
  if (needs == Needs::Nothing) return;
  if (process.life == Life::Unstarted) violate(CUDA_ERROR_NOT_INITIALIZED, "called before cuInit");
  if (process.life == Life::Forked) violate(CUDA_ERROR_NOT_INITIALIZED, "called in a forked child");
  if (process.life == Life::Exiting) refuse(CUDA_ERROR_DEINITIALIZED);
  if (needs == Needs::Init) return;
  if (process.fault != CUDA_SUCCESS) refuse(static_cast<CUresult>(process.fault));
  current_device();
  if (needs == Needs::NoCapture) forbid_during_capture();
}

/// Work that nobody waited for must be right too.
void shut_down() {
  if (process.life != Life::Started) return;
  call("exit", Needs::Nothing, [] {
    process.life = Life::Exiting;
    finish_all_queues();
  });
}

/// A program that ignored the status of a violation still fails.
[[gnu::destructor]] void fail_after_violations() {
  if (process.violations.empty()) return;
  std::fputs("CUDA stand-in: the process fails for the violations above\n", stderr);
  std::fflush(nullptr);
  _exit(kViolationExitStatus);
}

}  // namespace

int call(std::string_view name, Needs needs, const std::function<void()>& body, int for_driver_errors) {
  const std::scoped_lock lock(process.mutex);
  CallRecord& record = record_of(name);
  ++record.count;
  if (--record.fails_in == 0) return record.planted_status;
  try {
    check_needs(needs);
    body();
    return 0;
  } catch (const Failure& failure) {
    report(name, failure);
    return failure.from_driver && for_driver_errors != 0 ? for_driver_errors : failure.status;
  }
}

void tally(std::string_view name) { ++record_of(name).count; }

void start_driver() {
  if (process.life != Life::Unstarted) {
    check_needs(Needs::Init);
    return;
  }
  process.life = Life::Started;
  std::atexit(shut_down);
  pthread_atfork([] { process.mutex.lock(); }, [] { process.mutex.unlock(); },
                 [] {
                   process.life = Life::Forked;
                   process.violations.clear();
                   process.mutex.unlock();
                 });
}

void poison_driver(int status) { process.fault = status; }

int64_t setting(std::string_view name, int64_t otherwise) {
  const char* text = std::getenv(fmt::format("CORNU_STANDIN_{}", name).c_str());
  return text == nullptr || *text == '\0' ? otherwise : std::strtoll(text, nullptr, 10);
}

uint64_t random_bits() {
  static uint64_t state = setting("SEED");
  state = (state * 6364136223846793005U) + 1442695040888963407U;
  return state >> 33;
}

extern "C" const Control cornu_standin_control;
const Control cornu_standin_control = {
    .count =
        [](const char* name) {
          const std::scoped_lock lock(process.mutex);
          return record_of(name).count;
        },
    .reset_counts =
        [] {
          const std::scoped_lock lock(process.mutex);
          for (auto& [name, record] : process.calls) record.count = 0;
        },
    .fail_call =
        [](const char* name, int64_t nth, int status) {
          const std::scoped_lock lock(process.mutex);
          record_of(name).fails_in = nth;
          record_of(name).planted_status = status;
        },
    .set_memory_limit =
        [](size_t bytes) {
          const std::scoped_lock lock(process.mutex);
          set_device_memory(bytes);
        },
    .memory_in_use =
        [](int device) {
          const std::scoped_lock lock(process.mutex);
          return device_memory_in_use(device);
        },
    .take_violations =
        [] {
          const std::scoped_lock lock(process.mutex);
          process.fault = CUDA_SUCCESS;
          return std::exchange(process.violations, {});
        },
};

}  // namespace cornu::standin
