// The losses that layers add while they are called. Each thread keeps its own, so that several can call one model.

#include <cornu/core/format.h>
#include <cornu/core/lasting.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/ops/reduction.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/thread_state.h>
#include <cornu/core/trace.h>
#include <cornu/layers/layer_state.h>

#include <unordered_map>

namespace cornu {
namespace {

struct AddedLosses {
  /// Tells a layer that has ended from a new one at its address.
  std::weak_ptr<const void> owner;
  Tensors values;
};

/// By the address of a layer's state.
std::unordered_map<const void*, AddedLosses>& added_losses() {
  return lasting_for_thread<std::unordered_map<const void*, AddedLosses>>();
}

/// Whether a tensor was left by a trace that is over. One that escaped from a loop of the present trace is not hidden
/// in this way: using it is an error that says so.
bool is_left_over(const Tensor& loss) {
  const Trace* trace = thread_state().trace;
  return loss.is_traced() && (trace == nullptr || loss.impl().trace < trace->outermost_id());
}

}  // namespace

void Layer::add_loss(const Tensor& loss) {
  if (!loss.defined() || loss.is_symbolic()) fail("add_loss needs a tensor computed in `call`");
  if (LayerRuntime::is_inferring()) return;
  AddedLosses& added = added_losses()[&state()];
  if (added.owner.expired()) added = {state_, {}};
  added.values.push_back(loss.rank() == 0 ? loss : ops::sum(loss));
}

Tensors Layer::losses() const {
  Tensors losses;
  const auto& added = added_losses();
  for (const Layer* layer : flatten_layers()) {
    const auto found = added.find(&layer->state());
    if (found == added.end() || found->second.owner.expired()) continue;
    for (const Tensor& loss : found->second.values) {
      if (!is_left_over(loss)) losses.push_back(loss);
    }
  }
  for (const Variable& weight : trainable_weights()) {
    if (weight.regularizer()) losses.push_back(weight.regularizer()(weight));
  }
  return losses;
}

Tensors LayerRuntime::divert_losses(const Layer& layer, FunctionRef<void()> work) {
  auto earlier = std::exchange(added_losses(), {});
  try {
    work();
  } catch (...) {
    added_losses() = std::move(earlier);
    throw;
  }
  auto added = std::exchange(added_losses(), std::move(earlier));
  Tensors losses;
  for (const Layer* below : layer.flatten_layers()) {
    const Tensors& values = added[&below->state()].values;
    losses.insert(losses.end(), values.begin(), values.end());
  }
  return losses;
}

void LayerRuntime::clear_losses(const Layer& layer) {
  auto& added = added_losses();
  if (added.empty()) return;
  for (const Layer* below : layer.flatten_layers()) added.erase(&below->state());
  std::erase_if(added, [](const auto& entry) { return entry.second.owner.expired(); });
}

}  // namespace cornu
