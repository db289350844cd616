#include <cornu/core/backend.h>
#include <cornu/core/distribution/replica.h>
#include <cornu/core/environment.h>
#include <cornu/core/format.h>
#include <cornu/core/passes/passes.h>
#include <cornu/core/program.h>
#include <cornu/core/scope.h>
#include <cornu/core/storage.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/thread_state.h>
#include <cornu/core/trace.h>

#include <algorithm>
#include <atomic>

namespace cornu {

struct Program::State {
  Mode mode;
  const Backend* backend;
  int threads;
  ProgramOptions options;
  SpecTree inputs;
  SpecTree outputs;
  std::vector<TensorSpec> input_leaves;
  std::vector<TensorSpec> output_leaves = {};
  std::vector<size_t> output_bytes = {};
  /// Each variable with whether it is written, and its memory where the backend computes.
  std::vector<std::pair<Variable, bool>> variables = {};
  std::vector<Buffer> memory = {};
  std::vector<Trace::Guard> guards = {};
  std::unique_ptr<distribution::Replica> replica = nullptr;
  std::unique_ptr<Executable> executable = nullptr;
  bool tf32 = tf32_allowed();

  /// Checks the data, and brings the variables up to date where the backend computes.
  void prepare(std::span<const Tensor> data, const Batches& batches) const;
};

namespace {

std::atomic<int64_t> compiled_count = 0;

const Backend* backend_for(const ProgramOptions& options) {
  return options.on_host && current_backend().device() != nullptr ? &find_backend("cpu") : &current_backend();
}

distribution::Group* group_for(const ProgramOptions& options) {
  return options.on_host ? nullptr : distribution::current_group();
}

int threads_for(const ProgramOptions& options) {
  return options.threads ? parse_thread_count(std::to_string(*options.threads)) : thread_count();
}

/// Throws unless `data` holds every row that the steps will take for an input like `batch`.
void check_rows(const TensorSpec& batch, const Tensor& data, const Batches& batches) {
  const Ints& want = batch.shape.dims();
  const Ints& have = data.shape().dims();
  if (data.dtype() != batch.dtype || have.size() != want.size() ||
      (!want.empty() && !std::equal(want.begin() + 1, want.end(), have.begin() + 1))) {
    fail("the program takes batches of {}, got data of {}", batch, data.spec());
  }
  require_values(data);
  if (want.empty()) return;
  const int64_t count = batches.steps * want[0];
  const int64_t available = batches.order.empty() ? have[0] : std::ssize(batches.order);
  if (batches.first_row < 0 || count > available - batches.first_row) {
    fail("{} batches of {} from row {} don't fit in {} rows", batches.steps, want[0], batches.first_row, available);
  }
  if (batches.order.empty()) return;
  for (const int64_t row : batches.order.subspan(batches.first_row, count)) {
    if (row < 0 || row >= have[0]) fail("row {} is outside data of {} rows", row, have[0]);
  }
}

}  // namespace

void Program::State::prepare(std::span<const Tensor> data, const Batches& batches) const {
  if ((thread_state().writes != nullptr || thread_state().trace != nullptr) && !variables.empty()) {
    fail<StateError>(
        "a compiled program uses variables directly, so it can't run inside another step or a Transaction");
  }
  for (size_t i = 0; i < data.size(); ++i) {
    if (replica && batches.shares_only) {
      check_rows(replica->share_of(input_leaves[i]), data[i], batches);
    } else {
      check_rows(input_leaves[i], data[i], batches);
    }
  }
  if (replica) replica->meet(variables, batches.steps);
  const Device* place = backend->device();
  for (const auto& [variable, written] : variables) {
    if (written) {
      variable.storage().write(place);
    } else {
      variable.storage().read(place);
    }
  }
  if (replica) replica->settle(variables);
}

Program::Program(Mode mode, const SpecTree& inputs, TreeFunction function, const ProgramOptions& options)
    : state_(new State{mode, backend_for(options), threads_for(options), options, inputs, {}, inputs.flatten()}) {
  const Backend& backend = *state_->backend;
  if (mode == Mode::Eager) fail("eager mode has no programs; use graph or jit");
  if (const std::string reason = mode == Mode::Jit ? backend.why_no_jit() : ""; !reason.empty()) {
    fail<BackendError>("the {} backend can't run in jit mode: {}. Use graph mode.", backend.name(), reason);
  }

  const OutsideTrace outside;
  distribution::Group* const group = group_for(options);
  if (group != nullptr) {
    thread_state().batch_rows = distribution::batch_rows(state_->input_leaves);
    thread_state().ranks = group->share().ranks;
  }
  Trace trace(Trace::Kind::Root);
  const TensorTree outputs = function(inputs.map([&](const TensorSpec& spec) { return trace.add_parameter(spec); }));
  state_->outputs = specs_of(outputs);
  state_->output_leaves = state_->outputs.flatten();
  for (const TensorSpec& spec : state_->output_leaves) state_->output_bytes.push_back(spec.bytes());

  Computation computation{.graph = {}, .inputs = state_->input_leaves.size(), .updated = {}};
  ir::Values results = trace.values_of(outputs.flatten());
  for (const Trace::VariableUse& use : trace.variables()) {
    if (use.written.defined()) {
      computation.updated.push_back(state_->variables.size());
      results.push_back(trace.value_of(use.written));
    }
    state_->variables.emplace_back(use.variable, use.written.defined());
    state_->memory.push_back(use.variable.storage().read(backend.device()));
  }
  state_->guards = trace.guards();
  computation.graph = trace.finish();
  computation.graph.set_results(std::move(results));

  if (group != nullptr) state_->replica = std::make_unique<distribution::Replica>(*group, computation, backend);
  computation.graph = passes::optimize(computation.graph, backend);
  ir::verify(computation.graph);
  state_->executable = backend.compile(std::move(computation), mode, state_->threads);
  ++compiled_count;
}

Program::~Program() = default;

Mode Program::mode() const { return state_->mode; }
const SpecTree& Program::inputs() const { return state_->inputs; }
const SpecTree& Program::outputs() const { return state_->outputs; }
const ProgramOptions& Program::options() const { return state_->options; }
const std::vector<std::pair<Variable, bool>>& Program::variables() const { return state_->variables; }
ProgramStats Program::stats() const { return state_->executable->stats(); }
std::string Program::explain() const { return state_->executable->explain(); }

bool Program::is_current() const {
  return state_->backend == backend_for(options()) && (options().threads || state_->threads == thread_count()) &&
         state_->tf32 == tf32_allowed() &&
         (state_->replica ? state_->replica->group() : nullptr) == group_for(options()) &&
         std::ranges::all_of(state_->guards,
                             [](const Trace::Guard& guard) { return guard.flag.peek() == guard.value; });
}

TensorTree Program::operator()(const TensorTree& arguments) const {
  if (const SpecTree given = specs_of(arguments); given != inputs()) {
    fail("the program takes {}, got {}", inputs(), given);
  }
  Tensors leaves = arguments.flatten();
  state_->prepare(leaves, {});
  if (state_->replica) {
    for (Tensor& leaf : leaves) leaf = state_->replica->share_of(leaf);
  }
  const Tensors results =
      run_once(*state_->executable, state_->backend->device(), leaves, state_->memory, state_->output_leaves);
  return outputs().map([next = results.begin()](const TensorSpec&) mutable { return *next++; });
}

void Program::run(std::span<const Tensor> data, const Batches& batches, std::span<const Buffer> outputs,
                  RunQueue* queue) const {
  if (data.size() != state_->input_leaves.size() || outputs.size() != state_->output_bytes.size()) {
    fail("the program has {} inputs and {} outputs, got {} and {}", state_->input_leaves.size(),
         state_->output_bytes.size(), data.size(), outputs.size());
  }
  if (batches.steps < 1) fail("expected at least one step, got {}", batches.steps);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const size_t needed = state_->output_bytes[i] * static_cast<size_t>(batches.append_outputs ? batches.steps : 1);
    if (outputs[i].size() < needed) fail("output {} takes {} bytes, got room for {}", i, needed, outputs[i].size());
  }
  const distribution::Replica* const replica = state_->replica.get();
  if (replica != nullptr) replica->require_one_batch_size(state_->input_leaves);
  state_->prepare(data, batches);
  const RunArguments arguments{data, state_->memory, outputs, batches, false, queue};
  replica != nullptr ? replica->run(*state_->executable, arguments, state_->output_bytes)
                     : state_->executable->run(arguments);
}

void Program::run_with(std::span<const Tensor> data, std::span<const Buffer> variables,
                       std::span<const Buffer> outputs) const {
  state_->executable->run({.inputs = data, .variables = variables, .outputs = outputs});
}

int64_t programs_compiled() { return compiled_count; }

}  // namespace cornu
