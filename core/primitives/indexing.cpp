// Reading and writing at indices, and the check that guards them.

#include <cornu/core/primitives/rules.h>

namespace cornu::ir {
namespace {

void expect_indexed(Operands x) {
  expect_count(x, 2);
  expect_rank(x[0], 3);
  expect_rank(x[1], 2);
  if (x[1].dtype != DType::Int32 && x[1].dtype != DType::Int64) fail("expected int32 or int64 indices, got {}", x[1]);
  if (x[0].shape[0] != x[1].shape[0]) fail("shapes {} and {} differ in batch size", x[0].shape, x[1].shape);
}

Specs infer_gather(Operands x, const Attributes& /*none*/) {
  expect_indexed(x);
  return {{x[0].shape.with(1, x[1].shape[1]), x[0].dtype}};
}

Specs infer_scatter(Operands x, const Attributes& attributes) {
  expect_indexed(x);
  const TensorSpec& result = settings<attr::Result>(attributes).spec;
  expect_rank(result, 3);
  expect_shape(x[0], result.shape.with(1, x[1].shape[1]));
  if (x[0].dtype == DType::Bool) fail("expected numbers, got {}", x[0]);
  return {{result.shape, x[0].dtype}};
}

Specs infer_check(Operands x, const Attributes& attributes) {
  expect_count(x, 2);
  settings<attr::Message>(attributes);
  if (x[0].dtype != DType::Bool) fail("expected a bool condition, got {}", x[0]);
  expect_shape(x[1], x[0].shape);
  return {};
}

Tensors d_gather(const Backward& b) {
  return {apply(Op::ScatterAdd, {b.gradients[0], b.inputs[1]}, attr::Result{b.inputs[0].spec()})};
}

Tensors d_scatter(const Backward& b) { return {apply(Op::Gather, {b.gradients[0], b.inputs[1]})}; }

}  // namespace

std::vector<Primitive> indexing_primitives() {
  return {
      {Op::Gather, "gather", Fusion::Routine, infer_gather, d_gather},
      {Op::ScatterAdd, "scatter_add", Fusion::Routine, infer_scatter, d_scatter},
      {Op::Check, "check", Fusion::Routine, infer_check},
  };
}

}  // namespace cornu::ir
