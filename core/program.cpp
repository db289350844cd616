#include <cornu/core/backend.h>
#include <cornu/core/format.h>
#include <cornu/core/passes/passes.h>
#include <cornu/core/program.h>
#include <cornu/core/scope.h>
#include <cornu/core/thread_state.h>
#include <cornu/core/trace.h>

#include <algorithm>
#include <atomic>

namespace cornu {

struct Program::State {
  Mode mode;
  const Backend* backend;
  int threads;
  SpecTree inputs;
  SpecTree outputs;
  std::vector<TensorSpec> input_leaves;
  std::vector<size_t> output_bytes;
  std::vector<Buffer> variables;
  std::vector<Trace::Guard> guards;
  std::unique_ptr<Executable> executable;
};

namespace {

std::atomic<int64_t> compiled_count = 0;

/// Throws unless `data` holds every row that the steps will take for an input like `batch`.
void check_rows(const TensorSpec& batch, const Tensor& data, const Batches& batches) {
  const Ints& want = batch.shape.dims();
  const Ints& have = data.shape().dims();
  if (data.dtype() != batch.dtype || have.size() != want.size() ||
      (!want.empty() && !std::equal(want.begin() + 1, want.end(), have.begin() + 1))) {
    fail("the program takes batches of {}, got data of {}", batch, data.spec());
  }
  static_cast<void>(data.buffer());  // Throws unless it is concrete.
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

Program::Program(Mode mode, const SpecTree& inputs, TreeFunction function)
    : state_(new State{mode, &current_backend(), thread_count(), inputs, {}, inputs.flatten(), {}, {}, {}, {}}) {
  const Backend& backend = *state_->backend;
  if (mode == Mode::Eager) fail("eager mode has no programs; use graph or jit");
  if (const std::string reason = mode == Mode::Jit ? backend.why_no_jit() : ""; !reason.empty()) {
    fail<BackendError>("the {} backend can't run in jit mode: {}. Use graph mode.", backend.name(), reason);
  }

  const OutsideTrace outside;
  Trace trace(Trace::Kind::Root);
  const TensorTree outputs = function(inputs.map([&](const TensorSpec& spec) { return trace.add_parameter(spec); }));
  state_->outputs = specs_of(outputs);
  state_->outputs.for_each([&](const TensorSpec& spec) { state_->output_bytes.push_back(spec.bytes()); });

  Computation computation{.graph = {}, .inputs = state_->input_leaves.size(), .updated = {}};
  ir::Values results = trace.values_of(outputs.flatten());
  for (const Trace::VariableUse& use : trace.variables()) {
    if (use.written.defined()) {
      computation.updated.push_back(state_->variables.size());
      results.push_back(trace.value_of(use.written));
    }
    state_->variables.push_back(use.variable.storage());
  }
  state_->guards = trace.guards();
  ir::Graph graph = trace.finish();
  graph.set_results(std::move(results));

  computation.graph = passes::optimize(graph, backend);
  ir::verify(computation.graph);
  state_->executable = backend.compile(std::move(computation), mode, state_->threads);
  ++compiled_count;
}

Program::~Program() = default;

Mode Program::mode() const { return state_->mode; }
const SpecTree& Program::inputs() const { return state_->inputs; }
const SpecTree& Program::outputs() const { return state_->outputs; }
ProgramStats Program::stats() const { return state_->executable->stats(); }
std::string Program::explain() const { return state_->executable->explain(); }

bool Program::is_current() const {
  return state_->backend == &current_backend() && state_->threads == thread_count() &&
         std::ranges::all_of(state_->guards,
                             [](const Trace::Guard& guard) { return guard.flag.peek() == guard.value; });
}

TensorTree Program::operator()(const TensorTree& arguments) const {
  if (const SpecTree given = specs_of(arguments); given != inputs()) {
    fail("the program takes {}, got {}", inputs(), given);
  }
  std::vector<Buffer> buffers;
  buffers.reserve(state_->output_bytes.size());
  for (const size_t bytes : state_->output_bytes) buffers.push_back(Buffer::allocate(bytes));
  run(arguments.flatten(), {}, buffers);
  return outputs().map(
      [next = buffers.begin()](const TensorSpec& spec) mutable { return Tensor::adopt(*next++, spec); });
}

void Program::run(std::span<const Tensor> data, const Batches& batches, std::span<const Buffer> outputs) const {
  if (data.size() != state_->input_leaves.size() || outputs.size() != state_->output_bytes.size()) {
    fail("the program has {} inputs and {} outputs, got {} and {}", state_->input_leaves.size(),
         state_->output_bytes.size(), data.size(), outputs.size());
  }
  if (batches.steps < 1) fail("expected at least one step, got {}", batches.steps);
  if ((thread_state().writes != nullptr || thread_state().trace != nullptr) && !state_->variables.empty()) {
    fail<StateError>(
        "a compiled program uses variables directly, so it can't run inside another step or a Transaction");
  }
  for (size_t i = 0; i < data.size(); ++i) check_rows(state_->input_leaves[i], data[i], batches);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const size_t needed = state_->output_bytes[i] * static_cast<size_t>(batches.append_outputs ? batches.steps : 1);
    if (outputs[i].size() < needed) fail("output {} takes {} bytes, got room for {}", i, needed, outputs[i].size());
  }
  state_->executable->run({data, state_->variables, outputs, batches});
}

int64_t programs_compiled() { return compiled_count; }

}  // namespace cornu
