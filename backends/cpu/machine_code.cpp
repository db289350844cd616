#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/machine_code.h>
#include <cornu/core/code_cache.h>
#include <cornu/core/format.h>
#include <cornu/core/module.h>

#include <unistd.h>

namespace cornu::cpu {
namespace {

const CodeGenerator& code_generator() {
  static const CodeGenerator* const generator = reinterpret_cast<decltype(&cornu_create_code_generator)>(module_symbol(
      "llvm", "cornu_create_code_generator"))(std::string(machine().target).c_str(), machine().vector_bytes);
  return *generator;
}

class CompiledNest final : public Routine {
 public:
  CompiledNest(const kernel::LoopNest& nest, const std::vector<NestFunction>& functions, size_t index)
      : nest_(nest), functions_(functions), index_(index) {}

  std::string describe() const override { return kernel::summary_of(nest_); }
  void run(const Tile& tile) const override { functions_[index_](tile.operands, tile.first_row, tile.rows); }

 private:
  const kernel::LoopNest& nest_;
  const std::vector<NestFunction>& functions_;
  size_t index_;
};

}  // namespace

std::string MachineCode::why_unavailable() {
  const std::string path = module_path("llvm");
  return access(path.c_str(), R_OK) == 0 ? std::string() : strformat("its code generator, {}, is not installed", path);
}

std::unique_ptr<plan::Routine> MachineCode::add(const kernel::LoopNest& nest) {
  const auto [entry, is_new] = known_.try_emplace(kernel::to_string(nest), nests_.size());
  if (is_new) {
    nests_.push_back(&nest);
    text_ += entry->first;
  }
  return std::make_unique<CompiledNest>(nest, functions_, entry->second);
}

void MachineCode::load() {
  if (nests_.empty()) return;
  const CodeGenerator& generator = code_generator();
  const std::string object =
      cached_code(strformat("{}\n{}", generator.identity(), text_), [&] { return generator.compile(nests_); });
  functions_.resize(nests_.size());
  loaded_ = generator.load(object, functions_);
  known_ = {};
  text_ = {};
}

}  // namespace cornu::cpu
