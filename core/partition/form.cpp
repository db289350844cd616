// As in an einsum, each axis of a node's operands and results gets a label, and axes of one label split together.

#include <cornu/core/ops/composites.h>
#include <cornu/core/partition/form.h>

#include <algorithm>
#include <numeric>

namespace cornu::partition {
namespace {

using ir::Op;

/// An axis that can't be split.
constexpr int64_t kMixed = -1;

/// For each port, a label for each axis. The result is a sum over any label that it lacks.
using Labels = std::vector<Ints>;

Ints counting(int64_t count) {
  Ints labels(count);
  std::iota(labels.begin(), labels.end(), 0);
  return labels;
}

Labels by_position(const std::vector<Shape>& shapes, const Ints& mixed = {}) {
  Labels labels;
  for (const Shape& shape : shapes) {
    Ints& own = labels.emplace_back(counting(shape.rank()));
    std::ranges::replace_if(own, [&](int64_t axis) { return std::ranges::count(mixed, axis) > 0; }, kMixed);
  }
  return labels;
}

Labels by_broadcasting(const std::vector<Shape>& shapes) {
  Labels labels = by_position(shapes);
  for (size_t port = 0; port < shapes.size(); ++port) {
    for (int64_t& label : labels[port]) {
      label = shapes[port][label] == 1 ? kMixed : label + shapes.back().rank() - shapes[port].rank();
    }
  }
  return labels;
}

Labels by_image(const std::vector<Shape>& shapes, std::optional<size_t> kernel = std::nullopt) {
  Labels labels;
  for (const Shape& shape : shapes) labels.emplace_back(shape.rank(), kMixed)[0] = 0;
  if (kernel) labels[*kernel][0] = kMixed;
  return labels;
}

Labels of_product(const ir::attr::MatMul& flags, bool batched) {
  Labels labels{flags.transpose_a ? Ints{2, 0} : Ints{0, 2}, flags.transpose_b ? Ints{1, 2} : Ints{2, 1}, {0, 1}};
  for (Ints& own : labels) own.insert(own.begin(), batched ? 1 : 0, 3);
  return labels;
}

/// `unit` is the length of one run through the batch on the axis that is to be split.
Labels labels_of(const ir::Node& node, const std::vector<Shape>& shapes, int64_t unit) {
  if (node.primitive->fusion == ir::Fusion::Elementwise) return by_broadcasting(shapes);
  if (composite::is_share_mean(node)) {
    return shapes[0][0] == unit ? by_image(shapes) : Labels();
  }
  switch (node.op()) {
    case Op::Broadcast: return by_broadcasting(shapes);
    case Op::Concat:
    case Op::Check: return by_position(shapes);
    case Op::Transpose: return {counting(shapes[0].rank()), node.get<ir::attr::Axes>().axes};
    case Op::Slice:
    case Op::Pad: {
      const auto& where = node.get<ir::attr::Strided>();
      Ints mixed = counting(shapes[0].rank());
      std::erase_if(mixed, [&](int64_t axis) { return where.step[axis] == 1 && where.start[axis] % unit == 0; });
      return by_position(shapes, mixed);
    }
    case Op::ReduceSum: return {counting(shapes[0].rank()), by_position(shapes, node.get<ir::attr::Axes>().axes)[1]};
    case Op::Reverse:
    case Op::ReduceProd:
    case Op::ReduceMax:
    case Op::ReduceMin: return by_position(shapes, node.get<ir::attr::Axes>().axes);
    case Op::ArgMax:
    case Op::ArgMin:
    case Op::ArgSort: return by_position(shapes, {shapes[0].rank() - 1});
    case Op::Gather: return {{0, kMixed, 2}, {0, 1}, {0, 1, 2}};
    case Op::ScatterAdd: return {{0, 1, 2}, {0, 1}, {0, kMixed, 2}};
    case Op::MatMul: return of_product(node.get<ir::attr::MatMul>(), shapes[0].rank() == 3);
    case Op::Conv:
    case Op::ConvInputGrad: return by_image(shapes, 1);
    case Op::ConvKernelGrad: return by_image(shapes, 2);
    case Op::Patches:
    case Op::Fold:
    case Op::MaxPool:
    case Op::Unpool:
    case Op::PoolSelect: return by_image(shapes);
    default: return {};
  }
}

/// The same split in another shape of the same elements, unless that spreads the rows over several axes.
std::optional<Form> reshaped(const Form& split, const Shape& from, const Shape& to, int64_t rows) {
  int64_t row_stride = split.inner;
  for (int64_t axis = split.axis + 1; axis < from.rank(); ++axis) row_stride *= from[axis];
  int64_t stride = 1;
  for (int64_t axis = to.rank() - 1; axis >= 0 && row_stride % stride == 0; stride *= to[axis--]) {
    if (to[axis] * stride % (rows * row_stride) == 0) return Form{Form::Kind::Split, axis, row_stride / stride};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Forms> forms_around(const ir::Graph& graph, const ir::Node& node, size_t port, const Form& split,
                                  int64_t rows) {
  std::vector<Shape> shapes;
  for (const ir::Values* values : {&node.inputs, &node.outputs}) {
    for (const ir::Value value : *values) shapes.push_back(graph.spec(value).shape);
  }
  if (shapes[port].numel() == 0) return std::nullopt;
  Forms forms(shapes.size());
  if (node.op() == Op::Reshape) {
    const std::optional<Form> other = reshaped(split, shapes[port], shapes[1 - port], rows);
    if (!other) return std::nullopt;
    forms[port] = split;
    forms[1 - port] = *other;
    return forms;
  }
  const Labels labels = labels_of(node, shapes, rows * split.inner);
  const int64_t label = labels.empty() ? kMixed : labels[port][split.axis];
  if (label == kMixed) return std::nullopt;
  for (size_t i = 0; i < forms.size(); ++i) {
    const int64_t axis = std::ranges::find(labels[i], label) - labels[i].begin();
    if (axis < shapes[i].rank()) {
      if (shapes[i][axis] % (rows * split.inner) != 0) return std::nullopt;
      forms[i] = {Form::Kind::Split, axis, split.inner};
    } else if (i >= node.inputs.size()) {
      forms[i].kind = Form::Kind::Partial;
    }
  }
  return forms;
}

}  // namespace cornu::partition
