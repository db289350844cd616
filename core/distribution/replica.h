#pragma once

#include <cornu/core/backend.h>
#include <cornu/core/distribution/group.h>

namespace cornu::distribution {

/// The rows of a batch of such inputs: those of the first that has an axis, or else 0.
int64_t batch_rows(std::span<const TensorSpec> inputs);

/// What a Program does to run as one of a group's ranks.
class Replica {
 public:
  using Used = std::vector<std::pair<Variable, bool>>;

  /// Rewrites the computation, as it was traced, into this rank's part.
  Replica(Group& group, Computation& computation, const Backend& backend);

  const Group* group() const { return group_.get(); }
  /// Whether the rank takes only its share of an input's rows.
  bool splits(const TensorSpec& input) const { return rows_ > 0 && input.shape.rank() > 0 && input.shape[0] == rows_; }
  /// What the rank's part takes of such an input.
  TensorSpec share_of(const TensorSpec& input) const;
  Tensor share_of(const Tensor& input) const;
  void require_one_batch_size(std::span<const TensorSpec> inputs) const;
  /// Runs the rank's part on its rows of each batch. Each step gives so many bytes of each output.
  void run(const Executable& part, RunArguments arguments, std::span<const size_t> output_bytes) const;

  /// Checks that all ranks are about to run the same steps. Each variable that any of them has changed on its own
  /// gets rank 0's value.
  void meet(const Used& variables, int64_t steps) const;
  /// Notes that the variables are now the same on all ranks.
  void settle(const Used& variables) const;

 private:
  std::shared_ptr<Group> group_;
  int64_t rows_;
  std::string kind_;
  std::string inputs_;
  std::string model_;
};

}  // namespace cornu::distribution
