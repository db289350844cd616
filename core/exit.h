#pragma once
// Other libraries make their statics on first use, so they destroy them before the program's, which may hold models.

namespace cornu {

/// Whether it is too late to ask LLVM or oneDNN for anything new. On the main thread, `exit` sets this before it
/// destroys any static.
bool is_exiting();

/// For an `exit` on another thread: sets `is_exiting` before the statics that exist by now are destroyed.
void watch_for_exit();

}  // namespace cornu
