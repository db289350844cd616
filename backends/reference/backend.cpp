// The oracle for the other backends: an interpreter that fuses nothing, plans nothing and uses one thread.

#include <cornu/backends/reference/interpreter.h>
#include <cornu/core/host_executable.h>

namespace cornu::reference {
namespace {

/// With no fusion, each node is a loop and a stage of its own.
void count_nodes(const ir::Graph& graph, ProgramStats& stats) {
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::Graph* region : ir::regions(node)) count_nodes(*region, stats);
    if (node.op() == ir::Op::Constant || node.primitive->fusion == ir::Fusion::Control) continue;
    ++stats.stages;
    if (node.primitive->fusion == ir::Fusion::Routine) {
      ++stats.library_calls;
    } else {
      ++stats.loops;
      ++stats.kernels;
    }
  }
}

class Interpreted final : public HostExecutable {
 public:
  explicit Interpreted(Computation computation)
      : HostExecutable(computation, 0, 0), computation_(std::move(computation)) {}

  ProgramStats stats() const override {
    ProgramStats stats;
    count_nodes(computation_.graph, stats);
    return stats;
  }
  std::string explain() const override { return to_string(computation_.graph); }

 private:
  void step(std::span<std::byte*> pointers, std::byte* /*arena*/) const override {
    const ir::Graph& graph = computation_.graph;
    Arrays arguments;
    for (const TensorSpec& spec : graph.specs(graph.parameters())) {
      arguments.push_back({spec, Buffer(pointers[arguments.size()], spec.bytes())});
    }
    const Arrays results = interpret(graph, arguments);

    const size_t outputs = computation_.outputs();
    for (size_t k = 0; k < outputs; ++k) copy_to(results[k], pointers[arguments.size() + k]);
    // A new value may be another variable's memory, as in a swap, so all are copied before any is stored.
    Arrays updates;
    for (const Array& result : std::span(results).subspan(outputs)) {
      copy_to(result, updates.emplace_back(zeros(result.spec)).buffer.data());
    }
    for (size_t k = 0; k < updates.size(); ++k) {
      copy_to(updates[k], pointers[computation_.inputs + computation_.updated[k]]);
    }
  }

  Computation computation_;
};

class ReferenceBackend final : public Backend {
 public:
  std::string name() const override { return "reference"; }
  std::string describe() const override { return "plain loops and Eigen on one thread, accumulating in double"; }
  std::string why_no_jit() const override { return {}; }

  // Direct convolutions are a check on their decomposition, which the other backends fall back on.
  bool claims(const ir::Graph& /*graph*/, const ir::Node& node) const override {
    return node.op() == ir::Op::Conv || node.op() == ir::Op::ConvInputGrad || node.op() == ir::Op::ConvKernelGrad;
  }

  std::unique_ptr<Executable> compile(Computation computation, Mode /*mode*/, int /*threads*/) const override {
    return std::make_unique<Interpreted>(std::move(computation));
  }
};

}  // namespace
}  // namespace cornu::reference

const cornu::Backend* cornu_create_backend(int /*device*/) {
  static const auto* const backend = new cornu::reference::ReferenceBackend();
  return backend;
}
