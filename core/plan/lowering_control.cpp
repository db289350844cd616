// Lowering loops and branches. Their blocks share the program's arrays, so an operand is never copied in.

#include <cornu/core/plan/lowering.h>

#include <algorithm>
#include <utility>

namespace cornu::plan {
namespace {

/// Calls of one stage that touch the same memory do so tile by tile, and that holds from one step to the next too.
bool needs_no_barrier(const Block& body) {
  const auto joins_tiles = [](const Call& call) {
    return call.checks || std::ranges::any_of(call.operands, &Operand::is_shared_sum);
  };
  return body.size() == 1 && body[0].parts > 1 && std::ranges::none_of(body[0].calls, joins_tiles);
}

}  // namespace

void Lowering::lower_scan() {
  const auto& scan = node_->get<ir::attr::Scan>();
  const ir::Graph& graph = *scan.body;
  Lowering body(graph, plan_, target_, this, true);
  Call call{.control = std::make_unique<Control>(Control{{}, scan.length, scan.reverse})};
  const auto window = [&](ArrayId outer, Use use, int64_t size, int64_t step) {
    const DType dtype = arrays_[outer].dtype;
    call.control->windows.push_back({call.operands.size(), plan_.slots, step * static_cast<int64_t>(size_of(dtype))});
    call.operands.push_back({.array = outer, .use = use});
    return body.new_array({.kind = Array::Kind::Bound, .dtype = dtype, .size = size, .slot = plan_.slots++});
  };

  std::vector<View> parameters;
  std::vector<ArrayId> carries;
  std::vector<int> carry_depths;
  for (size_t i = 0; i < node_->inputs.size(); ++i) {
    const ir::Value x = node_->inputs[i];
    View view = views_[x];
    if (i < scan.carries) {
      // A carry lives in the node's result. While the body is lowered it counts as the body's, since it changes.
      const ArrayId carry = result_array(node_->outputs[i]);
      arrays_[carry].pinned = true;
      copy(x, carry, kernel::Layout::dense(arrays_[carry].size));
      call.operands.push_back({.array = carry, .use = Use::Write});
      carries.push_back(carry);
      carry_depths.push_back(std::exchange(arrays_[carry].depth, body.depth_));
      view = views_[node_->outputs[i]];
    } else if (i < scan.carries + scan.sliced) {
      if (arrays_[view.array].kind == Array::Kind::Counting) view = dense_view(dense_region(x).array, x);
      const int64_t step = view.strides[0];
      view.strides.erase(view.strides.begin());
      if (step != 0) view.array = window(view.array, Use::Read, arrays_[view.array].size, step);
    }
    parameters.push_back(std::move(view));
  }
  std::vector<ArrayId> rows;
  for (size_t i = scan.carries; i < node_->outputs.size(); ++i) {
    const int64_t size = graph.spec(graph.results()[i]).shape.numel();
    rows.push_back(window(result_array(node_->outputs[i]), Use::Write, size, size));
  }

  call.control->blocks.push_back(body.lower(parameters, rows, carries, true));
  call.control->by_tile = needs_no_barrier(call.control->blocks[0]);
  for (size_t i = 0; i < carries.size(); ++i) arrays_[carries[i]].depth = carry_depths[i];
  emit_control(std::move(call));
}

void Lowering::lower_cond() {
  const auto& cond = node_->get<ir::attr::Cond>();
  const Region predicate = input(0);
  Call call{.control = std::make_unique<Control>(),
            .operands = {{.array = predicate.array, .offset = predicate.offset}}};
  std::vector<View> parameters;
  std::vector<ArrayId> results;
  for (const ir::Value x : std::span(node_->inputs).subspan(1)) parameters.push_back(views_[x]);
  for (const ir::Value y : node_->outputs) results.push_back(result_array(y));
  for (const ir::Graph* branch : {cond.if_true.get(), cond.if_false.get()}) {
    call.control->blocks.push_back(Lowering(*branch, plan_, target_, this).lower(parameters, results, {}, false));
  }
  emit_control(std::move(call));
}

/// Makes all that the blocks use of the arrays around them operands of the call, for the sake of order and lifetimes.
void Lowering::emit_control(Call call) {
  for (const Block& block : call.control->blocks) {
    for (const Stage& stage : block) {
      for (const Call& inner : stage.calls) {
        call.checks |= inner.checks;
        for (const Operand& operand : inner.operands) {
          const Use use = operand.writes() ? Use::Write : Use::Read;
          const auto is_same = [&](const Operand& other) { return other.array == operand.array && other.use == use; };
          if (arrays_[operand.array].depth <= depth_ && std::ranges::none_of(call.operands, is_same)) {
            call.operands.push_back({.array = operand.array, .use = use});
          }
        }
      }
    }
  }
  emit(std::move(call));
}

}  // namespace cornu::plan
