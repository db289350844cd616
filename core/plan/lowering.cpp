#include <cornu/core/plan/lowering.h>
#include <cornu/core/plan/nest_builder.h>

#include <algorithm>

namespace cornu::plan {
namespace {

using ir::Op;
using kernel::Layout;

/// A float32 sum of more terms than this is kept in float64.
constexpr int64_t kLongestNarrowSum = 1024;

/// The strides under which `from` is seen as the shape that it is broadcast to.
Ints broadcast_strides(const Shape& from, const Ints& strides, const Shape& to) {
  Ints result(to.rank(), 0);
  for (int64_t axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] != 1) result[to.rank() - from.rank() + axis] = strides[axis];
  }
  return result;
}

View strided_view(View view, const ir::attr::Strided& where) {
  for (size_t axis = 0; axis < view.strides.size(); ++axis) {
    view.offset += where.start[axis] * view.strides[axis];
    view.strides[axis] *= where.step[axis];
  }
  return view;
}

Op combining_op(Op reduction) {
  switch (reduction) {
    case Op::ReduceSum: return Op::Add;
    case Op::ReduceProd: return Op::Mul;
    case Op::ReduceMax: return Op::Max;
    default: return Op::Min;
  }
}

}  // namespace

Plan make_plan(const Computation& computation, const Target& target) {
  const ir::Graph& graph = computation.graph;
  Plan plan;
  Lowering lowering(graph, plan, target);
  const auto bound = [&](ir::Value value) {
    const TensorSpec& spec = graph.spec(value);
    return lowering.new_array(
        {.kind = Array::Kind::Bound, .dtype = spec.dtype, .size = spec.shape.numel(), .slot = plan.slots++});
  };
  std::vector<View> parameters;
  std::vector<ArrayId> outputs;
  std::vector<ArrayId> states;
  for (const ir::Value value : graph.parameters()) parameters.push_back(lowering.dense_view(bound(value), value));
  for (size_t i = 0; i < computation.outputs(); ++i) outputs.push_back(bound(graph.results()[i]));
  for (const size_t variable : computation.updated) states.push_back(parameters[computation.inputs + variable].array);
  plan.arena_slot = plan.slots++;

  plan.stages = lowering.lower(parameters, outputs, states, false);
  plan_memory(plan, target);
  return plan;
}

Lowering::Lowering(const ir::Graph& graph, Plan& plan, const Target& target, Lowering* outer, bool repeats)
    : graph_(graph),
      plan_(plan),
      arrays_(plan.arrays),
      target_(target),
      outer_(outer),
      repeats_(repeats),
      depth_(outer == nullptr ? 0 : outer->depth_ + 1),
      views_(graph.value_count()) {}

Block Lowering::lower(const std::vector<View>& parameters, const std::vector<ArrayId>& outputs,
                      const std::vector<ArrayId>& states, bool states_first) {
  for (size_t i = 0; i < parameters.size(); ++i) views_[graph_.parameters()[i]] = parameters[i];

  std::vector<std::pair<ir::Value, ArrayId>> results;
  std::vector<Update> updates;
  for (size_t i = 0; i < outputs.size(); ++i) {
    results.emplace_back(graph_.results()[i + (states_first ? states.size() : 0)], outputs[i]);
  }
  for (size_t i = 0; i < states.size(); ++i) {
    const ir::Value value = graph_.results()[i + (states_first ? 0 : outputs.size())];
    if (views_[value].array == states[i] || arrays_[states[i]].size == 0) continue;  // It keeps its value.
    updates.push_back({states[i], temporary(arrays_[states[i]].dtype, arrays_[states[i]].size).array});
    results.emplace_back(value, updates.back().next);
  }
  // A result is computed where it is wanted, if nothing but reshapes lies between.
  for (auto [value, array] : results) {
    arrays_[array].pinned = true;
    while (graph_.producer(value) != nullptr && graph_.producer(value)->op() == Op::Reshape) {
      value = graph_.producer(value)->inputs[0];
    }
    destinations_.try_emplace(value, array);
  }

  for (const ir::Node& node : graph_.nodes()) {
    node_ = &node;
    lower_node();
  }
  node_ = nullptr;
  for (const auto& [value, array] : results) {
    if (views_[value].array != array) copy(value, array, Layout::dense(arrays_[array].size));
  }

  CallGraph ordered = order_calls(fuse(std::move(calls_), arrays_), arrays_);
  update_in_place(ordered, updates, arrays_);
  return form_stages(std::move(ordered), arrays_, target_);
}

ArrayId Lowering::new_array(Array array) {
  array.depth = array.kind == Array::Kind::Constant || array.kind == Array::Kind::Counting ? 0 : depth_;
  arrays_.push_back(std::move(array));
  return static_cast<ArrayId>(arrays_.size()) - 1;
}

View Lowering::dense_view(ArrayId array, ir::Value value) const { return {array, 0, dense_strides(shape_of(value))}; }

Layout Lowering::layout_of(ir::Value value) const {
  return Layout::of(shape_of(value), views_[value].strides, views_[value].offset);
}

Region Lowering::temporary(DType dtype, int64_t size) { return {new_array({.dtype = dtype, .size = size}), 0, size}; }

ArrayId Lowering::result_array(ir::Value value) {
  if (views_[value].array < 0) {
    const auto wanted = destinations_.find(value);
    const TensorSpec& spec = graph_.spec(value);
    views_[value] = dense_view(
        wanted != destinations_.end() ? wanted->second : temporary(spec.dtype, spec.shape.numel()).array, value);
  }
  return views_[value].array;
}

Region Lowering::dense_region(ir::Value value) {
  const View& view = views_[value];
  const int64_t size = shape_of(value).numel();
  if (layout_of(value).is_run() && arrays_[view.array].kind != Array::Kind::Counting)
    return {view.array, view.offset, size};
  const auto [known, is_new] = dense_copies_.try_emplace(value);
  if (is_new) {
    known->second = temporary(graph_.spec(value).dtype, size);
    copy(value, known->second.array, Layout::dense(size));
  }
  return known->second;
}

Region Lowering::input(size_t i) { return dense_region(node_->inputs[i]); }

Region Lowering::output(size_t i) { return {result_array(node_->outputs[i]), 0, output_spec(i).shape.numel()}; }

bool Lowering::is_invariant(size_t i) const {
  return repeats_ && arrays_[views_[node_->inputs[i]].array].depth < depth_;
}

void Lowering::emit(Call call) {
  if (call.nest && call.nest->size() == 0) return;
  if (node_ != nullptr && call.scope.empty()) call.scope = node_->scope;
  const bool invariant =
      repeats_ && !call.control && std::ranges::all_of(call.operands, [&](const Operand& operand) {
        return operand.writes() ? !arrays_[operand.array].pinned : arrays_[operand.array].depth < depth_;
      });
  if (!invariant) {
    calls_.push_back(std::move(call));
    return;
  }
  for (const Operand& operand : call.operands) {
    if (operand.writes()) arrays_[operand.array].depth = depth_ - 1;
  }
  outer_->emit(std::move(call));
}

void Lowering::copy(ir::Value value, ArrayId to, const Layout& layout) {
  if (shape_of(value).numel() == 0) return;
  NestBuilder nest(shape_of(value).numel(), arrays_);
  nest.store(to, layout, nest.load(views_[value].array, layout_of(value)));
  emit(nest.finish({}));
}

void Lowering::fill(ArrayId array, uint64_t bits) {
  NestBuilder nest(arrays_[array].size, arrays_);
  nest.store(array, Layout::dense(arrays_[array].size), nest.constant(arrays_[array].dtype, bits));
  emit(nest.finish({}));
}

void Lowering::call(std::unique_ptr<Routine> routine, int64_t rows, double cost,
                    const std::vector<Argument>& arguments) {
  Call call{.routine = std::move(routine),
            .rows = rows,
            .cost = cost + 50,
            .checks = node_->op() == Op::Check,
            .collective = ir::is_collective(node_->op())};
  for (const auto& [region, use, cut] : arguments) {
    const bool by_rows = cut && !call.collective;
    const Array& array = arrays_[region.array];
    call.operands.push_back({.array = region.array,
                             .use = use,
                             .offset = region.offset,
                             .row_stride = by_rows ? region.size / rows : 0,
                             .sliced = by_rows && region.size == array.size && region.offset == 0,
                             .bytes = static_cast<size_t>(region.size) * size_of(array.dtype)});
  }
  emit(std::move(call));
}

void Lowering::lower_node() {
  const auto is_empty = [&](ir::Value value) { return shape_of(value).numel() == 0; };
  if (std::ranges::all_of(node_->outputs, is_empty) && !ir::has_effect(*node_)) {
    for (const ir::Value value : node_->outputs) result_array(value);
    return;
  }
  switch (node_->primitive->fusion) {
    case ir::Fusion::Source: {
      Array array{.kind = Array::Kind::Counting, .dtype = output_spec(0).dtype, .size = output_spec(0).shape.numel()};
      if (node_->op() == Op::Constant) {
        array.kind = Array::Kind::Constant;
        array.constant = node_->get<ir::attr::Constant>().value;
      }
      views_[node_->outputs[0]] = dense_view(new_array(std::move(array)), node_->outputs[0]);
      break;
    }
    case ir::Fusion::View: lower_view(); break;
    case ir::Fusion::Elementwise: lower_elementwise(); break;
    case ir::Fusion::Placement: lower_placement(); break;
    case ir::Fusion::Reduction: lower_reduction(); break;
    case ir::Fusion::Routine: lower_routine(); break;
    case ir::Fusion::Control: node_->op() == Op::Scan ? lower_scan() : lower_cond(); break;
  }
}

void Lowering::lower_view() {
  const ir::Value x = node_->inputs[0];
  const Shape& from = shape_of(x);
  const Shape& to = output_spec(0).shape;
  View view = views_[x];
  switch (node_->op()) {
    case Op::Broadcast: view.strides = broadcast_strides(from, view.strides, to); break;
    case Op::Slice: view = strided_view(view, node_->get<ir::attr::Strided>()); break;
    case Op::Transpose:
      std::ranges::transform(node_->get<ir::attr::Axes>().axes, view.strides.begin(),
                             [&](int64_t axis) { return views_[x].strides[axis]; });
      break;
    case Op::Reverse:
      for (const int64_t axis : node_->get<ir::attr::Axes>().axes) {
        view.offset += (from[axis] - 1) * view.strides[axis];
        view.strides[axis] = -view.strides[axis];
      }
      break;
    default:
      if (std::optional<Ints> strides = layout_of(x).strides_for(to.dims())) {
        view.strides = std::move(*strides);
      } else {
        const Region dense = dense_region(x);
        view = {dense.array, dense.offset, dense_strides(to)};
      }
  }
  views_[node_->outputs[0]] = std::move(view);
}

void Lowering::lower_elementwise() {
  const auto& [shape, dtype] = output_spec(0);
  const ArrayId result = result_array(node_->outputs[0]);
  NestBuilder nest(shape.numel(), arrays_);
  std::vector<int> arguments;
  for (const ir::Value x : node_->inputs) {
    const View& view = views_[x];
    arguments.push_back(
        nest.load(view.array, Layout::of(shape, broadcast_strides(shape_of(x), view.strides, shape), view.offset)));
  }
  nest.store(result, Layout::dense(shape.numel()), nest.compute(node_->op(), dtype, std::move(arguments)));
  emit(nest.finish({}));
}

void Lowering::lower_placement() {
  const ArrayId result = result_array(node_->outputs[0]);
  View place = views_[node_->outputs[0]];
  arrays_[result].pinned = true;
  arrays_[result].pieced = node_->op() == Op::Concat;
  if (node_->op() == Op::Pad) {
    fill(result, 0);
    place = strided_view(place, node_->get<ir::attr::Strided>());
    copy(node_->inputs[0], result, Layout::of(input_spec(0).shape, place.strides, place.offset));
    return;
  }
  const int64_t axis = node_->get<ir::attr::Pieces>().axis;
  for (const ir::Value piece : node_->inputs) {
    copy(piece, result, Layout::of(shape_of(piece), place.strides, place.offset));
    place.offset += shape_of(piece)[axis] * place.strides[axis];
  }
}

void Lowering::lower_reduction() {
  const ir::Value x = node_->inputs[0];
  const auto& [shape, dtype] = output_spec(0);
  const Op op = combining_op(node_->op());
  const ArrayId result = result_array(node_->outputs[0]);
  const int64_t terms = shape_of(x).numel() / shape.numel();
  if (terms == 0) {
    fill(result, kernel::identity(op, dtype));
    return;
  }

  const bool widen = op == Op::Add && dtype == DType::Float32 && terms > kLongestNarrowSum;
  const ArrayId total = widen ? temporary(DType::Float64, shape.numel()).array : result;
  NestBuilder nest(shape_of(x).numel(), arrays_);
  int term = nest.load(views_[x].array, layout_of(x));
  if (widen) term = nest.compute(Op::Cast, DType::Float64, {term});
  nest.accumulate(op, total, Layout::of(shape_of(x), broadcast_strides(shape, dense_strides(shape), shape_of(x))),
                  term);
  emit(nest.finish({}));
  if (!widen) return;

  const Layout all = Layout::dense(shape.numel());
  NestBuilder narrow(shape.numel(), arrays_);
  narrow.store(result, all, narrow.compute(Op::Cast, dtype, {narrow.load(total, all)}));
  emit(narrow.finish({}));
}

void Lowering::lower_routine() {
  if (node_->op() == Op::SumEnd) views_[node_->outputs[0]] = views_[node_->inputs[2]];  // It ends where it began.
  if (std::ranges::none_of(node_->inputs, [&](ir::Value value) { return shape_of(value).numel() == 0; })) {
    target_.lower_routine(*this);
    return;
  }
  for (const ir::Value value : node_->outputs) fill(result_array(value), 0);  // A sum of nothing.
}

}  // namespace cornu::plan
