#pragma once
// The steps from a block's graph to its stages, in the order in which they run.

#include <cornu/core/plan/target.h>

namespace cornu::plan {

using Arrays = std::vector<Array>;
using Calls = std::vector<Call>;

/// A nest's layouts are in their shortest form until `set_loops` gives them common loops, and with those says how the
/// call's operands depend on its rows.
void set_loops(Call& call, const Arrays& arrays);

/// For each call, the earlier calls that write an array which it uses.
std::vector<std::vector<size_t>> producers_of(const Calls& calls, const Arrays& arrays);

/// Merges loop nests of one size, and drops the stores that nothing reads any more.
///
///     t = a * b;  u = relu(t);  s += u     ->     one nest: u = relu(a * b); s += u
///
/// A nest joins its earliest reader if that takes each element where it was made. Then neighbours that read the same
/// array are merged. Nothing is computed twice, so no two copies of a value can round differently.
Calls fuse(Calls calls, const Arrays& arrays);

/// Calls, and for each one those that must run before it.
struct CallGraph {
  struct Edge {
    size_t from;
    /// Whether it is enough that the same tile of `from` has run.
    bool by_tile;
  };
  Calls calls;
  std::vector<std::vector<Edge>> before;
  /// Calls that change state and that nothing waits for.
  std::vector<bool> commits;
};

CallGraph order_calls(Calls calls, const Arrays& arrays);

/// A variable or a loop's carry, and the array in which its next value is computed.
struct Update {
  ArrayId state;
  ArrayId next;
};

/// Has each next value written straight into its state's memory, after every check and every read of the old value.
/// Where that order is impossible, as in a swap, a copy at the end does it.
void update_in_place(CallGraph& graph, const std::vector<Update>& updates, Arrays& arrays);

/// Groups the calls into as few stages as it can, and cuts each into tiles that fit the cache.
Block form_stages(CallGraph graph, const Arrays& arrays, const Target& target);

/// Prepares the routines, and gives every operand its address. Arrays whose lives don't overlap share memory, and one
/// that never leaves its tile gets only a tile's worth for each thread.
void plan_memory(Plan& plan, const Target& target);

/// A nest that copies all of one array to another.
Call copy_call(ArrayId from, ArrayId to, const Arrays& arrays);

/// The cycles of work that make one more thread worth waking, and its data worth moving.
inline constexpr double kThreadCost = 12000;

/// Sets the threads, tiles and lots of a stage whose calls have their units. Calls with the same number in `chains` are
/// cut at the same places.
void cut_into_tiles(Stage& stage, std::span<const size_t> chains, const Arrays& arrays, const Target& target);

}  // namespace cornu::plan
