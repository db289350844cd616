#include <cornu/backends/cpu/patch.h>

#include <algorithm>
#include <cstring>

namespace cornu::cpu {
namespace {

template <class T>
void move_elements(const Patch& patch, T* to, Steps to_steps, const T* from, Steps from_steps) {
  for (int64_t row = 0; row < patch.rows; ++row, to += to_steps.row, from += from_steps.row) {
    if (to_steps.column == 1 && from_steps.column == 1 && patch.columns >= 8) {
      std::memmove(to, from, patch.columns * sizeof(T));
    } else if (to_steps.column == 1 && from_steps.column == 0) {
      // Doubling what is there fills as fast as the C library can copy.
      const int64_t seeded = std::min<int64_t>(patch.columns, 16);
      std::fill_n(to, seeded, *from);
      for (int64_t done = seeded; done < patch.columns; done *= 2) {
        std::memcpy(to + done, to, std::min(done, patch.columns - done) * sizeof(T));
      }
    } else {
      for (int64_t i = 0; i < patch.columns; ++i) to[i * to_steps.column] = from[i * from_steps.column];
    }
  }
}

}  // namespace

void move_patch(Patch patch, DType dtype, std::byte* to, Steps to_steps, const void* from, Steps from_steps) {
  if (to_steps.row == patch.columns * to_steps.column && from_steps.row == patch.columns * from_steps.column) {
    patch = {1, patch.rows * patch.columns};
  }
  const auto move = [&]<class T>(T) {
    move_elements(patch, reinterpret_cast<T*>(to), to_steps, static_cast<const T*>(from), from_steps);
  };
  is_half(dtype) ? move(uint16_t{}) : with_type(dtype, move);
}

}  // namespace cornu::cpu
