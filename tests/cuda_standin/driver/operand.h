#pragma once
// What the stand-ins of cuBLASLt and cuDNN share: strided arrays and workspaces in device memory.

#include "tests/cuda_standin/driver/queue.h"

namespace cornu::standin {

/// What the algorithms that want a workspace ask for.
constexpr size_t kWorkspaceBytes = 1024;

/// An array of float or double. Its values are exchanged as packed doubles, the last axis fastest.
struct Operand {
  struct Axis {
    int64_t size;
    int64_t stride;  ///< In elements.
  };

  std::string_view name;
  Address begin;
  bool is_double;
  std::vector<Axis> axes;

  size_t element_size() const { return is_double ? sizeof(double) : sizeof(float); }
  /// From the first element to the end of the last.
  size_t extent() const;
  int64_t count() const;

  /// With `tf32`, rounds the values to ten bits of mantissa.
  std::vector<double> read(bool tf32 = false) const;
  void write(const std::vector<double>& values) const;
};

/// Checks that the operand lies in live memory and has the alignment, and notes its buffer in the work.
void use_operand(const Operand& operand, size_t alignment, Work& work);
/// Checks that no input overlaps the output.
void require_apart(const Operand& output, std::initializer_list<const Operand*> inputs);
/// Checks a workspace of `size` bytes against the `needed`, and makes `work.run` scribble on those first.
void use_workspace(const void* workspace, size_t size, size_t needed, size_t alignment, Work& work);
/// A scale such as alpha, from host memory.
double read_scale(const void* scale, bool is_double);

/// y += a x
void add_multiple(double* y, double a, const double* x, int64_t count);

}  // namespace cornu::standin
