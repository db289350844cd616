#pragma once
// Spreads the fetching of a Lookahead evenly over a product's steps, so that memory is busy all the while.

#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/product_piece.h>

namespace cornu::cpu::CORNU_INSTRUCTION_SET {

/// For a product that multiplies so many columns of vectors. It ends early, since some pieces fetch nothing.
inline void set_pace(Lookahead& lookahead, int64_t columns) {
  int64_t bytes = 0;
  for (size_t i = 0; i < lookahead.count; ++i) bytes += lookahead.runs[i].end - lookahead.runs[i].next;
  lookahead.pace = 1 + (3 * bytes / ((2 * columns) + 1));
}

/// One piece's part of the fetching.
template <int Vectors>
class Fetcher {
 public:
  /// Once all is fetched, the steps ask for `idle`.
  [[gnu::always_inline]] void take(Lookahead& lookahead, int64_t steps, const void* idle) {
    next_ = static_cast<const std::byte*>(idle);
    if (lookahead.count == 0) return;
    Lookahead::Run& run = lookahead.runs[lookahead.count - 1];
    const int64_t requests = steps * kRequests;
    const int64_t enough = (run.end - run.next + requests - 1) / requests;
    stride_ = lesser(lesser(64, enough), 1 + (lookahead.pace * Vectors / kRequests));
    next_ = run.next;
    if (stride_ == enough) {
      --lookahead.count;
    } else {
      run.next += stride_ * requests;
    }
  }

  [[gnu::always_inline]] void step() {
    repeat<kRequests>([&]() __attribute__((always_inline)) {
      fetch_line<2>(next_);
      next_ += stride_;
    });
  }

 private:
  static constexpr int kRequests = (Vectors + 1) / 2;
  const std::byte* next_ = nullptr;
  int64_t stride_ = 0;
};

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
