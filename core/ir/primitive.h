#pragma once
// The primitives: all that a backend has to know. These comments are their specification. A backend may treat
// subnormal float32 and float64 values as zero. It meets float16 and bfloat16 only in a Cast from or to float32, as
// constants, and in rearrangements.

#include <cornu/core/ir/attributes.h>

#include <span>
#include <string_view>

namespace cornu::ir {

// clang-format off
enum class Op : uint8_t {
  Constant,  ///< attr::Constant.
  Iota,      ///< attr::Result of rank 1, int32 or int64: 0, 1, 2...

  // Elementwise. Operands have one type and broadcast as in NumPy. Integer arithmetic wraps around.
  Exp, Expm1, Log, Log1p, Sqrt, Tanh, Sigmoid, Erf, Sin, Cos, Floor,  // Floats only.
  Round,     ///< Floats only; halves go to the even neighbour.
  Neg, Abs,  // Not for bool, like all arithmetic below.
  Relu,      ///< max(x, 0), with NaN kept.
  Not,       ///< Bool only.
  Cast,      ///< attr::Result, of which only the type counts. To bool: x != 0. Float to integer: towards zero,
             ///< saturating, NaN to 0. Integer to integer wraps around.
  Add, Sub, Mul,
  Div,       ///< Integers: rounds towards minus infinity; x / 0 is 0, and the lowest value / -1 wraps around.
  Pow,       ///< Floats only, as std::pow.
  Max, Min,  // NaN if either is. On bools they are `or` and `and`.
  Equal, Less, LessEqual,  // Give bool.
  Select,    ///< (bool, a, b).
  Threefry,  ///< int32 (key0, key1, counter): word 0 of 13-round Threefry-2x32 on the counter pair (counter, 0).

  // Rearrangements.
  Reshape,    ///< attr::Result.
  Broadcast,  ///< attr::Result; as in NumPy.
  Transpose,  ///< attr::Axes: result axis i is operand axis axes[i].
  Reverse,    ///< attr::Axes.
  Slice,      ///< attr::Strided.
  Pad,        ///< attr::Strided: the operand placed in zeros.
  Concat,     ///< attr::Pieces.
  Split,      ///< attr::Pieces; a result a piece.
  StopGradient,
  Tie,        ///< (value, source) of one spec: the first, with its gradient sent to the second.

  // attr::Axes, sorted. Reduced axes stay, with size 1. Max and min keep NaN, and need at least one element.
  ReduceSum, ReduceProd, ReduceMax, ReduceMin,

  // Along the last axis, giving int32. NaN counts as the extreme for the first two and sorts last; ties go by position.
  ArgMax, ArgMin,  // The last axis is dropped.
  ArgSort,         ///< Ascending and stable.

  // Indices are int32 or int64. One out of range reads zeros and adds nothing: ops put a Check before.
  Gather,      ///< (x[B, N, I], indices[B, K]) -> [B, K, I].
  ScatterAdd,  ///< attr::Result; (updates[B, K, I], indices[B, K]) -> [B, N, I], added into zeros, in a fixed order.

  MatMul,  ///< attr::MatMul; floats; both of rank 2, or both of rank 3 with one batch size.

  // attr::Window; floats; images are [N, spatial..., C], kernels [size..., C / groups, filters].
  Conv,            ///< (x, kernel): cross-correlation over zero padding.
  ConvInputGrad,   ///< (dy, kernel) -> dx.
  ConvKernelGrad,  ///< (x, dy) -> dkernel.
  Patches,         ///< (x) -> [N, output..., taps, C], with zeros for padding. Taps are in row-major order.
  Fold,            ///< The transpose of Patches: adds each tap back where it came from.
  MaxPool,         ///< (x) -> (y, int32 tap of the first maximum or first NaN). Padding never wins.
  Unpool,          ///< (dy, taps) -> dx: adds each value at its tap.
  PoolSelect,      ///< (x, taps) -> y: reads the value at each tap.

  Check,  ///< attr::Message; (bool ok, value) of one shape; no result. The first false throws an ArgumentError.
  Scan,   ///< attr::Scan.
  Cond,   ///< attr::Cond.

  // A sum across the ranks of this thread's DataParallel, of float32, float64, int32 or int64. Sums end in the order in
  // which they start. A token is an int32 scalar of no value, which puts one node after another.
  SumStart,  ///< (terms, token) -> (sums that may not be read yet, token).
  SumEnd,    ///< (terms, token, those sums) -> (sums, token).

  Composite,  ///< Not one primitive: any record that is defined by its decomposition, such as softmax.
};
// clang-format on

/// How a primitive takes part in fusion.
enum class Fusion : uint8_t {
  Source,       ///< Has no operand.
  Elementwise,  ///< An instruction in a loop nest.
  View,         ///< Only changes how an operand is addressed.
  Placement,    ///< Copies operands into parts of the result.
  Reduction,    ///< An accumulating store in a loop nest.
  Routine,      ///< A call of its own, which the backend supplies.
  Control,      ///< Holds graphs.
};

/// One application of a primitive, as its gradient rule sees it.
struct Backward {
  std::span<const Tensor> inputs;
  std::span<const Tensor> outputs;
  /// The gradient of each output. At least one is defined; an undefined one is zero.
  std::span<const Tensor> gradients;
  const Attributes& attributes;
  /// Which inputs need a gradient.
  const std::vector<bool>& wanted;
};

/// The one record that defines a primitive.
struct Primitive {
  Op op = Op::Composite;
  std::string_view name;
  Fusion fusion = Fusion::Routine;
  /// The results' specs; throws if the operands don't fit. If null, the decomposition is traced to find them.
  std::vector<TensorSpec> (*infer)(std::span<const TensorSpec>, const Attributes&) = nullptr;
  /// A gradient for each input, written in primitives; an undefined or missing one is zero. If null, it is the
  /// decomposition's gradient, or zero if there is no decomposition.
  Tensors (*gradient)(const Backward&) = nullptr;
  /// The same in other primitives, for a backend that declines this one.
  Tensors (*decompose)(std::span<const Tensor>, const Attributes&) = nullptr;
};

/// Every primitive but the composites, in the order of `Op`.
std::span<const Primitive> primitives();
const Primitive& primitive(Op op);

/// Applies a primitive: computes it, or records it if this thread is tracing. Either way gradients can pass.
/// A composite's record must have static lifetime.
Tensors apply(const Primitive& primitive, std::span<const Tensor> inputs, const Attributes& attributes = {});
/// The same for a primitive with one result.
Tensor apply(Op op, std::initializer_list<Tensor> inputs, const Attributes& attributes = {});

}  // namespace cornu::ir
