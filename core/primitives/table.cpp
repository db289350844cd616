#include <cornu/core/primitives/rules.h>

namespace cornu::ir {

std::span<const Primitive> primitives() {
  // Never destroyed, since graphs point into it.
  static const auto* const table = [] {
    auto* records = new std::vector<Primitive>(static_cast<size_t>(Op::Composite));
    for (const auto family : {elementwise_primitives, layout_primitives, reduction_primitives, indexing_primitives,
                              matmul_primitives, window_primitives, control_primitives, collective_primitives}) {
      for (const Primitive& record : family()) (*records)[static_cast<size_t>(record.op)] = record;
    }
    return records;
  }();
  return *table;
}

const Primitive& primitive(Op op) {
  if (op >= Op::Composite) fail("a composite is applied through its own record");
  return primitives()[static_cast<size_t>(op)];
}

void expect_count(Operands operands, size_t count) {
  if (operands.size() != count) fail("expected {} operands, got {}", count, operands.size());
}

void expect_float(const TensorSpec& spec) {
  if (!is_floating(spec.dtype)) fail("expected floats, got {}", spec);
}

void expect_rank(const TensorSpec& spec, int64_t rank) {
  if (spec.shape.rank() != rank) fail("expected rank {}, got shape {}", rank, spec.shape);
}

void expect_same_type(const TensorSpec& a, const TensorSpec& b) {
  if (a.dtype != b.dtype) fail("expected operands of one type, got {} and {}", a, b);
}

void expect_shape(const TensorSpec& spec, const Shape& shape) {
  if (spec.shape != shape) fail("expected shape {}, got {}", shape, spec.shape);
}

void expect_sorted_axes(const Ints& axes, int64_t rank) {
  int64_t last = -1;
  for (const int64_t axis : axes) {
    if (axis <= last || axis >= rank) fail("expected increasing axes below {}, got [{}]", rank, join(axes));
    last = axis;
  }
}

}  // namespace cornu::ir
