#pragma once
// What the module libcornu-llvm.so offers the CPU backend.

#include <cornu/core/kernel/loop_nest.h>

#include <memory>
#include <span>
#include <string>

namespace cornu::cpu {

/// A compiled loop nest.
using NestFunction = void (*)(std::byte* const* operands, int64_t first_row, int64_t rows);

/// Its methods may be called from several threads.
class CodeGenerator {
 public:
  virtual ~CodeGenerator() = default;
  /// All that the code depends on besides the nests: the generator, its compiler and the processor.
  virtual std::string identity() const = 0;
  /// An object file with a function for each nest.
  virtual std::string compile(std::span<const kernel::LoopNest* const> nests) const = 0;
  /// Links such an object into the process and finds its functions. They stay until the result is dropped.
  virtual std::shared_ptr<const void> load(const std::string& object, std::span<NestFunction> functions) const = 0;
};

}  // namespace cornu::cpu

/// `target` names a processor as LLVM does, or is empty for this one. It is called once.
extern "C" __attribute__((visibility("default"))) const cornu::cpu::CodeGenerator* cornu_create_code_generator(
    const char* target, int vector_bytes);
