#pragma once
// The nodes that are not loop nests. Each function adds the calls for the builder's node.

#include <cornu/backends/cpu/routine.h>
#include <cornu/core/plan/target.h>

#include <utility>

namespace cornu::cpu {

/// About what one core does in a cycle of a matrix product or convolution.
inline constexpr double kMultiplyAddsPerCycle = 14;

void lower_matmul(plan::RoutineBuilder& builder);
/// Whether the node is a convolution that has a routine. Others become patches and matrix products.
bool claims_convolution(const ir::Graph& graph, const ir::Node& node);
void lower_convolution(plan::RoutineBuilder& builder);
void lower_window(plan::RoutineBuilder& builder);
void lower_ordering(plan::RoutineBuilder& builder);
void lower_indexing(plan::RoutineBuilder& builder);
void lower_check(plan::RoutineBuilder& builder);
void lower_collective(plan::RoutineBuilder& builder);

/// A routine that needs no preparation.
template <class F>
std::unique_ptr<plan::Routine> make_routine(std::string description, F function, size_t scratch_bytes = 0) {
  class Plain final : public Routine {
   public:
    Plain(std::string text, F run, size_t scratch) : text_(std::move(text)), run_(std::move(run)), scratch_(scratch) {}
    std::string describe() const override { return text_; }
    size_t prepare(int64_t /*rows*/) override { return scratch_; }
    void run(const Tile& tile) const override { run_(tile); }

   private:
    std::string text_;
    F run_;
    size_t scratch_;
  };
  return std::make_unique<Plain>(std::move(description), std::move(function), scratch_bytes);
}

/// Each of the node's operands and then each of its results, all cut by rows.
std::vector<plan::Argument> all_by_rows(plan::RoutineBuilder& builder);
/// The primitive's name and its operands' shapes.
std::string describe_node(const plan::RoutineBuilder& builder);

}  // namespace cornu::cpu
