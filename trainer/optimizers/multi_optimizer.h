#pragma once

#include <cornu/trainer/optimizers/name_pattern.h>
#include <cornu/trainer/optimizers/optimizer.h>

namespace cornu::optimizers {

/// Chooses an optimizer by a variable's name: `OptimizerMap(SGD(), {{".*bias", Adam()}})`.
class OptimizerMap {
 public:
  using Entries = std::vector<std::pair<std::string, Ref<Optimizer>>>;

  /// Each key is a variable's name, or a regular expression for whole names.
  explicit OptimizerMap(Ref<Optimizer> default_optimizer, Entries optimizer_map = {});

  /// The optimizer under that very name, or else under the pattern that matches, or else the default. Several patterns
  /// that match are an error.
  const Ref<Optimizer>& operator[](const std::string& name) const;
  const Ref<Optimizer>& default_optimizer() const { return default_; }
  const Entries& entries() const { return entries_; }

 private:
  Ref<Optimizer> default_;
  Entries entries_;
  std::vector<NamePattern> patterns_;
};

struct MultiOptimizerOptions {
  CORNU_OPTIONS((std::optional<double>, loss_scale_factor, {}, rules::kPositive), (std::string, name, {}))
};

/// Leaves each variable to the optimizer that a map chooses. It has no learning rate of its own.
class MultiOptimizer : public Optimizer {
 public:
  using Options = MultiOptimizerOptions;
  explicit MultiOptimizer(OptimizerMap optimizer_map, const Options& options = {});
  static MultiOptimizer from_config(const Config& config);
  Config get_config() const override;

  const OptimizerMap& optimizer_map() const { return map_; }
  Tensor learning_rate() const override { return {}; }
  /// An error: set that of an optimizer in the map.
  void set_learning_rate(double rate) override;

 protected:
  void build_slots(const Variables& variables) override;
  void update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) override;

 private:
  void hold(const Ref<Optimizer>& optimizer);
  /// For each inner optimizer, the positions of its variables.
  std::vector<std::vector<size_t>> share_out(const Variables& variables) const;

  OptimizerMap map_;
};

}  // namespace cornu::optimizers
