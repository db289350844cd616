#pragma once
// The kernel IR: typed scalar code inside a nest of loops. Interpreters and code generators start from this.

#include <cornu/core/ir/primitive.h>
#include <cornu/core/kernel/layout.h>

#include <string>

namespace cornu::kernel {

/// One step of a nest's body. Its value is named by its position.
struct Instruction {
  enum class Kind : uint8_t {
    Constant,    ///< `bits`, as they lie in memory.
    Index,       ///< The position that `layout` gives, as a number.
    Load,        ///< The element of `operand` at `layout`.
    Compute,     ///< The elementwise primitive `op` of `arguments`.
    Store,       ///< Writes its argument to `operand` at `layout`.
    Accumulate,  ///< Combines its argument with that element by `op`: Add, Mul, Max or Min.
  };

  Kind kind = Kind::Constant;
  DType dtype = DType::Float32;
  ir::Op op = ir::Op::Constant;
  std::vector<int> arguments = {};
  int operand = -1;
  Layout layout = {};
  uint64_t bits = 0;

  bool writes() const { return kind == Kind::Store || kind == Kind::Accumulate; }
  bool has_layout() const { return operand >= 0 || kind == Kind::Index; }
  int64_t stride(size_t loop) const { return layout.axes[loop].stride; }
  bool operator==(const Instruction&) const = default;
};

/// Loops around a body. Every layout has an axis for each loop. The writes stand last, so a nest may store where it
/// has loaded.
///
/// A nest is run on a range of its first loop, the *rows*, with an address for each operand that already includes the
/// layout's offset and the first row. Whoever runs it first fills what it accumulates into with `identity`.
struct LoopNest {
  Ints loops;
  std::vector<Instruction> body;
  /// Every range that it is run on has a multiple of this many rows.
  int64_t row_multiple = 1;

  int64_t size() const { return Shape(loops).numel(); }
};

/// The most operands that a nest may have.
inline constexpr size_t kMaxOperands = 128;

/// The bits of the value that leaves any other unchanged under Add, Mul, Max or Min.
uint64_t identity(ir::Op op, DType dtype);

/// For each instruction, the innermost loop that its value varies with, or -1. Writes belong to the innermost.
std::vector<int> loop_levels(const LoopNest& nest);

/// The nest as text. Nests with the same text do the same, so this is also their key in caches.
std::string to_string(const LoopNest& nest);
/// One line on the nest, for people.
std::string summary_of(const LoopNest& nest);
/// Throws unless the nest keeps the rules above.
void verify(const LoopNest& nest);

}  // namespace cornu::kernel
