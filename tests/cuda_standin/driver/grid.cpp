#include "tests/cuda_standin/driver/grid.h"

#include "tests/cuda_standin/driver/call.h"
#include "tests/cuda_standin/driver/device.h"
#include "tests/cuda_standin/driver/fiber.h"
#include "tests/cuda_standin/driver/shared_memory.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace cornu::standin {
namespace {

/// The hardware's widest access. Wider ones are split.
constexpr size_t kWidestAccess = 16;

enum class State : uint8_t { Unstarted, Ready, AtShuffle, AtBarrier, Done };

struct Thread {
  Continuation continuation;
  const void* barrier;  ///< The call of __syncthreads() that it waits in.
  uint64_t offered;
  uint64_t received;
  int source_lane;
};

struct Index {
  unsigned x, y, z;
};

/// The launch that is running.
struct Launch {
  Index thread_index = {0, 0, 0};
  Index block_index = {0, 0, 0};
  Index block_size = {1, 1, 1};
  Index grid_size = {1, 1, 1};
  Module* module = nullptr;
  const Kernel* kernel = nullptr;
  const void* parameter = nullptr;
  int step = 1;  ///< Threads take turns upwards or downwards.
  bool any_waited = false;
  Continuation scheduler = nullptr;
  std::optional<Failure> failure;
  std::array<State, kMaxBlockThreads> states{};
  std::array<Thread, kMaxBlockThreads> threads{};
};

Launch& launch = *new Launch;

int running_thread() { return static_cast<int>(launch.thread_index.x); }

bool is_in_state(int thread, State state) {
  return static_cast<unsigned>(thread) < launch.block_size.x && launch.states[thread] == state;
}

// On a fiber.

void leave_fiber() { standin_switch(&launch.threads[running_thread()].continuation, launch.scheduler); }

/// Threads that end without waiting follow each other on one stack, with no switch.
void run_threads() {
  while (true) {
    launch.kernel->invoke(launch.kernel->function, launch.parameter);
    launch.states[running_thread()] = State::Done;
    if (!is_in_state(running_thread() + launch.step, State::Unstarted)) leave_fiber();
    launch.thread_index.x += launch.step;
  }
}

void wait_in(State state) {
  const int thread = running_thread();
  const int next = thread + launch.step;
  launch.states[thread] = state;
  launch.any_waited = true;
  if (next / kWarpSize != thread / kWarpSize || !is_in_state(next, State::Ready)) {
    leave_fiber();
    return;
  }
  launch.thread_index.x = next;
  standin_switch(&launch.threads[thread].continuation, launch.threads[next].continuation);
}

/// An exception can't pass a kernel's frames, so a failure goes to the scheduler and the fiber is abandoned.
template <class Check>
void checked(const Check& check) {
  try {
    return check();
  } catch (Failure& failure) {
    failure.message = fmt::format("thread {}: {}", running_thread(), failure.message);
    launch.failure = std::move(failure);
  }
  leave_fiber();
}

void synchronize_threads() {
  launch.threads[running_thread()].barrier = __builtin_return_address(0);
  wait_in(State::AtBarrier);
}

uint64_t shuffle(unsigned mask, uint64_t value, int source_lane) {
  checked([&] {
    if (mask != ~0U) violate(CUDA_ERROR_LAUNCH_FAILED, "the stand-in shuffles whole warps only, got mask {:#x}", mask);
  });
  Thread& thread = launch.threads[running_thread()];
  thread.offered = value;
  thread.source_lane = source_lane;
  wait_in(State::AtShuffle);
  return thread.received;
}

void check_kernel_access(Address address, size_t size, size_t alignment, Access access) {
  if (address % alignment != 0) {
    violate(CUDA_ERROR_MISALIGNED_ADDRESS, "an access of {} bytes at {:#x} is misaligned", size, address);
  }
  if (!address_space().holds(address)) {
    if (access == Access::Read && launch.module->holds_constant(address)) return;
    if (SharedArray* array = launch.module->find_shared(address)) {
      note_shared_access(*array, address, size, access, running_thread());
      return;
    }
  }
  note_access(address, size, access);
}

/// For an object that is aligned to its size.
template <size_t kSize, Access kAccess>
[[gnu::flatten]] void before_access(Address address) {
  if (!on_fiber_stack(address)) checked([&] { check_kernel_access(address, kSize, kSize, kAccess); });
}

/// For any other. The hook is not told the type, so one that could be a wide vector is taken for one.
template <Access kAccess>
void before_range(Address address, size_t size) {
  const size_t alignment = size > kWidestAccess && std::has_single_bit(size) ? kWidestAccess : 1;
  if (!on_fiber_stack(address)) checked([&] { check_kernel_access(address, size, alignment, kAccess); });
}

// In the scheduler.

void give_turn(int thread) {
  const State state = launch.states[thread];
  if (state != State::Unstarted && state != State::Ready) return;
  launch.thread_index.x = thread;
  standin_switch(&launch.scheduler,
                 state == State::Ready ? launch.threads[thread].continuation : new_fiber(thread, run_threads));
  if (launch.failure) throw *std::exchange(launch.failure, std::nullopt);
}

/// Completes the shuffle that the warp waits in, if there is one.
bool exchange_values(int first, int count) {
  const std::span states = std::span(launch.states).subspan(first, count);
  if (std::ranges::find(states, State::AtShuffle) == states.end()) return false;
  if (std::ranges::find(states, State::AtBarrier) != states.end()) {
    violate(CUDA_ERROR_LAUNCH_FAILED, "deadlock: part of warp {} waits in a shuffle, and part in __syncthreads()",
            first / kWarpSize);
  }
  for (int lane = 0; lane < count; ++lane) {
    if (states[lane] != State::AtShuffle) continue;
    Thread& thread = launch.threads[first + lane];
    // What a lane that has exited gives is undefined: here, a NaN.
    const int source = first + thread.source_lane;
    thread.received = is_in_state(source, State::AtShuffle) ? launch.threads[source].offered : ~uint64_t{0};
  }
  std::ranges::replace(states, State::AtShuffle, State::Ready);
  return true;
}

/// Releases the threads that wait in a barrier, if there are any. Those that have exited count as arrived.
bool pass_barrier(int count) {
  const void* barrier = nullptr;
  for (int i = 0; i < count; ++i) {
    if (launch.states[i] != State::AtBarrier) continue;
    if (barrier != nullptr && barrier != launch.threads[i].barrier) {
      violate(CUDA_ERROR_LAUNCH_FAILED, "threads wait in different calls of __syncthreads()");
    }
    barrier = launch.threads[i].barrier;
    launch.states[i] = State::Ready;
  }
  note_barrier();
  return barrier != nullptr;
}

/// The nth to take a turn, of `count`.
int in_turn(int n, int count) { return launch.step > 0 ? n : count - 1 - n; }

void run_block(int threads) {
  std::fill_n(launch.states.begin(), threads, State::Unstarted);
  launch.any_waited = false;
  give_turn(in_turn(0, threads));
  if (!launch.any_waited) return;
  const int warps = (threads + kWarpSize - 1) / kWarpSize;
  do {
    for (int warp = 0; warp < warps; ++warp) {
      const int first = in_turn(warp, warps) * kWarpSize;
      const int count = std::min(kWarpSize, threads - first);
      do {
        for (int lane = 0; lane < count; ++lane) give_turn(first + in_turn(lane, count));
      } while (exchange_values(first, count));
    }
  } while (pass_barrier(threads));
}

template <size_t... kSizes>
void add_access_hooks(std::map<std::string, Address, std::less<>>& symbols) {
  (symbols.emplace(fmt::format("__tsan_read{}", kSizes), std::bit_cast<Address>(&before_access<kSizes, Access::Read>)),
   ...);
  (symbols.emplace(fmt::format("__tsan_write{}", kSizes),
                   std::bit_cast<Address>(&before_access<kSizes, Access::Write>)),
   ...);
}

}  // namespace

void run_grid(Module& module, const Kernel& kernel, const void* parameter, unsigned blocks, int threads) {
  tally("kernel");
  launch.module = &module;
  launch.kernel = &kernel;
  launch.parameter = parameter;
  launch.grid_size.x = blocks;
  launch.block_size.x = threads;
  // The order varies, so that a kernel which depends on it gives varying results.
  const uint64_t order = random_bits();
  launch.step = (order & 1) == 0 ? 1 : -1;
  for (unsigned block = 0; block < blocks; ++block) {
    launch.block_index.x = (order & 2) == 0 ? block : blocks - 1 - block;
    try {
      run_block(threads);
    } catch (Failure& failure) {
      failure.message = fmt::format("block {}: {}", launch.block_index.x, failure.message);
      note_block_end();
      throw;
    }
    note_block_end();
  }
}

Address grid_symbol(std::string_view name) {
  static const auto& symbols = *[] {
    auto* all = new std::map<std::string, Address, std::less<>>{
        {"threadIdx", address_of(&launch.thread_index)},
        {"blockIdx", address_of(&launch.block_index)},
        {"blockDim", address_of(&launch.block_size)},
        {"gridDim", address_of(&launch.grid_size)},
        {"__syncthreads", std::bit_cast<Address>(&synchronize_threads)},
        {"standin_shuffle", std::bit_cast<Address>(&shuffle)},
        // The compiler calls these under -fsanitize=thread. Nothing runs the constructor that calls the first.
        {"__tsan_init", std::bit_cast<Address>(+[] {})},
        {"__tsan_read_range", std::bit_cast<Address>(&before_range<Access::Read>)},
        {"__tsan_write_range", std::bit_cast<Address>(&before_range<Access::Write>)},
    };
    add_access_hooks<1, 2, 4, 8, 16>(*all);
    return all;
  }();
  const auto found = symbols.find(name);
  return found == symbols.end() ? 0 : found->second;
}

}  // namespace cornu::standin
