#include "tests/cuda_standin/driver/operand.h"

#include "tests/cuda_standin/driver/call.h"
#include "tests/cuda_standin/driver/device.h"

#include <cmath>
#include <cstring>

namespace cornu::standin {
namespace {

/// Checks the access to each element, and calls `visit` with it, in order.
template <class T, class Visit>
void for_each_element(T* data, std::span<const Operand::Axis> axes, Access access, const Visit& visit) {
  if (axes.empty() || (axes.size() == 1 && axes[0].stride == 1)) {
    const int64_t count = axes.empty() ? 1 : axes[0].size;
    note_access(address_of(data), count * sizeof(T), access);
    for (int64_t i = 0; i < count; ++i) visit(data[i]);
    return;
  }
  for (int64_t i = 0; i < axes[0].size; ++i)
    for_each_element(data + (i * axes[0].stride), axes.subspan(1), access, visit);
}

template <class Visit>
void for_each_element(const Operand& operand, Access access, const Visit& visit) {
  if (operand.is_double) return for_each_element(pointer_to<double>(operand.begin), operand.axes, access, visit);
  for_each_element(pointer_to<float>(operand.begin), operand.axes, access, visit);
}

double to_tf32(double value) {
  if (!std::isfinite(value)) return value;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(static_cast<float>(value)) + 0x1000) & ~0x1fffU);
}

void require_aligned(std::string_view name, Address address, size_t alignment) {
  if (address % alignment == 0) return;
  violate(CUDA_ERROR_MISALIGNED_ADDRESS, "{} at {:#x} is misaligned: it must be aligned to {} bytes", name, address,
          alignment);
}

}  // namespace

size_t Operand::extent() const {
  int64_t last = 0;
  for (const Axis& axis : axes) last += (axis.size - 1) * axis.stride;
  return (last + 1) * element_size();
}

int64_t Operand::count() const {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

std::vector<double> Operand::read(bool tf32) const {
  std::vector<double> values(count());
  double* next = values.data();
  for_each_element(*this, Access::Read, [&](double element) { *next++ = tf32 ? to_tf32(element) : element; });
  return values;
}

void Operand::write(const std::vector<double>& values) const {
  const double* next = values.data();
  for_each_element(*this, Access::Write, [&]<class T>(T& element) { element = static_cast<T>(*next++); });
}

void use_operand(const Operand& operand, size_t alignment, Work& work) {
  work.buffers.push_back(&allocation_holding(operand.begin, operand.extent(), current_device(), operand.name));
  require_aligned(operand.name, operand.begin, std::max(alignment, operand.element_size()));
}

void require_apart(const Operand& output, std::initializer_list<const Operand*> inputs) {
  for (const Operand* input : inputs) {
    if (input->begin < output.begin + output.extent() && output.begin < input->begin + input->extent()) {
      violate(CUDA_ERROR_INVALID_VALUE, "{} overlaps {}", output.name, input->name);
    }
  }
}

void use_workspace(const void* workspace, size_t size, size_t needed, size_t alignment, Work& work) {
  if (size < needed)
    violate(CUDA_ERROR_INVALID_VALUE, "the workspace has {} bytes, and the algorithm needs {}", size, needed);
  if (size == 0) return;
  const Address begin = address_of(workspace);
  work.buffers.push_back(&allocation_holding(begin, size, current_device(), "the workspace"));
  require_aligned("the workspace", begin, alignment);
  if (needed == 0) return;
  work.run = [begin, needed, run = std::move(work.run)] {
    note_access(begin, needed, Access::Write);
    std::memset(pointer_to(begin), 0xff, needed);
    run();
  };
}

double read_scale(const void* scale, bool is_double) {
  return is_double ? required(static_cast<const double*>(scale)) : required(static_cast<const float*>(scale));
}

void add_multiple(double* y, double a, const double* x, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) y[i] += a * x[i];
}

}  // namespace cornu::standin
