#include <cornu/core/distribution/replica.h>
#include <cornu/core/format.h>
#include <cornu/core/partition/partition.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/storage.h>

namespace cornu::distribution {
namespace {

/// Of all that decides a graph's results, and so not of its layers' names.
uint32_t graph_checksum(const ir::Graph& graph, uint32_t sum) {
  for (const ir::Node& node : graph.nodes()) {
    sum =
        checksum(sum, strformat("{} {} {}", node.primitive->name, join(node.inputs), join(graph.specs(node.outputs))));
    if (const auto* constant = std::get_if<ir::attr::Constant>(&node.attributes)) {
      sum = checksum(sum, {constant->value.buffer().as<char>(), constant->value.buffer().size()});
    } else if (node.op() != ir::Op::Check) {
      sum = checksum(sum, ir::to_string(node.attributes));
    }
    for (const ir::Graph* region : ir::regions(node)) sum = graph_checksum(*region, sum);
  }
  return checksum(sum, strformat("{} {}", join(graph.specs(graph.parameters())), join(graph.results())));
}

}  // namespace

int64_t batch_rows(std::span<const TensorSpec> inputs) {
  const auto first = std::ranges::find_if(inputs, [](const TensorSpec& spec) { return spec.shape.rank() > 0; });
  return first == inputs.end() ? 0 : first->shape[0];
}

Replica::Replica(Group& group, Computation& computation, const Backend& backend)
    : group_(group.shared_from_this()), kind_(backend.device() != nullptr ? "a GPU" : "the CPU") {
  ir::Graph& graph = computation.graph;
  const std::vector<TensorSpec> parameters = graph.specs(graph.parameters());
  const std::span<const TensorSpec> inputs = std::span(parameters).first(computation.inputs);
  rows_ = group.share().ranks > 1 ? batch_rows(inputs) : 0;
  inputs_ = strformat("({})", join(inputs));
  int64_t values = 0;
  for (const TensorSpec& spec : std::span(parameters).subspan(inputs.size())) values += spec.shape.numel();
  model_ = strformat("{} variables of {} values in a step with the checksum {:08x}", computation.variables(), values,
                     graph_checksum(graph, 0));
  if (rows_ == 0) return;
  std::vector<bool> split(parameters.size());
  for (size_t i = 0; i < inputs.size(); ++i) split[i] = splits(inputs[i]);
  graph = partition::divide(graph, split, rows_, group.share());
}

TensorSpec Replica::share_of(const TensorSpec& input) const {
  return splits(input) ? TensorSpec{input.shape.with(0, group_->share().count(rows_)), input.dtype} : input;
}

Tensor Replica::share_of(const Tensor& input) const {
  const Share& share = group_->share();
  return splits(input.spec()) ? prim::slice(input, 0, share.first(rows_), share.count(rows_)) : input;
}

void Replica::require_one_batch_size(std::span<const TensorSpec> inputs) const {
  for (const TensorSpec& input : inputs) {
    if (rows_ == 0 || input.shape.rank() == 0 || splits(input)) continue;
    fail("to run on several ranks, a program's inputs need one number of rows, got {}", inputs_);
  }
}

void Replica::run(const Executable& part, RunArguments arguments, std::span<const size_t> output_bytes) const {
  const Batches whole = arguments.batches;
  if (rows_ == 0 || whole.shares_only) {
    part.run(arguments);
    return;
  }
  // The shares of two batches are not neighbours, so each step is a run of its own.
  std::vector<Buffer> outputs(arguments.outputs.begin(), arguments.outputs.end());
  arguments.outputs = outputs;
  arguments.batches.steps = 1;
  for (int64_t step = 0; step < whole.steps; ++step) {
    arguments.batches.first_row = whole.first_row + (step * rows_) + group_->share().first(rows_);
    part.run(arguments);
    for (size_t i = 0; whole.append_outputs && i < outputs.size(); ++i) {
      outputs[i] = outputs[i].slice(output_bytes[i], outputs[i].size() - output_bytes[i]);
    }
  }
}

void Replica::meet(const Used& variables, int64_t steps) const {
  if (current_group() != group_.get()) {
    fail<StateError>("this program was compiled for the ranks of a DataParallel, and runs only under that");
  }
  const auto is_changed = [&](const auto& use) { return use.first.storage().mark() != group_->id(); };
  int64_t any_changed = std::ranges::any_of(variables, is_changed) ? 1 : 0;
  group_->agree("a compiled step",
                {{"batches of data", inputs_},
                 {"models", model_},
                 {"backends", kind_},
                 {"numbers of steps to take", std::to_string(steps)}},
                {&any_changed, 1});
  if (any_changed == 0) return;
  Ints changed;
  for (const auto& use : variables) changed.push_back(is_changed(use) ? 1 : 0);
  group_->take_maximum(changed);
  for (size_t i = 0; i < variables.size(); ++i) {
    if (changed[i] == 0) continue;
    const Variable& variable = variables[i].first;
    const Buffer& bytes = group_->share().rank == 0 ? variable.buffer() : variable.mutable_buffer();
    group_->broadcast({bytes.data(), bytes.size()});
  }
}

void Replica::settle(const Used& variables) const {
  for (const auto& [variable, written] : variables) variable.storage().set_mark(group_->id());
}

}  // namespace cornu::distribution
