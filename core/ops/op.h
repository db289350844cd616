#pragma once
// How an op is declared; for Cornu's own sources. One constant is its name, its parameters and its lowering:
//
//   const Op kFlip{{"numpy", "Flip", "flip"}, {"x", "axis"}, lower_flip};
//   Tensor flip(const Tensor& x, const Axes& axis) { return kFlip(x, axis); }
//
// A lowering takes tensors, lists of tensors and any type with ConfigTraits, and never sees a symbolic tensor.

#include <cornu/core/error.h>
#include <cornu/core/ops/op_call.h>
#include <cornu/core/ops/widening.h>

#include <array>

namespace cornu::ops {

/// Starts the message with `name`, in place of a primitive's name, which would mean nothing to the op's caller.
void attribute_to(std::string_view name, Error& error);

/// Calls `function`, and starts the message of any error with `name`.
template <class F>
auto named(std::string_view name, const F& function) {
  try {
    return function();
  } catch (Error& error) {
    attribute_to(name, error);
    throw;
  }
}

/// Parameters that Keras does not save in the usual place.
constexpr OpParameter positional(const char* name) { return {name, OpParameter::Place::Positional}; }
constexpr OpParameter keyword(const char* name) { return {name, OpParameter::Place::Keyword}; }
constexpr OpParameter variadic(const char* name) { return {name, OpParameter::Place::Variadic}; }

/// The number that a literal was made of, or null for an undefined tensor.
Config literal_to_config(const Tensor& literal);
/// The inverse of that.
Tensor literal_from_config(const Config& number);

/// How a parameter of type T travels in an OpArgument.
template <class T>
struct ArgumentTraits {
  static constexpr auto kKind = OpParameter::Kind::Value;
  static bool is_symbolic(const T& /*value*/) { return false; }
  static OpArgument write(const T& value) { return {write_config(value), {}}; }
  static T read(const OpArgument& argument, std::string_view name) {
    return named(name, [&] { return read_config<T>(argument.value); });
  }
};

template <>
struct ArgumentTraits<Tensor> {
  static constexpr auto kKind = OpParameter::Kind::Tensor;
  static bool is_symbolic(const Tensor& tensor);
  static OpArgument write(const Tensor& tensor);
  static Tensor read(const OpArgument& argument, std::string_view name);
};

template <>
struct ArgumentTraits<Tensors> {
  static constexpr auto kKind = OpParameter::Kind::TensorList;
  static bool is_symbolic(const Tensors& tensors);
  static OpArgument write(const Tensors& tensors);
  static const Tensors& read(const OpArgument& argument, std::string_view /*name*/) { return argument.tensors; }
};

/// A lowering with nothing to do returns its operand, whose mask must not come along.
Tensor without_mask(Tensor result);
Tensors without_mask(Tensors results);

/// An op whose lowering returns a Tensor or Tensors.
template <class Result, class... Parameters>
class Op final : public OpRecord {
 public:
  using Lowering = Result (*)(Parameters...);

  Op(OpName name, const std::array<OpParameter, sizeof...(Parameters)>& parameters, Result (*lowering)(Parameters...),
     OpRules rules = {})
      : OpRecord(name, parameters, kKinds, std::move(rules)), lowering_(lowering) {}

  Result operator()(Parameters... arguments) const {
    return named(name(), [&]() -> Result {
      if (!(Traits<Parameters>::is_symbolic(arguments) || ...)) return without_mask(compute(arguments...));
      Tensors results = record(std::array{Traits<Parameters>::write(arguments)...});
      if constexpr (std::is_same_v<Result, Tensor>) {
        return results.front();
      } else {
        return results;
      }
    });
  }

 private:
  template <class T>
  using Traits = ArgumentTraits<std::remove_cvref_t<T>>;
  static constexpr std::array kKinds{Traits<Parameters>::kKind...};

  Result compute(Parameters... arguments) const {
    const Widening widening(arguments...);
    if (!widening.is_needed() || sees_halves()) return lowering_(arguments...);
    return widening.narrow(lowering_(Widening::widen(arguments)...));
  }

  Tensors lower(std::span<const OpArgument> arguments) const override {
    return [&]<size_t... I>(std::index_sequence<I...>) {
      return Tensors{compute(Traits<Parameters>::read(arguments[I], parameter_name(I))...)};
    }(std::index_sequence_for<Parameters...>());
  }

  Lowering lowering_;
};

using UnaryOp = Op<Tensor, const Tensor&>;
using BinaryOp = Op<Tensor, const Tensor&, const Tensor&>;
extern template class Op<Tensor, const Tensor&>;
extern template class Op<Tensor, const Tensor&, const Tensor&>;

/// An op of `x` alone.
UnaryOp unary_op(OpName name, UnaryOp::Lowering lowering);
/// An op of `x1` and `x2`, which broadcast together.
BinaryOp broadcasting_op(OpName name, BinaryOp::Lowering lowering);

/// An `OpRules::fill` for operands that broadcast together.
void fill_broadcast(std::span<Shape> operands, const Config& values);
/// An `OpRules::fill` for operands of one shape.
void fill_equal(std::span<Shape> operands, const Config& values);
/// An `OpRules::fill` for one operand that is broadcast to the op's "shape".
void fill_from_shape(std::span<Shape> operands, const Config& values);
/// Applies `fill` to all axes but the one that the op's "axis" names.
void fill_other_axes(std::span<Shape> operands, const Config& values, decltype(OpRules::fill) fill);
/// Makes two axes equal if both exist and only one is known. Negative axes count from the end.
void unify(Shape& a, int64_t axis_a, Shape& b, int64_t axis_b);

}  // namespace cornu::ops
