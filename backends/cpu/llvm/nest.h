#pragma once

#include <cornu/core/kernel/loop_nest.h>

#include <llvm-c/Core.h>

namespace cornu::cpu::llvm {

/// Adds the nest to the module as a NestFunction. Its innermost loop is written in explicit vectors, and each value
/// stands in the outermost loop that it can, so LLVM has little to do but select instructions and registers.
void emit_nest(LLVMModuleRef module, const kernel::LoopNest& nest, const std::string& name, int vector_bytes);

}  // namespace cornu::cpu::llvm
