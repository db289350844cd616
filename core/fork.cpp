#include <cornu/core/error.h>
#include <cornu/core/fork.h>

#include <pthread.h>

#include <atomic>

namespace cornu {
namespace {

std::atomic<int> busy_count = 0;
// A child writes these two while it has only one thread.
bool forked_while_busy = false;
int forks_so_far = 0;

[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  forked_while_busy = forked_while_busy || busy_count.load() > 0;
  ++forks_so_far;
});

}  // namespace

Busy::Busy() {
  if (forked_while_busy) {
    throw StateError(
        "this process was forked while a thread was at work inside Cornu, so it can't use Cornu. Fork while no call "
        "and no background loading is under way, or exec a new program");
  }
  busy_count.fetch_add(1);
}

Busy::~Busy() { busy_count.fetch_sub(1); }

bool was_forked_while_busy() { return forked_while_busy; }

int fork_depth() { return forks_so_far; }

}  // namespace cornu
