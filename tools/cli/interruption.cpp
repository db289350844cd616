#include <cornu/core/format.h>
#include <cornu/tools/cli/interruption.h>
#include <cornu/trainer/trainer.h>

#include <atomic>
#include <chrono>
#include <csignal>

namespace cornu::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// `timeout` and other wrappers deliver one signal twice: to the process, and to its group.
constexpr Clock::duration kEchoTime = std::chrono::seconds(1);

// The handler may run on any thread, and so uses only lock-free atomics and calls that are safe in a handler.
std::atomic<Trainer*> interrupted_model = nullptr;
std::atomic<int> first_signal = 0;
std::atomic<Clock::time_point> first_signal_time = Clock::time_point::max();
static_assert(std::atomic<Clock::time_point>::is_always_lock_free);

void on_signal(int signal) {
  const Clock::time_point now = Clock::now();
  if (int none = 0; first_signal.compare_exchange_strong(none, signal)) {
    first_signal_time = now;
    if (Trainer* model = interrupted_model) model->interrupt_training = true;
  } else if (now - kEchoTime > first_signal_time.load()) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

Interruption::Interruption(Trainer& model) {
  interrupted_model = &model;
  struct sigaction action = {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// The handler stays, so that an echo can't end the process before it has said what happened.
Interruption::~Interruption() { interrupted_model = nullptr; }

int Interruption::signal() { return first_signal; }

Interrupted::Interrupted(int signal, std::string_view advice)
    : Error(strformat("interrupted by {}; {}", signal == SIGINT ? "SIGINT" : "SIGTERM", advice)), signal_(signal) {}

}  // namespace cornu::cli
