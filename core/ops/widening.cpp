#include <cornu/core/ops/widening.h>
#include <cornu/core/primitives/build.h>

#include <algorithm>

namespace cornu::ops {
namespace {

Tensor cast_with_logits(const Tensor& x, DType dtype) {
  Tensor result = prim::cast(x, dtype);
  for (const LogitsOf kind : {LogitsOf::Softmax, LogitsOf::Sigmoid}) {
    if (const Tensor logits = x.logits(kind); logits.defined()) result = result.with_logits(logits, kind);
  }
  return result;
}

}  // namespace

void Widening::note(const Tensor& operand) {
  if (operand.defined() && !operand.is_literal()) type_ = promote(type_, operand.dtype());
}

void Widening::note(const Tensors& operands) {
  for (const Tensor& operand : operands) note(operand);
}

Tensor Widening::widen(const Tensor& operand) {
  return operand.defined() && is_half(operand.dtype()) ? cast_with_logits(operand, DType::Float32) : operand;
}

Tensors Widening::widen(const Tensors& operands) {
  Tensors wide;
  for (const Tensor& operand : operands) wide.push_back(widen(operand));
  return wide;
}

Tensor Widening::narrow(const Tensor& result) const {
  return result.defined() && result.dtype() == DType::Float32 ? cast_with_logits(result, type_) : result;
}

Tensors Widening::narrow(Tensors results) const {
  for (Tensor& result : results) result = narrow(result);
  return results;
}

}  // namespace cornu::ops
