#include <cornu/core/primitives/rules.h>

namespace cornu::ir {
namespace {

Specs infer_matmul(Operands x, const Attributes& attributes) {
  expect_count(x, 2);
  expect_float(x[0]);
  expect_same_type(x[0], x[1]);
  const auto [transpose_a, transpose_b, fits_bfloat16] = settings<attr::MatMul>(attributes);
  const Shape& a = x[0].shape;
  const Shape& b = x[1].shape;
  if (a.rank() != b.rank() || a.rank() < 2 || a.rank() > 3 || (a.rank() == 3 && a[0] != b[0]) ||
      a[transpose_a ? -2 : -1] != b[transpose_b ? -1 : -2]) {
    fail("can't multiply shape {}{} by {}{}", a, transpose_a ? " transposed" : "", b, transpose_b ? " transposed" : "");
  }
  return {{a.with(-2, a[transpose_a ? -1 : -2]).with(-1, b[transpose_b ? -2 : -1]), x[0].dtype}};
}

Tensors d_matmul(const Backward& back) {
  const auto [ta, tb, fits_bfloat16] = settings<attr::MatMul>(back.attributes);
  const Tensor& a = back.inputs[0];
  const Tensor& b = back.inputs[1];
  const Tensor& g = back.gradients[0];
  Tensors gradients(2);
  if (back.wanted[0]) gradients[0] = ta ? prim::matmul(b, g, tb, true) : prim::matmul(g, b, false, !tb);
  if (back.wanted[1]) gradients[1] = tb ? prim::matmul(g, a, true, ta) : prim::matmul(a, g, !ta, false);
  return gradients;
}

}  // namespace

std::vector<Primitive> matmul_primitives() { return {{Op::MatMul, "matmul", Fusion::Routine, infer_matmul, d_matmul}}; }

}  // namespace cornu::ir
