#pragma once

#include <cornu/core/ir/graph.h>
#include <cornu/core/symbolic.h>

namespace cornu {

/// What a Tensor handle points to. Only the members of its state mean anything.
struct TensorImpl {
  enum class State : uint8_t { Concrete, Traced, Symbolic };

  TensorSpec spec;
  State state = State::Concrete;

  Buffer buffer = {};
  /// Whether it was made from a C++ number. The buffer holds an integer exactly, and `real` a float unrounded.
  bool literal = false;
  double real = 0;

  uint64_t trace = 0;
  ir::Value value = 0;

  Symbol symbol = {};
};

/// The same value under a new identity, which no gradient tape has seen, and which is no literal.
Tensor detached(const Tensor& tensor);

}  // namespace cornu
