#pragma once
// The part of a loop nest that the interpreter takes at a time.

#include <cornu/core/dtype.h>

#include <cstddef>

namespace cornu::cpu {

/// Rows and columns of the two innermost loops that are computed together.
struct Patch {
  int64_t rows;
  int64_t columns;
};

/// Strides within a patch, in elements.
struct Steps {
  int64_t row;
  int64_t column;

  bool is_dense(const Patch& patch) const {
    return (column == 1 || patch.columns == 1) && (row == patch.columns || patch.rows == 1);
  }
};

/// Copies a patch from one layout to another.
void move_patch(Patch patch, DType dtype, std::byte* to, Steps to_steps, const void* from, Steps from_steps);

}  // namespace cornu::cpu
