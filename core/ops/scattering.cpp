#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <algorithm>
#include <limits>

namespace cornu::ops {
namespace {

/// Rows of values, each with the number of the row that it goes to. A number out of range goes nowhere.
struct Deliveries {
  Tensor places;  ///< (count), int64.
  Tensor rows;    ///< (count, width).
  int64_t targets;

  /// (targets, width).
  Tensor added() const {
    const TensorSpec result{{1, targets, rows.dim(1)}, rows.dtype()};
    return ir::apply(ir::Op::ScatterAdd, {expand_dims(rows, 0), expand_dims(places, 0)}, ir::attr::Result{result})[0];
  }

  /// `old`, of shape (targets, width), combined with what arrives; without `combine`, replaced by the last to arrive.
  Tensor merged_into(const Tensor& old, std::optional<ir::Op> combine) const {
    const int64_t count = places.dim(0);
    if (count == 0) return old;
    const Tensor order = argsort(places);
    const Tensor sorted = gather_axis(places, order, 0);
    Tensor runs = gather_axis(rows, order, 0);
    // A running combination within each run of equal places, doubling its reach on each pass.
    for (int64_t reach = 1; combine && reach < count; reach = add_sizes(reach, reach)) {
      const Tensor same = expand_dims(equal(shifted_on(sorted, 0, reach, -1), sorted), 1);
      runs = where(same, ir::apply(*combine, {shifted_on(runs, 0, reach, 0), runs}), runs);
    }
    const Tensor ends_run = not_equal(sorted, append(sorted[Slice{1}], -1));
    const Tensor end =
        Deliveries{sorted, expand_dims(where(ends_run, positions(count, 0, 1) + 1, 0), 1), targets}.added();
    const Tensor arrived = gather_axis(runs, ravel(end) - 1, 0);
    return where(end > 0, combine ? ir::apply(*combine, {old, arrived}) : arrived, old);
  }
};

Shape axes_from(const Shape& shape, int64_t first) { return Ints(shape.begin() + first, shape.end()); }

Deliveries deliveries_to(std::string_view op, const Shape& shape, const Tensor& indices, const Tensor& values) {
  if (!shape.is_known() || indices.rank() == 0 || indices.dim(-1) > shape.rank()) {
    fail("indices of shape {} name no places in shape {}", indices.shape(), shape);
  }
  const int64_t depth = indices.dim(-1);
  const Shape slice_shape = axes_from(shape, depth);
  Ints expected(indices.shape().begin(), indices.shape().end() - 1);
  Tensor places = zeros(expected, DType::Int64);
  int64_t targets = 1;
  for (int64_t axis = 0; axis < depth; ++axis) {
    places = places * shape[axis] + checked_indices(op, indices[{kEllipsis, axis}], shape[axis]);
    targets = multiply_sizes(targets, shape[axis]);
  }
  expected.insert(expected.end(), slice_shape.begin(), slice_shape.end());
  require_broadcast("the tensor of values", values.shape(), expected);
  return {ravel(places), prim::reshape(prim::broadcast(values, expected), {places.numel(), slice_shape.numel()}),
          targets};
}

void fill_deliveries(Shape& shape, Shape& indices, Shape& values) {
  const int64_t leading = indices.rank() - 1;
  Shape depth{std::max<int64_t>(shape.rank() - (values.rank() - leading), 0)};
  unify(indices, -1, depth, 0);
  for (int64_t axis = 0; axis < values.rank(); ++axis) {
    if (values[axis] == 1) continue;
    if (axis < leading) {
      unify(values, axis, indices, axis);
    } else {
      unify(values, axis, shape, axis - values.rank());
    }
  }
}

Tensor lower_scatter(const Tensor& indices, const Tensor& values, const Shape& shape) {
  return prim::reshape(deliveries_to("scatter", shape, indices, values).added(), shape);
}

void fill_scatter(std::span<Shape> operands, const Config& values) {
  auto shape = read_config<Shape>(values["shape"]);
  if (operands.size() == 2) fill_deliveries(shape, operands[0], operands[1]);
}

std::optional<ir::Op> combination_named(const std::optional<std::string>& reduction) {
  if (!reduction) return std::nullopt;
  if (reduction == "add") return ir::Op::Add;
  if (reduction == "mul") return ir::Op::Mul;
  if (reduction == "max") return ir::Op::Max;
  if (reduction == "min") return ir::Op::Min;
  fail(R"(reduction must be "add", "mul", "max", "min" or none, got "{}")", *reduction);
}

Tensor lower_scatter_update(const Tensor& inputs, const Tensor& indices, const Tensor& updates,
                            const std::optional<std::string>& reduction) {
  const std::optional<ir::Op> combine = combination_named(reduction);
  const Deliveries sent = deliveries_to("scatter_update", inputs.shape(), indices, convert(updates, inputs.dtype()));
  const Tensor old = prim::reshape(inputs, {sent.targets, sent.rows.dim(1)});
  return prim::reshape(combine == ir::Op::Add ? old + sent.added() : sent.merged_into(old, combine), inputs.shape());
}

void fill_scatter_update(std::span<Shape> operands, const Config& /*values*/) {
  if (operands.size() == 3) fill_deliveries(operands[0], operands[1], operands[2]);
}

/// The value that changes nothing when it is combined with another.
Tensor neutral_for(ir::Op combine, DType dtype) {
  if (combine == ir::Op::Mul) return convert(1, dtype);
  // A cast to integers saturates.
  const double infinity = std::numeric_limits<double>::infinity();
  return dtype == DType::Bool ? Tensor(combine == ir::Op::Min)
                              : convert(combine == ir::Op::Min ? infinity : -infinity, dtype);
}

template <ir::Op kCombine>
Tensor lower_segments(const Tensor& data, const Tensor& ids, std::optional<int64_t> num_segments) {
  if (num_segments.value_or(-1) < 0) fail("num_segments must be given, as 0 or more");
  if (data.rank() == 0 || ids.shape() != Shape{data.dim(0)} || !is_integer(ids.dtype())) {
    fail("expected an integer id for each row of shape {}, got {}", data.shape(), ids.spec());
  }
  const int64_t width = axes_from(data.shape(), 1).numel();
  const Deliveries sent{cast(ids, DType::Int64), prim::reshape(data, {data.dim(0), width}), *num_segments};
  const Shape shape = data.shape().with(0, *num_segments);
  if (kCombine == ir::Op::Add) return prim::reshape(sent.added(), shape);
  const Tensor start = prim::broadcast(neutral_for(kCombine, data.dtype()), {*num_segments, width});
  return prim::reshape(sent.merged_into(start, kCombine), shape);
}

using SegmentOp = Op<Tensor, const Tensor&, const Tensor&, std::optional<int64_t>>;

SegmentOp segment_op(OpName name, SegmentOp::Lowering lowering) {
  const auto fill = [](std::span<Shape> operands, const Config& /*values*/) {
    if (operands.size() == 2) unify(operands[0], 0, operands[1], 0);
  };
  return {name,
          {"data", "segment_ids", "num_segments"},
          lowering,
          {.fill = fill, .fixed = {{.name = "sorted", .value = false, .harmless = true}}}};
}

const Op kScatter{
    {"core", "Scatter", "scatter"}, {"indices", "values", "shape"}, lower_scatter, {.fill = fill_scatter}};
const Op kScatterUpdate{{"core", "ScatterUpdate", "scatter_update"},
                        {"inputs", "indices", "updates", "reduction"},
                        lower_scatter_update,
                        {.fill = fill_scatter_update}};
const SegmentOp kSegmentSum = segment_op({"math", "SegmentSum", "segment_sum"}, lower_segments<ir::Op::Add>);
const SegmentOp kSegmentMax = segment_op({"math", "SegmentMax", "segment_max"}, lower_segments<ir::Op::Max>);
const SegmentOp kSegmentMin = segment_op({"math", "SegmentMin", "segment_min"}, lower_segments<ir::Op::Min>);
const SegmentOp kSegmentProd = segment_op({"math", "SegmentProd", "segment_prod"}, lower_segments<ir::Op::Mul>);

}  // namespace

Tensor scatter(const Tensor& indices, const Tensor& values, const Shape& shape) {
  return kScatter(indices, values, shape);
}
Tensor scatter_update(const Tensor& inputs, const Tensor& indices, const Tensor& updates,
                      const std::optional<std::string>& reduction) {
  return kScatterUpdate(inputs, indices, updates, reduction);
}
Tensor segment_sum(const Tensor& data, const Tensor& segment_ids, int64_t num_segments) {
  return kSegmentSum(data, segment_ids, num_segments);
}
Tensor segment_max(const Tensor& data, const Tensor& segment_ids, int64_t num_segments) {
  return kSegmentMax(data, segment_ids, num_segments);
}
Tensor segment_min(const Tensor& data, const Tensor& segment_ids, int64_t num_segments) {
  return kSegmentMin(data, segment_ids, num_segments);
}
Tensor segment_prod(const Tensor& data, const Tensor& segment_ids, int64_t num_segments) {
  return kSegmentProd(data, segment_ids, num_segments);
}

}  // namespace cornu::ops
