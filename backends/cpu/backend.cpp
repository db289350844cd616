#include <cornu/backends/cpu/executable.h>
#include <cornu/backends/cpu/interpreter.h>
#include <cornu/backends/cpu/lookahead.h>
#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/machine_code.h>
#include <cornu/backends/cpu/routines/onednn.h>
#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/backends/cpu/thread_pool.h>
#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/passes/passes.h>
#include <cornu/core/settings.h>

#include <algorithm>
#include <cstring>

namespace cornu::cpu {
namespace {

void lower_routine(plan::RoutineBuilder& builder) {
  switch (builder.node().op()) {
    case ir::Op::MatMul: lower_matmul(builder); break;
    case ir::Op::Conv:
    case ir::Op::ConvInputGrad:
    case ir::Op::ConvKernelGrad: lower_convolution(builder); break;
    case ir::Op::Patches:
    case ir::Op::Fold:
    case ir::Op::MaxPool:
    case ir::Op::Unpool:
    case ir::Op::PoolSelect: lower_window(builder); break;
    case ir::Op::ArgMax:
    case ir::Op::ArgMin:
    case ir::Op::ArgSort: lower_ordering(builder); break;
    case ir::Op::Gather:
    case ir::Op::ScatterAdd: lower_indexing(builder); break;
    case ir::Op::Check: lower_check(builder); break;
    case ir::Op::SumStart:
    case ir::Op::SumEnd: lower_collective(builder); break;
    default: fail<BackendError>("the cpu backend has no routine for {}", builder.node().primitive->name);
  }
}

class CpuBackend final : public Backend {
 public:
  std::string name() const override { return "cpu"; }

  std::string describe() const override {
    return strformat("{}, {} KiB of cache a core, oneDNN {}, {}", machine().instruction_set,
                     machine().cache_bytes >> 10U, onednn::version(),
                     no_jit_.empty() ? "LLVM for jit mode" : "no jit mode");
  }

  std::string why_no_jit() const override { return no_jit_; }

  bool can_profile() const override { return true; }

  /// One thread alone would draw all of a variable into its own cache, and the next op would draw it back.
  void copy_on_host(const Buffer& from, const Buffer& to) const override {
    const Busy busy;
    const size_t shares = std::clamp<size_t>(to.size() / kBytesPerThread, 1, thread_count());
    run_parts(static_cast<int>(shares), [&](int share) {
      const size_t first = to.size() * share / shares;
      std::memcpy(to.data() + first, from.data() + first, (to.size() * (share + 1) / shares) - first);
    });
  }

  bool claims(const ir::Graph& graph, const ir::Node& node) const override { return claims_convolution(graph, node); }

  std::unique_ptr<Executable> compile(Computation computation, Mode mode, int threads) const override {
    const Busy busy;
    const auto code = mode == Mode::Jit ? std::make_shared<MachineCode>() : nullptr;
    // Machine code hides a few more operations behind its loads. The interpreter pays for each.
    if (code) computation.graph = passes::recompute_centred(computation.graph, machine().cache_bytes / 2);
    const auto lower_nest = [&](const kernel::LoopNest& nest) { return code ? code->add(nest) : interpret(nest); };
    plan::Plan plan = plan::make_plan(computation, {threads, machine().cache_bytes, &lower_routine, lower_nest});
    plan_lookahead(plan, machine().cache_bytes);
    if (code) code->load();
    return make_executable(computation, std::move(plan), threads, code);
  }

 private:
  std::string no_jit_ = MachineCode::why_unavailable();
};

}  // namespace
}  // namespace cornu::cpu

const cornu::Backend* cornu_create_backend(int /*device*/) {
  cornu::cpu::machine();  // A bad setting is reported now.
  return new cornu::cpu::CpuBackend;
}
