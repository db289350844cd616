#pragma once

#include <cornu/core/tensor.h>

#include <optional>

namespace cornu::ops {

/// An op on float16 or bfloat16 computes in float32, and rounds only its results. So a mean can't overflow on the way,
/// and a small epsilon is not lost. An op that is told which type to give takes its operands as they are.
class Widening {
 public:
  template <class... Arguments>
  explicit Widening(const Arguments&... arguments) {
    (note(arguments), ...);
  }

  bool is_needed() const { return is_half(type_) && !has_own_type_; }

  static Tensor widen(const Tensor& operand);
  static Tensors widen(const Tensors& operands);
  template <class T>
  static const T& widen(const T& setting) {
    return setting;  // NOLINT(bugprone-return-const-ref-from-parameter): the op's arguments outlive its lowering.
  }

  Tensor narrow(const Tensor& result) const;
  Tensors narrow(Tensors results) const;

 private:
  void note(const Tensor& operand);
  void note(const Tensors& operands);
  void note(const std::optional<DType>& dtype) { has_own_type_ |= dtype.has_value(); }
  void note(const DType& /*dtype*/) { has_own_type_ = true; }
  template <class T>
  static void note(const T& /*setting*/) {}

  DType type_ = DType::Bool;
  bool has_own_type_ = false;
};

}  // namespace cornu::ops
