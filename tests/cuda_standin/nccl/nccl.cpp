// NCCL's calls, between the processes of one machine, through shared memory.

#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/handles.h"
#include "tests/cuda_standin/driver/stream.h"

#include <fcntl.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

namespace cornu::standin {
namespace {

constexpr int kMostRanks = 8;
constexpr size_t kPieceBytes = size_t{64} << 10U;

/// What the ranks share. It starts as zeros.
struct Board {
  struct Slot {
    std::array<size_t, 2> claim;
    alignas(8) std::array<std::byte, kPieceBytes> piece;
  };

  std::atomic<uint64_t> arrivals;
  std::array<Slot, kMostRanks> slots;
};

struct Member {
  Board* board;
  int rank;
  int ranks;
  int device = current_device();
  uint64_t meetings = 0;
  bool ended = false;

  std::span<Board::Slot> slots() const { return std::span(board->slots).first(ranks); }

  void meet() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    ++board->arrivals;
    for (++meetings; board->arrivals < meetings * ranks; std::this_thread::sleep_for(std::chrono::microseconds(20))) {
      if (std::chrono::steady_clock::now() > deadline) violate(CUDA_ERROR_LAUNCH_TIMEOUT, "another rank never came");
    }
  }

  /// How many ranks claim the same as this one.
  int count_alike(const std::array<size_t, 2>& claim) {
    slots()[rank].claim = claim;
    meet();
    const auto alike = std::ranges::count(slots(), claim, &Board::Slot::claim);
    meet();
    return static_cast<int>(alike);
  }

  template <class T>
  void sum(Address terms, Address sums, size_t count, ncclDataType_t type) {
    if (ended) violate(CUDA_ERROR_LAUNCH_FAILED, "its communicator was aborted before it ran");
    if (count_alike({count, type}) < ranks) violate(CUDA_ERROR_LAUNCH_FAILED, "the ranks differ in count or type");
    note_access(terms, count * sizeof(T), Access::Read);
    note_access(sums, count * sizeof(T), Access::Write);
    for (size_t first = 0; first < count; first += kPieceBytes / sizeof(T)) {
      const size_t length = std::min(count - first, kPieceBytes / sizeof(T));
      std::memcpy(slots()[rank].piece.data(), pointer_to<T>(terms) + first, length * sizeof(T));
      meet();
      for (size_t i = 0; i < length; ++i) {
        T total = 0;
        for (const Board::Slot& slot : slots()) total += reinterpret_cast<const T*>(slot.piece.data())[i];
        pointer_to<T>(sums)[first + i] = total;
      }
      meet();
    }
  }
};

Handles<ncclComm_t, std::shared_ptr<Member>> communicators("NCCL communicator");

ncclResult_t nccl_call(std::string_view name, Needs needs, const std::function<void()>& body) {
  return library_call<ncclUnhandledCudaError>(name, needs, body);
}

Board* open_board(const char* name) {
  const int file = shm_open(name, O_RDWR | O_CREAT, 0600);
  if (file < 0 || ftruncate(file, sizeof(Board)) != 0) refuse(ncclSystemError);
  void* memory = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (memory == MAP_FAILED) refuse(ncclSystemError);
  return static_cast<Board*>(memory);
}

template <class T>
Work sum_work(const std::shared_ptr<Member>& member, Address terms, Address sums, size_t count, ncclDataType_t type) {
  Work work{"ncclAllReduce", [=] { member->sum<T>(terms, sums, count, type); }};
  for (const Address address : {terms, sums}) {
    work.buffers.push_back(&allocation_holding(address, count * sizeof(T), member->device, "a buffer"));
    if (address % sizeof(T) != 0) violate(ncclInvalidArgument, "the buffer at {:#x} is misaligned", address);
  }
  if (terms != sums && std::max(terms, sums) - std::min(terms, sums) < count * sizeof(T)) {
    violate(ncclInvalidArgument, "the buffers overlap, but are not the same");
  }
  return work;
}

}  // namespace
}  // namespace cornu::standin

using namespace cornu::standin;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  return nccl_call(__func__, Needs::Nothing, [&] {
    required(id) = {};
    fmt::format("/cornu-standin-nccl-{}-{}", getpid(), next_handle()).copy(id->internal, sizeof(id->internal) - 1);
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* handle, int ranks, ncclUniqueId id, int rank) {
  return nccl_call(__func__, Needs::NoCapture, [&] {
    if (rank < 0 || rank >= ranks || ranks > kMostRanks) violate(ncclInvalidArgument, "rank {} of {}", rank, ranks);
    const auto member = std::make_shared<Member>(Member{open_board(id.internal), rank, ranks});
    const bool shares_gpu = member->count_alike({static_cast<size_t>(member->device), 0}) > 1;
    shm_unlink(id.internal);
    if (member->count_alike({shares_gpu ? 1U : 0U, 0}) < ranks || shares_gpu) refuse(ncclInvalidUsage);
    required(handle) = communicators.add(member);
  });
}

ncclResult_t ncclAllReduce(const void* terms, void* sums, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t handle, cudaStream_t stream) {
  return nccl_call(__func__, Needs::Context, [&] {
    const std::shared_ptr<Member> member = communicators[handle];
    require_current(member->device, "communicator");
    if (op != ncclSum) violate(ncclInvalidArgument, "the stand-in only sums");
    const auto queue = [&]<class T>(T) {
      submit(stream, sum_work<T>(member, address_of(terms), address_of(sums), count, type));
    };
    switch (type) {
      case ncclFloat32: queue(float{}); break;
      case ncclFloat64: queue(double{}); break;
      case ncclInt32: queue(uint32_t{}); break;
      case ncclInt64: queue(uint64_t{}); break;
      default: violate(ncclInvalidArgument, "the stand-in has no type {}", static_cast<int>(type));
    }
  });
}

ncclResult_t ncclCommAbort(ncclComm_t handle) {
  return nccl_call(__func__, Needs::Nothing, [&] {
    const std::shared_ptr<Member> member = communicators.remove(handle);
    member->ended = true;
    munmap(member->board, sizeof(Board));
  });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
