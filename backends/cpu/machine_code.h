#pragma once

#include <cornu/backends/cpu/code_generator.h>
#include <cornu/backends/cpu/routine.h>

#include <unordered_map>

namespace cornu::cpu {

/// The compiled kernels of one program. Equal nests share a function.
class MachineCode {
 public:
  /// Why there is no code generator, or nothing if there is one. It is not loaded to find out.
  static std::string why_unavailable();

  /// A routine for the nest, which can run once `load` has been called, and while this object lives.
  std::unique_ptr<plan::Routine> add(const kernel::LoopNest& nest);
  /// Takes all the nests' code from the cache on disk, or else compiles it and leaves it there.
  void load();

 private:
  std::unordered_map<std::string, size_t> known_;
  std::string text_;
  std::vector<const kernel::LoopNest*> nests_;
  std::vector<NestFunction> functions_;
  std::shared_ptr<const void> loaded_;
};

}  // namespace cornu::cpu
