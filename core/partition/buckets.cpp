#include <cornu/core/partition/buckets.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/scope.h>
#include <cornu/core/trace.h>

#include <algorithm>
#include <map>

namespace cornu::partition {
namespace {

/// A round of sums fills about so many buckets, but none so small that its latency would outweigh its bytes.
constexpr size_t kBuckets = 4;
constexpr size_t kLeastBucketBytes = size_t{1} << 20U;

std::vector<TensorSpec> infer_rank_sum(std::span<const TensorSpec> inputs, const ir::Attributes& /*none*/) {
  return {inputs[0]};
}

constexpr ir::Primitive kRankSum{.name = "sum_across_ranks", .infer = infer_rank_sum};

/// The nodes, by the longest row of sums that each waits for. Checks have the last round, when no sum is under way.
std::vector<std::vector<const ir::Node*>> rounds_of(const ir::Graph& graph) {
  std::vector<std::vector<const ir::Node*>> rounds;
  std::vector<const ir::Node*> checks;
  std::vector<size_t> ready(graph.value_count());
  for (const ir::Node& node : graph.nodes()) {
    if (node.op() == ir::Op::Check) {
      checks.push_back(&node);
      continue;
    }
    size_t round = 0;
    for (const ir::Value value : node.inputs) round = std::max(round, ready[value]);
    for (const ir::Value value : node.outputs) ready[value] = round + (node.primitive == &kRankSum ? 1 : 0);
    rounds.resize(std::max(rounds.size(), round + 1));
    rounds[round].push_back(&node);
  }
  rounds.push_back(std::move(checks));
  return rounds;
}

class BucketFiller {
 public:
  BucketFiller(const ir::Graph& graph, std::span<const Tensor> arguments)
      : graph_(graph), values_(graph.value_count()) {
    for (size_t i = 0; i < arguments.size(); ++i) values_[graph.parameters()[i]] = arguments[i];
  }

  Tensors run() {
    for (const std::vector<const ir::Node*>& round : rounds_of(graph_)) add_round(round);
    return tensors_of(graph_.results());
  }

 private:
  struct Bucket {
    std::vector<const ir::Node*> sums;
    size_t bytes = 0;
    Tensor terms;
    Tensor pending;
  };

  Tensors tensors_of(const ir::Values& values) const {
    Tensors tensors;
    for (const ir::Value value : values) tensors.push_back(values_[value]);
    return tensors;
  }

  void add_round(const std::vector<const ir::Node*>& round) {
    size_t bytes = 0;
    for (const ir::Node* node : round) bytes += node->primitive == &kRankSum ? graph_.spec(node->inputs[0]).bytes() : 0;
    // Nor may one be under way in a loop or a branch that holds a check.
    const bool overlaps = std::ranges::none_of(round, [](const ir::Node* node) { return ir::has_effect(*node); });
    std::map<DType, Bucket> open;
    std::vector<Bucket> started;
    for (const ir::Node* node : round) {
      if (node->primitive != &kRankSum) {
        const NameScope layer = NameScope::replacing(node->scope);
        const Tensors results = ir::apply(*node->primitive, tensors_of(node->inputs), node->attributes);
        for (size_t i = 0; i < results.size(); ++i) values_[node->outputs[i]] = results[i];
        continue;
      }
      const TensorSpec& spec = graph_.spec(node->inputs[0]);
      Bucket& bucket = open[spec.dtype];
      bucket.sums.push_back(node);
      bucket.bytes += spec.bytes();
      if (!overlaps || bucket.bytes < std::max(kLeastBucketBytes, bytes / kBuckets)) continue;
      started.push_back(start(std::move(bucket)));
      open.erase(spec.dtype);
    }
    for (auto& [dtype, bucket] : open) started.push_back(start(std::move(bucket)));
    for (const Bucket& bucket : started) end(bucket);
  }

  Bucket start(Bucket bucket) {
    Tensors flat;
    for (const ir::Node* sum : bucket.sums) {
      const Tensor& term = values_[sum->inputs[0]];
      flat.push_back(prim::reshape(term, {term.numel()}));
    }
    bucket.terms = prim::concat(flat, 0);
    const Tensors results = ir::apply(ir::primitive(ir::Op::SumStart), Tensors{bucket.terms, token_});
    bucket.pending = results[0];
    token_ = results[1];
    return bucket;
  }

  void end(const Bucket& bucket) {
    const Tensors results = ir::apply(ir::primitive(ir::Op::SumEnd), Tensors{bucket.terms, token_, bucket.pending});
    token_ = results[1];
    int64_t first = 0;
    for (const ir::Node* sum : bucket.sums) {
      const Shape& shape = graph_.spec(sum->outputs[0]).shape;
      values_[sum->outputs[0]] = prim::reshape(prim::slice(results[0], 0, first, shape.numel()), shape);
      first += shape.numel();
    }
  }

  const ir::Graph& graph_;
  Tensors values_;
  Tensor token_ = Tensor::scalar(0, DType::Int32);
};

}  // namespace

Tensor sum_across_ranks(const Tensor& x) {
  if (x.numel() == 0) return x;
  const DType narrow = is_floating(x.dtype()) ? DType::Float32 : DType::Int32;
  const Tensor term = size_of(x.dtype()) < size_of(narrow) ? prim::cast(x, narrow) : x;
  return prim::cast(ir::apply(kRankSum, {&term, 1})[0], x.dtype());
}

ir::Graph fill_buckets(const ir::Graph& graph) {
  return trace_function(graph.specs(graph.parameters()),
                        [&](std::span<const Tensor> arguments) { return BucketFiller(graph, arguments).run(); });
}

}  // namespace cornu::partition
