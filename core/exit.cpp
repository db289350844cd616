#include <cornu/core/exit.h>

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <new>

namespace cornu {
namespace {

std::atomic<bool> exit_has_begun = false;

// A thread's own objects are destroyed before the statics.
[[maybe_unused]] const bool kWatchesMainThread = [] {
  if (gettid() != getpid()) return false;
  const auto set = [](std::atomic<bool>* flag) { *flag = true; };
  thread_local const std::unique_ptr<std::atomic<bool>, decltype(set)> on_exit(&exit_has_begun);
  return true;
}();

}  // namespace

bool is_exiting() { return exit_has_begun.load(); }

void watch_for_exit() {
  if (std::atexit([] { exit_has_begun = true; }) != 0) throw std::bad_alloc();
}

}  // namespace cornu
