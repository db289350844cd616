#pragma once
// A plan: what a graph becomes before a backend runs it. It is immutable, and holds no memory of any one run.

#include <cornu/core/backend.h>
#include <cornu/core/kernel/loop_nest.h>

#include <memory>
#include <string>

namespace cornu::plan {

using ArrayId = int32_t;

/// A run of memory that calls read and write.
struct Array {
  enum class Kind : uint8_t {
    Temporary,  ///< In the arena.
    Bound,      ///< At an address given from outside, or moved along by a loop: `slot` in the table of addresses.
    Constant,   ///< The values of `constant`.
    Counting,   ///< 0, 1, 2... It has no memory.
    Alias,      ///< The same memory as `same_as`: a new value written in the old one's place.
  };

  Kind kind = Kind::Temporary;
  DType dtype = DType::Float32;
  int64_t size = 0;
  size_t slot = 0;
  Tensor constant = {};
  ArrayId same_as = -1;
  /// How many loops and branches lie around the place where it gets its value.
  int depth = 0;
  /// Whether something other than the calls of its block depends on its being written there.
  bool pinned = false;
  /// Whether its writers fill separate parts, and so need no order.
  bool pieced = false;

  size_t bytes() const { return static_cast<size_t>(size) * size_of(dtype); }
};

/// Where an operand lies for one tile: `table[slot] + offset + first_row * row_bytes + part * part_bytes`. The
/// part is the thread that runs the tile; or for a shared sum, the tile's lot.
struct Address {
  size_t slot = 0;
  int64_t offset = 0;
  int64_t row_bytes = 0;
  int64_t part_bytes = 0;
};

enum class Use : uint8_t { Read, Write, Accumulate };

struct Operand {
  ArrayId array = -1;
  Use use = Use::Read;
  /// In elements. With a row stride of 0 every tile sees the same memory.
  int64_t offset = 0;
  int64_t row_stride = 0;
  /// Whether each share of the call's rows touches only the same share of the array. Two calls that use an array so
  /// can follow each other tile by tile, with no barrier.
  bool sliced = false;
  /// How much of the array the call touches.
  size_t bytes = 0;
  /// How an accumulating operand combines.
  ir::Op combine = ir::Op::Add;
  Address address = {};

  bool writes() const { return use != Use::Read; }
  /// Whether all tiles add to the same memory, so that each lot of them needs its own copy.
  bool is_shared_sum() const { return use == Use::Accumulate && row_stride == 0; }
};

/// Code that a backend supplies, for a loop nest or for a node such as a matrix product. Only the backend
/// knows how to run it.
class Routine {
 public:
  virtual ~Routine() = default;
  virtual std::string describe() const = 0;
  /// Gets ready for tiles of this many rows, and returns the bytes of scratch memory that they need.
  virtual size_t prepare(int64_t /*rows*/) { return 0; }
};

struct Control;

/// A loop nest, a routine, or a loop or branch. In a finished plan a nest also has the routine that runs it.
struct Call {
  std::unique_ptr<kernel::LoopNest> nest = nullptr;
  std::unique_ptr<Routine> routine = nullptr;
  std::unique_ptr<Control> control = nullptr;
  std::vector<Operand> operands = {};
  /// The work can be cut between any two rows.
  int64_t rows = 1;
  /// Roughly, in cycles of one core.
  double cost = 0;
  /// Whether it may fail a check.
  bool checks = false;
  /// Whether it talks to other ranks, which only the calling thread does.
  bool collective = false;
  std::string scope = {};

  /// Its stage cuts it only between units, of `rows / units` rows each.
  int64_t units = 1;
  /// Less than the stage's tiles. It moves the cuts, and so picks the tiles that get a unit more than the others.
  int64_t skew = 0;
  Address scratch = {};

  bool needs_own_stage() const { return control != nullptr || collective; }
};

/// Adds up the lots' copies of a shared sum, after the barrier.
struct Combine {
  Address target;
  Address copies;
  std::vector<int> lots;
  ir::Op op;
  DType dtype;
  int64_t size;
};

/// The work between two barriers. Each of `parts` threads takes an equal run of the tiles, and takes each tile through
/// all the calls. A loop, a branch or a collective call is a stage by itself.
///
/// A thread's run is cut into *lots*, each half of what is left. One that finishes early takes over the others' last
/// lots. Every lot has its own copy of the shared sums, so the result is the same whoever runs it.
struct Stage {
  std::vector<Call> calls;
  int parts = 1;
  int64_t tiles = 1;
  int lots_each = 1;
  std::vector<Combine> combines = {};

  int lots() const { return parts * lots_each; }
  int64_t first_tile(int lot) const {
    const int64_t each = tiles / parts;
    return (((lot / lots_each) + 1) * each) - (each >> (lot % lots_each));
  }
  /// The first of the call's units in a tile.
  int64_t first_unit(const Call& call, int64_t tile) const { return ((call.units * tile) + call.skew) / tiles; }
};

using Block = std::vector<Stage>;

struct Control {
  /// One step's row of an operand, which the loop's body sees at `slot`.
  struct Window {
    size_t operand;
    size_t slot;
    int64_t step_bytes;
  };

  /// A loop's body; or what a branch runs if its first operand is true, and if not.
  std::vector<Block> blocks;
  int64_t length = 0;
  bool reverse = false;
  /// Their slots are consecutive.
  std::vector<Window> windows = {};
  /// Whether the body is one stage whose tiles never need each other, so that a thread takes its own through all steps.
  bool by_tile = false;

  bool is_loop() const { return blocks.size() == 1; }
  int64_t row_at(int64_t step) const { return reverse ? length - 1 - step : step; }
};

struct Plan {
  Block stages;
  std::vector<Array> arrays;
  /// The table of addresses holds the inputs, the variables and the outputs; then the arena; then windows and
  /// constants.
  size_t arena_slot = 0;
  size_t slots = 0;
  std::vector<std::pair<size_t, Tensor>> constants;
  size_t arena_bytes = 0;
};

/// Calls `visit` on every stage, those inside loops and branches too.
void for_each_stage(const Block& block, FunctionRef<void(const Stage&)> visit);

ProgramStats stats_of(const Plan& plan);
/// The stages and their calls, for people.
std::string to_string(const Plan& plan);

}  // namespace cornu::plan
