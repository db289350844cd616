#include <cornu/core/format.h>
#include <cornu/core/fused.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/scope.h>
#include <cornu/core/tape.h>
#include <cornu/core/thread_state.h>

#include <algorithm>
#include <utility>

namespace cornu {
namespace {

Tensors follow_rule(const ir::Primitive& primitive, const ir::Backward& pass) {
  if (primitive.gradient != nullptr) return primitive.gradient(pass);
  const auto decomposition = [&](std::span<const Tensor> x) { return primitive.decompose(x, pass.attributes); };
  return pull_back(decomposition, pass.inputs, pass.wanted, pass.gradients);
}

/// What is one op going forward is one going back, but for a user's rule, which must see values.
Tensors input_gradients(const ir::Primitive& primitive, const ir::Backward& pass) {
  if ((primitive.op != ir::Op::Composite && primitive.op != ir::Op::Scan) ||
      std::holds_alternative<ir::attr::Rule>(pass.attributes) || !fuses_eagerly()) {
    return follow_rule(primitive, pass);
  }
  Tensors all;
  for (const auto part : {pass.inputs, pass.outputs, pass.gradients}) all.insert(all.end(), part.begin(), part.end());
  const auto rule = [&](std::span<const Tensor> x) {
    const size_t outputs = pass.outputs.size();
    return follow_rule(primitive, {x.first(pass.inputs.size()), x.subspan(pass.inputs.size(), outputs), x.last(outputs),
                                   pass.attributes, pass.wanted});
  };
  return fused(rule, all);
}

}  // namespace

Tape::Tape() : trace_(thread_state().trace), outer_(std::exchange(thread_state().tape, this)) {}

Tape::~Tape() { stop(); }

void Tape::stop() {
  if (std::exchange(recording_, false)) thread_state().tape = outer_;
}

Tape Tape::stopped_copy() {
  stop();
  return *this;
}

void Tape::watch(const Tensor& tensor) {
  watched_.push_back(tensor);
  gradients_.try_emplace(&tensor.impl());
}

void Tape::watch(const Variable& variable) { reads_.try_emplace(variable.id()); }

void Tape::on_read(const Variable& variable, const Tensor& value) {
  for (Tape* tape = thread_state().tape; tape != nullptr; tape = tape->outer_) {
    const auto reads = tape->reads_.find(variable.id());
    if (tape->trace_ != thread_state().trace || reads == tape->reads_.end()) continue;
    reads->second.push_back(value);
    tape->watch(value);
  }
}

void Tape::on_apply(const ir::Primitive& primitive, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                    const ir::Attributes& attributes) {
  const auto is_real = [](const Tensor& tensor) { return is_floating(tensor.dtype()); };
  if (thread_state().tape == nullptr || (primitive.gradient == nullptr && primitive.decompose == nullptr) ||
      std::ranges::none_of(outputs, is_real)) {
    return;
  }
  for (Tape* tape = thread_state().tape; tape != nullptr; tape = tape->outer_) {
    const auto is_tracked = [tape](const Tensor& tensor) { return tape->gradients_.contains(&tensor.impl()); };
    if (tape->trace_ != thread_state().trace || std::ranges::none_of(inputs, is_tracked)) continue;
    tape->entries_.push_back(
        {&primitive, attributes, {inputs.begin(), inputs.end()}, {outputs.begin(), outputs.end()}, NameScope::path()});
    for (const Tensor& output : outputs) {
      if (is_real(output)) tape->gradients_.try_emplace(&output.impl());
    }
  }
}

bool Tape::tracks(const Tensor& tensor) {
  for (const Tape* tape = thread_state().tape; tape != nullptr; tape = tape->outer_) {
    if (tape->gradients_.contains(&tensor.impl())) return true;
  }
  return false;
}

void Tape::accumulate(const Tensor& tensor, const Tensor& gradient) {
  const auto slot = gradients_.find(&tensor.impl());
  if (!gradient.defined() || slot == gradients_.end()) return;
  slot->second = slot->second.defined() ? prim::add(slot->second, gradient) : gradient;
}

void Tape::step_back(const Entry& entry) {
  Tensors seeds;
  for (const Tensor& output : entry.outputs) {
    seeds.push_back(gradient(output));
    gradients_.erase(&output.impl());
  }
  if (std::ranges::none_of(seeds, &Tensor::defined)) return;
  std::vector<bool> wanted;
  for (const Tensor& input : entry.inputs) wanted.push_back(gradients_.contains(&input.impl()));

  const NameScope layer = NameScope::replacing(
      entry.scope.ends_with("gradient") ? entry.scope : entry.scope + (entry.scope.empty() ? "gradient" : "/gradient"));
  const ir::Primitive& primitive = *entry.primitive;
  const Tensors results = input_gradients(primitive, {entry.inputs, entry.outputs, seeds, entry.attributes, wanted});
  for (size_t i = 0; i < results.size(); ++i) {
    if (!wanted[i] || !results[i].defined()) continue;
    if (results[i].spec() != entry.inputs[i].spec()) {
      fail<Error>("the gradient rule of {} gave {} for input {}, which is {}", primitive.name, results[i].spec(), i,
                  entry.inputs[i].spec());
    }
    accumulate(entry.inputs[i], results[i]);
  }
}

void Tape::backward(std::span<const Tensor> outputs, std::span<const Tensor> seeds) {
  stop();
  for (size_t i = 0; i < outputs.size(); ++i) accumulate(outputs[i], seeds[i]);
  for (; !entries_.empty(); entries_.pop_back()) step_back(entries_.back());  // Frees activations on the way.
}

Tensor Tape::gradient(const Tensor& watched) const {
  const auto slot = gradients_.find(&watched.impl());
  return slot == gradients_.end() ? Tensor() : slot->second;
}

Tensor Tape::gradient(const Variable& watched) const {
  Tensor total;
  for (const Tensor& read : reads_.at(watched.id())) {
    const Tensor part = gradient(read);
    if (part.defined()) total = total.defined() ? prim::add(total, part) : part;
  }
  return total;
}

Tensors pull_back(FlatFunction function, std::span<const Tensor> inputs, const std::vector<bool>& wanted,
                  std::span<const Tensor> seeds) {
  // A handle each, since one tensor may be given twice. The reshape keeps it in sight of enclosing tapes.
  Tensors own(inputs.begin(), inputs.end());
  for (size_t i = 0; i < own.size(); ++i) {
    if (wanted[i]) own[i] = ir::apply(ir::Op::Reshape, {own[i]}, ir::attr::Result{own[i].spec()});
  }
  Tape tape;
  for (size_t i = 0; i < own.size(); ++i) {
    if (wanted[i]) tape.watch(own[i]);
  }
  tape.backward(function(own), seeds);
  Tensors gradients(own.size());
  for (size_t i = 0; i < own.size(); ++i) {
    if (wanted[i]) gradients[i] = tape.gradient(own[i]);
  }
  return gradients;
}

}  // namespace cornu
