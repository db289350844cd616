#include <cornu/core/ops/composites.h>
#include <cornu/core/ops/crossentropy.h>
#include <cornu/core/ops/lowering.h>

namespace cornu::ops {
namespace {

void require_same_shape(const Tensor& target, const Tensor& output) {
  if (target.shape() != output.shape()) {
    fail("the target has shape {}, but the output has shape {}", target.shape(), output.shape());
  }
}

Tensor clipped_probabilities(const Tensor& p) {
  return apply_with(ir::Op::Min, apply_with(ir::Op::Max, p, kEpsilon), 1 - kEpsilon);
}

/// -log(p) for each class along the axis.
Tensor surprise(const Tensor& output, DType type, bool from_logits, int64_t axis) {
  Tensor logits = output;
  if (!from_logits) logits = axis == output.rank() - 1 ? output.logits(LogitsOf::Softmax) : Tensor();
  if (logits.defined()) return ir::apply(ir::Op::Neg, {composite::log_softmax(convert(logits, type), {axis})});
  const Tensor weights = convert(output, type);
  const Tensor p = clipped_probabilities(prim::div(weights, prim::reduce(ir::Op::ReduceSum, weights, {axis})));
  return ir::apply(ir::Op::Neg, {ir::apply(ir::Op::Log, {p})});
}

Tensor sum_over_classes(const Tensor& terms, int64_t axis) {
  return prim::reshape(prim::reduce(ir::Op::ReduceSum, terms, {axis}), drop_axes(terms.shape(), {axis}));
}

Tensor lower_binary(const Tensor& target, const Tensor& output, bool from_logits) {
  require_same_shape(target, output);
  const DType type = float_type({target, output});
  const Tensor t = convert(target, type);
  if (const Tensor logits = from_logits ? output : output.logits(LogitsOf::Sigmoid); logits.defined()) {
    // softplus(x) - x t, in the order that keeps a small loss exact.
    const Tensor x = convert(logits, type);
    const SoftplusParts parts(x);
    return prim::add(prim::sub(parts.ramp, prim::mul(x, t)), parts.rest);
  }
  const Tensor p = clipped_probabilities(convert(output, type));
  const Tensor one = prim::scalar(1, p);
  return prim::sub(prim::mul(prim::sub(t, one), ir::apply(ir::Op::Log, {prim::sub(one, p)})),
                   prim::mul(t, ir::apply(ir::Op::Log, {p})));
}

Tensor lower_categorical(const Tensor& target, const Tensor& output, bool from_logits, int64_t axis) {
  require_same_shape(target, output);
  axis = normalize_axis(axis, output.rank());
  const DType type = float_type({target, output});
  return sum_over_classes(prim::mul(convert(target, type), surprise(output, type, from_logits, axis)), axis);
}

/// The labels in the type of `classes`, behind a check that each is one of `count` classes.
Tensor checked_labels(const Tensor& target, const Tensor& classes, int64_t count) {
  // A float stays one, to be compared and reported as it came.
  const Tensor given = convert(target, promote(target.dtype(), classes.dtype()));
  Tensor labels = prim::cast(given, classes.dtype());
  const Tensor in_range = both(ir::apply(ir::Op::LessEqual, {whole(0, labels), labels}),
                               ir::apply(ir::Op::Less, {labels, whole(count, labels)}));
  const Tensor ok = given.dtype() == labels.dtype()
                        ? in_range
                        : both(in_range, ir::apply(ir::Op::Equal, {prim::cast(labels, given.dtype()), given}));
  prim::check(ok, given,
              strformat("sparse_categorical_crossentropy: label {{}} is out of range: the output has {} classes, so a "
                        "label is a whole number from 0 to {}",
                        count, count - 1));
  return labels;
}

Tensor lower_sparse(const Tensor& target, const Tensor& output, bool from_logits, int64_t axis) {
  axis = normalize_axis(axis, output.rank());
  const Shape column = output.shape().with(axis, 1);
  if (target.shape() != column && target.shape() != drop_axes(column, {axis})) {
    fail("for an output of shape {}, expected labels of shape {}, got {}", output.shape(), drop_axes(column, {axis}),
         target.shape());
  }
  const Tensor classes = positions(output.dim(axis), axis, output.rank());
  const Tensor labels = prim::reshape(checked_labels(target, classes, output.dim(axis)), column);
  // Unlike a gather, a selection fuses with the softmax before it, and so does its gradient.
  const Tensor terms = surprise(output, float_type({output}), from_logits, axis);
  return sum_over_classes(prim::select(ir::apply(ir::Op::Equal, {classes, labels}), terms, prim::scalar(0, terms)),
                          axis);
}

void fill_sparse(std::span<Shape> operands, const Config& values) {
  if (operands.size() != 2) return;
  Shape& target = operands[0];
  Shape& output = operands[1];
  const int64_t classes = normalize_axis(values["axis"].as_int(), output.rank());
  const bool has_column = target.rank() == output.rank();
  Shape one{1};
  if (has_column) unify(target, classes, one, 0);
  for (int64_t axis = 0; axis < output.rank(); ++axis) {
    if (axis != classes) unify(target, axis > classes && !has_column ? axis - 1 : axis, output, axis);
  }
}

const Op kBinaryCrossentropy{{"nn", "BinaryCrossentropy", "binary_crossentropy"},
                             {"target", "output", "from_logits"},
                             lower_binary,
                             {.fill = fill_equal}};
const Op kCategoricalCrossentropy{{"nn", "CategoricalCrossentropy", "categorical_crossentropy"},
                                  {"target", "output", "from_logits", "axis"},
                                  lower_categorical,
                                  {.fill = fill_equal}};
const Op kSparseCrossentropy{{"nn", "SparseCategoricalCrossentropy", "sparse_categorical_crossentropy"},
                             {"target", "output", "from_logits", "axis"},
                             lower_sparse,
                             {.fill = fill_sparse}};

}  // namespace

Tensor binary_crossentropy(const Tensor& target, const Tensor& output, bool from_logits) {
  return kBinaryCrossentropy(target, output, from_logits);
}
Tensor categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits, int64_t axis) {
  return kCategoricalCrossentropy(target, output, from_logits, axis);
}
Tensor sparse_categorical_crossentropy(const Tensor& target, const Tensor& output, bool from_logits, int64_t axis) {
  return kSparseCrossentropy(target, output, from_logits, axis);
}

}  // namespace cornu::ops
