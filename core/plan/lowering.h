#pragma once

#include <cornu/core/plan/steps.h>

#include <unordered_map>

namespace cornu::plan {

/// A value of the graph as strides over an array.
struct View {
  ArrayId array = -1;
  int64_t offset = 0;
  Ints strides;
};

/// Turns one graph, a whole program or the inside of a loop or branch, into a block. Views cost nothing; every other
/// node becomes a loop nest of one operation, or the backend's routines; then the other steps of steps.h run.
class Lowering final : public RoutineBuilder {
 public:
  /// `repeats` says that the graph is the body of a loop in `outer`.
  Lowering(const ir::Graph& graph, Plan& plan, const Target& target, Lowering* outer = nullptr, bool repeats = false);

  ArrayId new_array(Array array);
  View dense_view(ArrayId array, ir::Value value) const;

  /// The graph's results go to `outputs` and are the next values of `states`, in the order that `states_first` says.
  Block lower(const std::vector<View>& parameters, const std::vector<ArrayId>& outputs,
              const std::vector<ArrayId>& states, bool states_first);

  const ir::Node& node() const override { return *node_; }
  const TensorSpec& input_spec(size_t i) const override { return graph_.spec(node_->inputs[i]); }
  const TensorSpec& output_spec(size_t i) const override { return graph_.spec(node_->outputs[i]); }
  Region input(size_t i) override;
  Region output(size_t i) override;
  Region temporary(DType dtype, int64_t size) override;
  bool is_invariant(size_t i) const override;
  void call(std::unique_ptr<Routine> routine, int64_t rows, double cost,
            const std::vector<Argument>& arguments) override;

 private:
  const Shape& shape_of(ir::Value value) const { return graph_.spec(value).shape; }
  kernel::Layout layout_of(ir::Value value) const;
  /// The array for a node's result: where the block's caller wants it, or a new one.
  ArrayId result_array(ir::Value value);
  Region dense_region(ir::Value value);
  void emit(Call call);
  void copy(ir::Value value, ArrayId to, const kernel::Layout& layout);
  void fill(ArrayId array, uint64_t bits);

  void lower_node();
  void lower_view();
  void lower_elementwise();
  void lower_placement();
  void lower_reduction();
  void lower_routine();
  void lower_scan();
  void lower_cond();
  void emit_control(Call call);

  const ir::Graph& graph_;
  Plan& plan_;
  Arrays& arrays_;
  const Target& target_;
  Lowering* outer_;
  bool repeats_;
  int depth_;

  const ir::Node* node_ = nullptr;
  std::vector<View> views_;
  std::unordered_map<ir::Value, ArrayId> destinations_;
  std::unordered_map<ir::Value, Region> dense_copies_;
  Calls calls_;
};

}  // namespace cornu::plan
