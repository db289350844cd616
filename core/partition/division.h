#pragma once

#include <cornu/core/partition/form.h>

namespace cornu::partition {

/// Which forms of each of a graph's values the ranks compute. It is the same for every rank.
///
/// Forms spread forwards from the parameters. What depends on no row, such as a dropout mask, starts out whole. The
/// wish for a share of it then spreads backwards, so that no rank computes more than it uses.
class Division {
 public:
  /// One way in which the ranks compute a node.
  struct Way {
    /// Of the operands and then the results.
    Forms forms;
    /// For a loop or a branch; none if it is all whole.
    std::vector<Division> regions = {};
  };

  /// Spreads the forms forwards. The graph must outlive this.
  Division(const ir::Graph& graph, const Forms& parameters, int64_t rows);
  /// Says in which forms the results are wanted, and spreads the wishes backwards. It is called once.
  void want_results(Forms forms);

  const ir::Graph& graph() const { return *graph_; }
  const Forms& parameter_forms() const { return parameters_; }
  Forms result_forms() const;
  /// Those of the node at that position.
  const std::vector<Way>& ways(size_t node) const { return ways_[node]; }
  const Forms& wanted(ir::Value value) const { return wanted_[value]; }
  /// Whether the ranks must exchange anything.
  bool communicates() const { return communicates_; }
  /// A node that mixes the rows of a large operand, which every rank therefore needs whole; or null.
  const ir::Node* costly_mixer() const { return costly_mixer_; }

 private:
  Forms forms_of(const ir::Values& values) const;
  Way choose_way(const ir::Node& node);
  std::optional<Way> keep_partial(const ir::Node& node) const;
  std::optional<Way> divide_scan(const ir::Node& node) const;
  std::optional<Way> divide_cond(const ir::Node& node) const;
  std::vector<Way> narrow_ways(const ir::Node& node) const;
  void want(ir::Value value, const Form& form);

  const ir::Graph* graph_;
  int64_t rows_;
  Forms parameters_;
  std::optional<Forms> results_;
  std::vector<int> uses_;
  /// The form that each value has by nature.
  Forms forms_;
  std::vector<Forms> wanted_;
  std::vector<std::vector<Way>> ways_;
  bool communicates_ = false;
  const ir::Node* costly_mixer_ = nullptr;
};

}  // namespace cornu::partition
