// Applying a primitive: recorded in the current trace, or run at once as a cached graph of one node.

#include <cornu/core/backend.h>
#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/passes/passes.h>
#include <cornu/core/scope.h>
#include <cornu/core/tape.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/thread_state.h>
#include <cornu/core/trace.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

namespace cornu::ir {
namespace {

struct EagerOp {
  const Backend* backend;
  int threads;
  const Primitive* primitive;
  Attributes attributes;
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  std::unique_ptr<Executable> executable;
  bool tf32 = tf32_allowed();
};

const Backend& eager_backend() {
  const Backend& backend = current_backend();
  return backend.device() != nullptr && thread_state().on_host ? find_backend("reference") : backend;
}

class EagerCache {
 public:
  std::shared_ptr<const EagerOp> get(const Primitive& primitive, std::span<const Tensor> inputs,
                                     const Attributes& attributes) {
    const Backend& backend = eager_backend();
    const int threads = thread_count();
    size_t hash = hash_of(attributes) ^ std::hash<const void*>()(&primitive);
    for (const Tensor& input : inputs) {
      for (const int64_t dim : input.shape()) hash = (hash * 1000003) + static_cast<size_t>(dim);
      hash = (hash * 31) + static_cast<size_t>(input.dtype());
    }
    {
      const Lock lock(mutex_);
      for (auto [at, end] = ops_.equal_range(hash); at != end; ++at) {
        const EagerOp& op = *at->second;
        if (op.backend == &backend && op.threads == threads && op.tf32 == tf32_allowed() &&
            op.primitive == &primitive && op.attributes == attributes &&
            std::ranges::equal(op.inputs, inputs, {}, {}, &Tensor::spec)) {
          return at->second;
        }
      }
    }

    // Not under the lock: folding constants applies primitives too. Every layer shares the op, so it has no name.
    const NameScope unnamed = NameScope::replacing({});
    auto op = std::make_shared<EagerOp>(EagerOp{&backend, threads, &primitive, attributes, flat_specs(inputs), {}, {}});
    const auto alone = [&](std::span<const Tensor> x) { return ir::apply(primitive, x, attributes); };
    const auto* call = std::get_if<attr::Call>(&attributes);
    Computation computation{.graph = call != nullptr ? *call->body : trace_function(op->inputs, alone),
                            .inputs = inputs.size(),
                            .updated = {}};
    op->outputs = computation.graph.specs(computation.graph.results());
    if (primitive.decompose != nullptr || primitive.fusion == Fusion::Control ||
        passes::has_halves(computation.graph)) {
      computation.graph = passes::optimize(computation.graph, backend);
    }
    op->executable = backend.compile(std::move(computation), Mode::Eager, threads);

    const Lock lock(mutex_);
    if (ops_.size() >= kCapacity || arena_bytes_ >= kArenaCapacity) {
      ops_.clear();
      arena_bytes_ = 0;
    }
    arena_bytes_ += op->executable->stats().arena_bytes;
    ops_.emplace(hash, op);
    return op;
  }

 private:
  static constexpr size_t kCapacity = 4096;
  /// Each op keeps its working memory between runs.
  static constexpr int64_t kArenaCapacity = int64_t{256} << 20U;
  std::mutex mutex_;
  int64_t arena_bytes_ = 0;
  std::unordered_multimap<size_t, std::shared_ptr<const EagerOp>> ops_;
};

Tensors run_eagerly(const Primitive& primitive, std::span<const Tensor> inputs, const Attributes& attributes) {
  for (const Tensor& input : inputs) {
    if (input.is_traced()) {
      fail<StateError>("{}: {} is used outside the trace that made it, where it has no value", primitive.name, input);
    }
    if (input.is_symbolic()) fail<StateError>("{}: can't compute with {}; put this in a layer", primitive.name, input);
  }
  if (primitive.op == Op::Constant) return {detached(std::get<attr::Constant>(attributes).value)};
  if (primitive.op == Op::Reshape || primitive.op == Op::StopGradient || primitive.op == Op::Tie) {
    TensorSpec spec = std::move(infer_results(primitive, flat_specs(inputs), attributes)[0]);
    return {with_spec(inputs[0], std::move(spec))};
  }

  static auto* const cache = new EagerCache;  // Never destroyed: destructors of statics may still compute.
  const std::shared_ptr<const EagerOp> op = cache->get(primitive, inputs, attributes);
  return run_once(*op->executable, op->backend->device(), inputs, {}, op->outputs);
}

}  // namespace

Tensors apply(const Primitive& primitive, std::span<const Tensor> inputs, const Attributes& attributes) {
  Trace* trace = thread_state().trace;
  Tensors results = trace == nullptr ? run_eagerly(primitive, inputs, attributes)
                                     : trace->record(primitive, inputs, attributes,
                                                     infer_results(primitive, flat_specs(inputs), attributes));
  Tape::on_apply(primitive, inputs, results, attributes);
  return results;
}

Tensor apply(Op op, std::initializer_list<Tensor> inputs, const Attributes& attributes) {
  return ir::apply(primitive(op), std::span(inputs.begin(), inputs.size()), attributes).at(0);
}

}  // namespace cornu::ir
