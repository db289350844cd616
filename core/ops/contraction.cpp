#include <cornu/core/ops/contraction.h>
#include <cornu/core/ops/lowering.h>

#include <algorithm>

namespace cornu::ops {
namespace {

bool has_label(const Ints& labels, int64_t label) { return std::ranges::find(labels, label) != labels.end(); }

int64_t axis_of(const Ints& labels, int64_t label) { return std::ranges::find(labels, label) - labels.begin(); }

/// Those of `labels`, in their order, that are among `others`, or with `among` false, that are not.
Ints filtered(Ints labels, const Ints& others, bool among = true) {
  std::erase_if(labels, [&](int64_t label) { return has_label(others, label) != among; });
  return labels;
}

Ints chained(std::initializer_list<Ints> parts) {
  Ints labels;
  for (const Ints& part : parts) labels.insert(labels.end(), part.begin(), part.end());
  return labels;
}

/// The sizes of these labels in x, with 1 for those that it lacks.
Shape sizes_of(const Labelled& x, const Ints& labels) {
  Ints dims;
  for (const int64_t label : labels)
    dims.push_back(has_label(x.labels, label) ? x.tensor.dim(axis_of(x.labels, label)) : 1);
  return dims;
}

/// x with an axis for each of these labels, which include all of its own.
Tensor arranged(const Labelled& x, const Ints& labels) {
  Ints order;
  for (const int64_t label : filtered(labels, x.labels)) order.push_back(axis_of(x.labels, label));
  return prim::reshape(prim::transpose(x.tensor, order), sizes_of(x, labels));
}

/// Without its axes of size 1, an operand broadcasts by lacking labels, and needs fewer transposes.
Labelled without_unit_axes(const Labelled& x) {
  Ints labels;
  Ints dims;
  for (int64_t axis = 0; axis < x.tensor.rank(); ++axis) {
    if (x.tensor.dim(axis) == 1) continue;
    labels.push_back(x.labels[axis]);
    dims.push_back(x.tensor.dim(axis));
  }
  return {prim::reshape(x.tensor, dims), labels};
}

/// Takes the diagonal wherever two axes share a label: in a flattened n by n matrix, every (n + 1)th element.
Labelled without_repeated_labels(Labelled x) {
  for (int64_t second = x.tensor.rank() - 1; second > 0; --second) {
    const int64_t first = axis_of(x.labels, x.labels[second]);
    if (first == second) continue;
    const int64_t size = x.tensor.dim(first);
    const Shape shape = drop_axes(x.tensor.shape(), {second});
    const Tensor flat = prim::reshape(move_axis(x.tensor, second, first + 1), shape.with(first, size * size));
    Ints step(shape.rank(), 1);
    step[first] = size + 1;
    x.tensor = ir::apply(ir::Op::Slice, {flat}, ir::attr::Strided{Ints(shape.rank(), 0), step, shape});
    x.labels.erase(x.labels.begin() + second);
  }
  return x;
}

Labelled summed_to(const Labelled& x, const Ints& kept) {
  Ints axes;
  for (const int64_t label : filtered(x.labels, kept, false)) axes.push_back(axis_of(x.labels, label));
  return {prim::reshape(prim::reduce(ir::Op::ReduceSum, x.tensor, axes), drop_axes(x.tensor.shape(), axes)),
          filtered(x.labels, kept)};
}

struct Matrices {
  Tensor tensor;
  bool inner_is_last = false;
};

/// x as (batch, outer, inner) or (batch, inner, outer): whichever leaves its last axis last, since a copy that does so
/// is cheap, if one is needed at all.
Matrices as_matrices(const Labelled& x, const Ints& batch, const Ints& outer, const Ints& inner) {
  const bool inner_is_last = !has_label(outer, x.labels.back());
  const Ints& rows = inner_is_last ? outer : inner;
  const Ints& columns = inner_is_last ? inner : outer;
  Shape shape{sizes_of(x, rows).numel(), sizes_of(x, columns).numel()};
  if (!batch.empty()) shape = insert_axis(shape, 0, sizes_of(x, batch).numel());
  return {prim::reshape(arranged(x, chained({batch, rows, columns})), shape), inner_is_last};
}

/// The product of a pair, summed over the labels that `kept` lacks. Its axes come near the order of `kept`.
Labelled contract_pair(const Labelled& first, const Labelled& second, const Ints& kept) {
  Labelled a = summed_to(first, chained({kept, second.labels}));
  Labelled b = summed_to(second, chained({kept, first.labels}));
  const Ints result = filtered(kept, chained({a.labels, b.labels}));
  // The larger operand decides the order of the shared axes, to be spared a transpose.
  const Ints shared =
      a.tensor.numel() >= b.tensor.numel() ? filtered(a.labels, b.labels) : filtered(b.labels, a.labels);
  const Ints inner = filtered(shared, kept, false);
  if (inner.empty() || !is_floating(a.tensor.dtype())) {
    const Ints labels = chained({result, inner});
    return summed_to({prim::mul(arranged(a, labels), arranged(b, labels)), labels}, kept);
  }

  const Ints batch = filtered(shared, kept);
  const Ints outer = filtered(result, batch, false);
  if (!outer.empty() && has_label(b.labels, outer.front()) && has_label(a.labels, outer.back())) std::swap(a, b);
  const Ints rows = filtered(a.labels, shared, false);
  const Ints columns = filtered(b.labels, shared, false);
  const Matrices left = as_matrices(a, batch, rows, inner);
  const Matrices right = as_matrices(b, batch, columns, inner);
  const Tensor product = prim::matmul(left.tensor, right.tensor, !left.inner_is_last, right.inner_is_last);
  const Ints dims = chained({sizes_of(a, batch).dims(), sizes_of(a, rows).dims(), sizes_of(b, columns).dims()});
  return {prim::reshape(product, dims), chained({batch, rows, columns})};
}

}  // namespace

Tensor contract(std::vector<Labelled> operands, const Ints& output) {
  Tensors tensors;
  for (const Labelled& operand : operands) tensors.push_back(operand.tensor);
  const DType type = common_type(tensors);
  for (Labelled& operand : operands) {
    operand.tensor = convert(operand.tensor, type == DType::Bool ? DType::Int32 : type);
    operand = without_repeated_labels(without_unit_axes(operand));
  }

  Labelled result = operands.front();
  for (size_t next = 1; next < operands.size(); ++next) {
    Ints kept = output;
    for (size_t later = next + 1; later < operands.size(); ++later) {
      kept = chained({kept, filtered(operands[later].labels, kept, false)});
    }
    result = contract_pair(result, operands[next], kept);
  }
  return prim::cast(arranged(summed_to(result, output), output), type);
}

}  // namespace cornu::ops
