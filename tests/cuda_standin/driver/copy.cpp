// Copies and fills.

#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/entry_points.h"
#include "tests/cuda_standin/driver/stream.h"

#include <cstring>

namespace cornu::standin {
namespace {

const Allocation* device_side(Address address, size_t size, std::string_view subject) {
  return &allocation_holding(address, size, current_device(), subject);
}

/// Null for pageable memory.
const Allocation* host_side(const void* pointer, size_t size, std::string_view subject, CUstream stream) {
  const Address address = address_of(&required(static_cast<const std::byte*>(pointer)));
  if (!address_space().holds(address)) {
    forbid_in_capture(stream, "a copy with pageable memory");
    tally("pageable copy");
    return nullptr;
  }
  const Allocation* allocation = device_side(address, size, subject);
  if (!allocation->pinned) violate(CUDA_ERROR_INVALID_VALUE, "{} is device memory, not the host's", subject);
  return allocation;
}

Work copy_between(std::string name, const Allocation* target, Address to, const Allocation* source, Address from,
                  size_t size) {
  if (to < from + size && from < to + size) violate(CUDA_ERROR_INVALID_VALUE, "the source and the target overlap");
  const auto run = [=] {
    note_access(from, size, Access::Read);
    note_access(to, size, Access::Write);
    std::memcpy(pointer_to(to), pointer_to(from), size);
  };
  Work work{std::move(name), run, {source, target}};
  if (source->pinned) work.pinned_inputs.push_back({from, size});
  return work;
}

void copy_to_device(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  if (size == 0) {
    check_stream(stream);
    return;
  }
  const Allocation* target = device_side(to, size, "the target");
  if (const Allocation* source = host_side(from, size, "the source", stream)) {
    submit(stream, copy_between("cuMemcpyHtoDAsync", target, to, source, address_of(from), size));
    return;
  }
  // Pageable memory is staged before the call returns.
  auto run = [to, staged = std::string(static_cast<const char*>(from), size)] {
    note_access(to, staged.size(), Access::Write);
    staged.copy(pointer_to<char>(to), staged.size());
  };
  submit(stream, {"cuMemcpyHtoDAsync", std::move(run)});
}

void copy_to_host(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  if (size == 0) {
    check_stream(stream);
    return;
  }
  const Allocation* source = device_side(from, size, "the source");
  if (const Allocation* target = host_side(to, size, "the target", stream)) {
    submit(stream, copy_between("cuMemcpyDtoHAsync", target, address_of(to), source, from, size));
    return;
  }
  const auto run = [=] {
    note_access(from, size, Access::Read);
    std::memcpy(to, pointer_to(from), size);
  };
  submit(stream, {"cuMemcpyDtoHAsync", run});
  // This copy blocks, but promises nothing about other work.
  flush(stream);
}

void copy_on_device(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  if (size == 0) {
    check_stream(stream);
    return;
  }
  submit(stream, copy_between("cuMemcpyDtoDAsync", device_side(to, size, "the target"), to,
                              device_side(from, size, "the source"), from, size));
}

void fill_bytes(CUdeviceptr to, unsigned char value, size_t size, CUstream stream) {
  if (size == 0) {
    check_stream(stream);
    return;
  }
  const auto run = [=] {
    note_access(to, size, Access::Write);
    std::memset(pointer_to(to), value, size);
  };
  submit(stream, {"cuMemsetD8Async", run, {device_side(to, size, "the target")}});
}

}  // namespace

std::vector<EntryPoint> copy_entry_points() {
  return {
      CORNU_ENTRY_POINT(cuMemcpyHtoDAsync, 3020, Context, copy_to_device),
      CORNU_ENTRY_POINT(cuMemcpyDtoHAsync, 3020, Context, copy_to_host),
      CORNU_ENTRY_POINT(cuMemcpyDtoDAsync, 3020, Context, copy_on_device),
      CORNU_ENTRY_POINT(cuMemsetD8Async, 3020, Context, fill_bytes),
  };
}

}  // namespace cornu::standin
