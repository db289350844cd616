#pragma once

#include <cornu/core/ir/graph.h>
#include <cornu/core/symbolic.h>

namespace cornu {

class Device;
class Storage;

/// What a Tensor handle points to. Only the members of its state mean anything.
struct TensorImpl {
  enum class State : uint8_t { Concrete, Traced, Symbolic };

  TensorSpec spec;
  State state = State::Concrete;

  Buffer buffer = {};
  /// In place of the buffer, for values that a device computed.
  std::shared_ptr<Storage> storage = nullptr;
  /// Whether it was made from a C++ number. The buffer holds an integer exactly, and `real` a float unrounded.
  bool literal = false;
  double real = 0;

  uint64_t trace = 0;
  ir::Value value = 0;

  Symbol symbol = {};
};

/// The same value under a new identity, which no gradient tape has seen, and which is no literal.
Tensor detached(const Tensor& tensor);
/// The same bytes of a concrete tensor, wherever they lie, under another spec and a new identity.
Tensor with_spec(const Tensor& tensor, TensorSpec spec);
/// `Tensor::adopt` for memory on a device, or on the host if that is null.
Tensor adopt_at(const Device* place, Buffer memory, TensorSpec spec);
/// Throws unless the tensor has values, and doesn't fetch them.
void require_values(const Tensor& tensor);

}  // namespace cornu
