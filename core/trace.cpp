#include <cornu/core/format.h>
#include <cornu/core/scope.h>
#include <cornu/core/tape.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/thread_state.h>
#include <cornu/core/trace.h>

#include <atomic>
#include <utility>

namespace cornu {
namespace {

std::atomic<uint64_t> last_trace_id = 0;

}  // namespace

Trace::Trace(Kind kind) : kind_(kind), id_(++last_trace_id), outer_(std::exchange(thread_state().trace, this)) {}

Trace::~Trace() {
  if (recording_) thread_state().trace = outer_;
}

ir::Graph Trace::finish() {
  recording_ = false;
  thread_state().trace = outer_;
  return std::move(graph_);
}

Tensor Trace::handle(ir::Value value) const {
  return Tensor(std::make_shared<const TensorImpl>(
      TensorImpl{.spec = graph_.spec(value), .state = TensorImpl::State::Traced, .trace = id_, .value = value}));
}

Tensor Trace::add_parameter(const TensorSpec& spec) {
  if (!spec.shape.is_known()) fail("can't trace with the unknown dimensions of {}", spec.shape);
  return handle(graph_.add_parameter(spec));
}

ir::Value Trace::value_of(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  if (tensor.is_traced() && impl.trace == id_) return impl.value;
  if (const auto known = imports_.find(&impl); known != imports_.end()) return known->second.parameter;
  if (tensor.is_symbolic()) fail<StateError>("a symbolic tensor, {}, can't be part of a compiled step", impl.spec);
  if (tensor.is_traced() && kind_ == Kind::Root) {
    fail<StateError>("{} was made in another trace or loop body and has no value here; return it from there", tensor);
  }

  // A scalar stays in sight of the simplifier, unless a gradient has to come out of the region for it.
  const bool constant = kind_ == Kind::Root || (tensor.is_concrete() && tensor.numel() == 1 && !Tape::tracks(tensor));
  Capture import{tensor, 0};
  if (constant) {
    import.parameter =
        graph_.add_node(ir::primitive(ir::Op::Constant), ir::attr::Constant{tensor}, {}, {&impl.spec, 1}, {})[0];
  } else {
    import.parameter = graph_.add_parameter(impl.spec);
    captures_.push_back(import);
  }
  return imports_.emplace(&impl, std::move(import)).first->second.parameter;
}

ir::Values Trace::values_of(std::span<const Tensor> tensors) {
  ir::Values values;
  values.reserve(tensors.size());
  for (const Tensor& tensor : tensors) values.push_back(value_of(tensor));
  return values;
}

Tensors Trace::record(const ir::Primitive& primitive, std::span<const Tensor> inputs, const ir::Attributes& attributes,
                      std::span<const TensorSpec> outputs) {
  Tensors results;
  for (const ir::Value value : graph_.add_node(primitive, attributes, values_of(inputs), outputs, NameScope::path())) {
    results.push_back(handle(value));
  }
  return results;
}

Trace::VariableUse& Trace::use_of(const Variable& variable) {
  const auto [entry, is_new] = variable_index_.emplace(variable.id(), variables_.size());
  if (is_new) {
    VariableUse& use = variables_.emplace_back(VariableUse{variable, add_parameter(variable.spec()), {}, {}});
    if (kind_ == Kind::Region && is_floating(variable.dtype())) use.source = add_parameter(variable.spec());
  }
  return variables_[entry->second];
}

Tensor Trace::read(const Variable& variable) {
  const VariableUse& use = use_of(variable);
  const Tensor value = detached(use.written.defined() ? use.written : use.entry);
  return use.source.defined() ? ir::apply(ir::Op::Tie, {value, use.source}) : value;
}

void Trace::write(const Variable& variable, const Tensor& value) {
  const Tensor stored = ir::apply(ir::Op::StopGradient, {value});
  use_of(variable).written = stored;
}

void Trace::depend_on(const Flag& flag, bool value) {
  if (kind_ == Kind::Region) {
    if (outer_ != nullptr) outer_->depend_on(flag, value);
  } else if (guarded_.emplace(flag.id(), value).second) {
    guards_.push_back({flag, value});
  }
}

bool Flag::get() const {
  const bool value = peek();
  if (Trace* trace = thread_state().trace) trace->depend_on(*this, value);
  return value;
}

ir::Graph trace_function(std::span<const TensorSpec> inputs, FlatFunction function) {
  Trace trace(Trace::Kind::Root);
  Tensors parameters;
  for (const TensorSpec& spec : inputs) parameters.push_back(trace.add_parameter(spec));
  ir::Values results = trace.values_of(function(parameters));
  ir::Graph graph = trace.finish();
  graph.set_results(std::move(results));
  return graph;
}

std::vector<TensorSpec> infer_results(const ir::Primitive& primitive, std::span<const TensorSpec> inputs,
                                      const ir::Attributes& attributes) {
  try {
    if (primitive.infer != nullptr) return primitive.infer(inputs, attributes);
    const ir::Graph graph =
        trace_function(inputs, [&](std::span<const Tensor> x) { return primitive.decompose(x, attributes); });
    return graph.specs(graph.results());
  } catch (Error& error) {
    error.add_subject(primitive.name);
    throw;
  }
}

std::vector<TensorSpec> flat_specs(std::span<const Tensor> tensors) {
  std::vector<TensorSpec> specs;
  specs.reserve(tensors.size());
  for (const Tensor& tensor : tensors) specs.push_back(tensor.spec());
  return specs;
}

}  // namespace cornu
