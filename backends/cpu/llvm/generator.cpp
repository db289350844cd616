// Compiles nests to an object file, and links object files into the process with ORC.

#include <cornu/backends/cpu/code_generator.h>
#include <cornu/backends/cpu/llvm/nest.h>
#include <cornu/core/exit.h>
#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/module.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <bit>
#include <fstream>
#include <sstream>

namespace cornu::cpu::llvm {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

std::string take_message(char* message) {
  const Owned<char> owner(message, LLVMDisposeMessage);
  return message == nullptr ? "" : message;
}

void require(LLVMErrorRef error, std::string_view action) {
  if (error == nullptr) return;
  const Owned<char> message(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
  fail<BackendError>("LLVM failed to {}: {}", action, message.get());
}

std::string function_name(size_t index) { return strformat("cornu_nest_{}", index); }

/// Tells one build of this module from another, even within a version.
size_t hash_of_module() {
  std::ostringstream content;
  content << std::ifstream(module_path("llvm"), std::ios::binary).rdbuf();
  return std::hash<std::string_view>()(content.view());
}

void dispose_linker(LLVMOrcLLJITRef linker) {
  if (is_exiting() || was_forked_while_busy()) return;
  const Busy busy;
  LLVMConsumeError(LLVMOrcDisposeLLJIT(linker));
}

void require_llvm() {
  if (is_exiting()) fail<StateError>("jit mode can't compile while the program exits; use graph mode there");
}

class Generator final : public CodeGenerator {
 public:
  Generator(std::string_view target, int vector_bytes)
      : triple_(take_message(LLVMGetDefaultTargetTriple())),
        processor_(target.empty() ? take_message(LLVMGetHostCPUName()) : std::string(target)),
        features_(target.empty() ? take_message(LLVMGetHostCPUFeatures()) : ""),
        vector_bytes_(vector_bytes),
        build_(hash_of_module()) {
    if (LLVMInitializeNativeTarget() != 0 || LLVMInitializeNativeAsmPrinter() != 0) {
      fail<BackendError>("LLVM has no code generator for this processor");
    }
    watch_for_exit();
  }

  std::string identity() const override {
    unsigned major = 0;
    unsigned minor = 0;
    unsigned patch = 0;
    LLVMGetVersion(&major, &minor, &patch);
    return strformat("generator {:x}, LLVM {}.{}.{}, {} {} {}, {}-byte vectors", build_, major, minor, patch, triple_,
                     processor_, features_, vector_bytes_);
  }

  std::string compile(std::span<const kernel::LoopNest* const> nests) const override {
    require_llvm();
    const Owned<LLVMOpaqueContext> context(LLVMContextCreate(), LLVMContextDispose);
    const Owned<LLVMOpaqueModule> module(LLVMModuleCreateWithNameInContext("cornu", context.get()), LLVMDisposeModule);
    const Owned<LLVMOpaqueTargetMachine> machine = target_machine();
    const Owned<LLVMOpaqueTargetData> layout(LLVMCreateTargetDataLayout(machine.get()), LLVMDisposeTargetData);
    LLVMSetTarget(module.get(), triple_.c_str());
    LLVMSetModuleDataLayout(module.get(), layout.get());
    for (size_t i = 0; i < nests.size(); ++i) emit_nest(module.get(), *nests[i], function_name(i), vector_bytes_);

    char* message = nullptr;
    const bool invalid = LLVMVerifyModule(module.get(), LLVMReturnStatusAction, &message) != 0;
    if (const std::string why = take_message(message); invalid)
      fail<BackendError>("a generated kernel is invalid: {}", why);
    const Owned<LLVMOpaquePassBuilderOptions> options(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
    require(LLVMRunPasses(module.get(), "function(simplifycfg,early-cse,dce)", machine.get(), options.get()),
            "optimise");

    LLVMMemoryBufferRef buffer = nullptr;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module.get(), LLVMObjectFile, &message, &buffer) != 0) {
      fail<BackendError>("LLVM failed to compile a kernel: {}", take_message(message));
    }
    const Owned<LLVMOpaqueMemoryBuffer> object(buffer, LLVMDisposeMemoryBuffer);
    return {LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer)};
  }

  std::shared_ptr<const void> load(const std::string& object, std::span<NestFunction> functions) const override {
    require_llvm();
    // A linker of its own gives each program its own names, and frees its code with it.
    LLVMOrcLLJITRef jit = nullptr;
    require(LLVMOrcCreateLLJIT(&jit, nullptr), "start its linker");
    const std::shared_ptr<LLVMOrcOpaqueLLJIT> owner(jit, dispose_linker);
    LLVMOrcJITDylibRef library = LLVMOrcLLJITGetMainJITDylib(jit);
    // By name, since a program that opened Cornu privately has no libm among its global symbols.
    LLVMOrcDefinitionGeneratorRef mathematics = nullptr;
    require(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(&mathematics, "libm.so.6", 0, nullptr, nullptr),
            "open libm");
    LLVMOrcJITDylibAddGenerator(library, mathematics);
    require(LLVMOrcLLJITAddObjectFile(jit, library,
                                      LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "cornu")),
            "read kernels");
    for (size_t i = 0; i < functions.size(); ++i) {
      LLVMOrcExecutorAddress address = 0;
      require(LLVMOrcLLJITLookup(jit, &address, function_name(i).c_str()), "link kernels");
      functions[i] = std::bit_cast<NestFunction>(address);
    }
    return owner;
  }

 private:
  Owned<LLVMOpaqueTargetMachine> target_machine() const {
    LLVMTargetRef target = nullptr;
    char* message = nullptr;
    if (LLVMGetTargetFromTriple(triple_.c_str(), &target, &message) != 0) {
      fail<BackendError>("LLVM has no target for {}: {}", triple_, take_message(message));
    }
    return {LLVMCreateTargetMachine(target, triple_.c_str(), processor_.c_str(), features_.c_str(),
                                    LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall),
            LLVMDisposeTargetMachine};
  }

  std::string triple_;
  std::string processor_;
  std::string features_;
  int vector_bytes_;
  size_t build_;
};

}  // namespace
}  // namespace cornu::cpu::llvm

const cornu::cpu::CodeGenerator* cornu_create_code_generator(const char* target, int vector_bytes) {
  return new cornu::cpu::llvm::Generator(target, vector_bytes);
}
