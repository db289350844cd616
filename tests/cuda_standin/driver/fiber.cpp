#include "tests/cuda_standin/driver/fiber.h"

#include "tests/cuda_standin/driver/call.h"
#include "tests/cuda_standin/driver/device.h"

#include <sys/mman.h>

// swapcontext would make a system call at each switch.
asm(R"(
  .pushsection .text
  .globl standin_switch
  .hidden standin_switch
  .type standin_switch, @function
standin_switch:
  .irp name, rbp, rbx, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbx, rbp
  pop %\name
  .endr
  ret
  .size standin_switch, . - standin_switch
  .popsection
)");

namespace cornu::standin {
namespace {

constexpr size_t kStackSize = 512 << 10;
constexpr int kSavedRegisters = 6;

Address stacks = 0;
std::array<bool, kMaxBlockThreads> stack_opened{};

}  // namespace

Continuation new_fiber(int stack, void (*entry)()) {
  if (stacks == 0) {
    void* memory = mmap(nullptr, kMaxBlockThreads * kStackSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) violate(CUDA_ERROR_OUT_OF_MEMORY, "can't reserve the threads' stacks");
    stacks = address_of(memory);
  }
  const Address bottom = stacks + (stack * kStackSize);
  if (!stack_opened[stack]) {
    // The lowest page stays closed, as a guard.
    mprotect(pointer_to(bottom + AddressSpace::kPage), kStackSize - AddressSpace::kPage, PROT_READ | PROT_WRITE);
    stack_opened[stack] = true;
  }
  // Staggered, or the tops of all stacks would compete for the same few sets of the cache.
  auto* top = pointer_to<Address>(bottom + kStackSize - (stack % 128 * 448));
  top[-1] = 0;
  top[-2] = std::bit_cast<Address>(entry);
  return top - 2 - kSavedRegisters;
}

bool on_fiber_stack(Address address) { return address - stacks < kMaxBlockThreads * kStackSize; }

}  // namespace cornu::standin
