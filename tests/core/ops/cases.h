#pragma once
// The table of op calls, and what Keras made of each.

#include <cornu/core/config.h>
#include <cornu/core/tensor.h>

#include <iosfwd>

namespace cornu::testing {

/// One call, in Python and in C++.
struct OpCase {
  /// An expression in `keras.ops` over the named inputs of `record_keras.py`.
  const char* python;
  /// Whether finite differences apply: the inputs are away from kinks, and the op keeps float64.
  bool smooth;
  /// The same call on those inputs, in the order in which the expression first names them.
  Tensors (*function)(std::span<const Tensor> x);
};

const std::vector<OpCase>& op_cases();
std::ostream& operator<<(std::ostream& stream, const OpCase& row);

/// A case's call with all axes of one size made empty, so that sizes that must agree still do.
struct EmptiedCall {
  int64_t size;
  Tensors inputs;
  /// None if Keras refuses the call.
  std::optional<Tensors> outputs;
};

/// What Keras computed for a case, and how it saves the op.
struct KerasRecord {
  Tensors inputs;
  Tensors outputs;
  /// One for each size that an axis of the inputs has.
  std::vector<EmptiedCall> emptied;
  /// `module`, `class_name`, `config` and `node`, in which input i is {"input": i}. Null if the call makes no node.
  Config saved;
};

KerasRecord keras_record(const OpCase& row);
/// An input of a Functional graph.
Tensor symbol(const Shape& shape, DType dtype = DType::Float32);

}  // namespace cornu::testing
