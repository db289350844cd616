#pragma once
// What a backend tells the planner, and how it asks for a plan.

#include <cornu/core/plan/plan.h>

namespace cornu::plan {

/// Consecutive elements of an array.
struct Region {
  ArrayId array = -1;
  int64_t offset = 0;
  int64_t size = 0;
};

/// How a routine uses a region. `by_rows` says that each row has its own equal part of it, in order.
struct Argument {
  Region region;
  Use use = Use::Read;
  bool by_rows = true;
};

/// What a backend turns one node into calls with.
class RoutineBuilder {
 public:
  virtual ~RoutineBuilder() = default;
  virtual const ir::Node& node() const = 0;
  virtual const TensorSpec& input_spec(size_t i) const = 0;
  virtual const TensorSpec& output_spec(size_t i) const = 0;
  /// The operand, dense and row-major.
  virtual Region input(size_t i) = 0;
  virtual Region output(size_t i) = 0;
  virtual Region temporary(DType dtype, int64_t size) = 0;
  /// Whether the node is in a loop through which this operand stays the same. A call that reads only such operands
  /// runs once, before the loop.
  virtual bool is_invariant(size_t i) const = 0;
  virtual void call(std::unique_ptr<Routine> routine, int64_t rows, double cost,
                    const std::vector<Argument>& arguments) = 0;
};

struct Target {
  int threads = 1;
  /// The cache that one thread has to itself, which a tile should fit.
  size_t cache_bytes = 0;
  /// Adds the calls for a node that is not made of loop nests. None of its operands or results is empty.
  FunctionRef<void(RoutineBuilder&)> lower_routine;
  /// Gives the routine that runs a nest. The nest outlives it.
  FunctionRef<std::unique_ptr<Routine>(const kernel::LoopNest&)> lower_nest;
  /// Arrays in the arena start at multiples of this many bytes.
  size_t alignment = 64;
  /// Calls that share memory must run in order. So the memory of a dead array lies unused for as many calls as arrays
  /// of its size fit in this, which leaves a backend free to run neighbours side by side.
  size_t fallow_bytes = 0;
};

/// Lowers, fuses, updates state in place, forms stages and lays out the arena.
Plan make_plan(const Computation& computation, const Target& target);

/// Whether so much data, used once a step, is likely to leave even the cache that the cores share.
inline bool outgrows_caches(size_t bytes, size_t cache_bytes) {
  constexpr size_t kSharedOverOwn = 12;
  return bytes / kSharedOverOwn >= cache_bytes;
}

}  // namespace cornu::plan
