#include <cornu/core/format.h>
#include <cornu/core/ops/elementwise.h>
#include <cornu/core/ops/logic.h>
#include <cornu/core/ops/operators.h>

namespace cornu {
namespace {

/// On integers a reader would expect these operators to work bit by bit, so they refuse them.
Tensor bool_operand(std::string_view symbol, const Tensor& x) {
  if (x.dtype() != DType::Bool) fail("operator {}: expected bools, got {}", symbol, x.spec());
  return x;
}

}  // namespace

Tensor operator+(const Tensor& a, const Tensor& b) { return ops::add(a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return ops::subtract(a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return ops::multiply(a, b); }
Tensor operator/(const Tensor& a, const Tensor& b) { return ops::true_divide(a, b); }
Tensor operator-(const Tensor& a) { return ops::negative(a); }
Tensor operator<(const Tensor& a, const Tensor& b) { return ops::less(a, b); }
Tensor operator<=(const Tensor& a, const Tensor& b) { return ops::less_equal(a, b); }
Tensor operator>(const Tensor& a, const Tensor& b) { return ops::greater(a, b); }
Tensor operator>=(const Tensor& a, const Tensor& b) { return ops::greater_equal(a, b); }
Tensor operator&(const Tensor& a, const Tensor& b) {
  return ops::logical_and(bool_operand("&", a), bool_operand("&", b));
}
Tensor operator|(const Tensor& a, const Tensor& b) {
  return ops::logical_or(bool_operand("|", a), bool_operand("|", b));
}
Tensor operator~(const Tensor& a) { return ops::logical_not(bool_operand("~", a)); }

}  // namespace cornu
