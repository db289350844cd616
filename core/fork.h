#pragma once
// What keeps a forked child from hanging. It inherits the locks of its parent, Cornu's and those of the libraries that
// Cornu calls, but not the threads that would release them.

#include <mutex>

namespace cornu {

/// Marks work that a fork must not cut in two. If one does, each later `Busy` in the child throws a StateError.
class Busy {
 public:
  Busy();
  ~Busy();
  Busy(const Busy&) = delete;
  Busy& operator=(const Busy&) = delete;
};

/// Holds a mutex, and is busy meanwhile.
template <class Mutex>
class Lock {
 public:
  explicit Lock(Mutex& mutex) : lock_(mutex) {}

 private:
  Busy busy_;
  std::scoped_lock<Mutex> lock_;
};

/// Whether `Busy` would throw. It is for destructors, which then leave alone what might be locked.
bool was_forked_while_busy();

/// The number of forks between the process that loaded the library and this one. Threads that were started at another
/// depth don't exist here.
int fork_depth();

}  // namespace cornu
