#pragma once

#include <cornu/core/registry.h>
#include <cornu/core/variable.h>

namespace cornu {

/// A statistic gathered over batches. Its state is in variables, so that it can be part of a compiled step.
/// It can be moved but not copied; share it through a Ref.
class Metric {
 public:
  using Family = Metric;
  static constexpr std::string_view kFamily = "metric";

  /// Which way is better.
  enum class Direction : uint8_t { Unknown, Up, Down };

  /// With no name, it is named after its class.
  explicit Metric(std::string name = {}, DType dtype = DType::Float32);
  Metric(Metric&&) noexcept;
  Metric& operator=(Metric&&) noexcept;
  virtual ~Metric();

  /// Takes in one batch. `sample_weight` may be undefined.
  virtual void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) = 0;
  /// The statistic over all batches since the last reset.
  virtual Tensor result() const = 0;
  /// What the logs show: by default `result()` under the metric's name.
  virtual std::vector<std::pair<std::string, Tensor>> named_results() const;
  /// By default zeroes its own variables, and resets the metrics that it holds.
  virtual void reset_state();
  virtual Direction direction() const { return Direction::Unknown; }
  /// The name and dtype. A subclass adds its own arguments.
  virtual Config get_config() const;

  const std::string& name() const;
  void set_name(std::string name) { name_ = std::move(name); }
  DType dtype() const { return dtype_; }
  /// Its own variables, then those of the metrics that it holds.
  Variables variables() const;
  /// The metrics that it holds.
  const std::vector<Ref<Metric>>& metrics() const { return metrics_; }

  /// For Ref and the registry.
  void settle_name() const { name(); }
  void restore_base_config(const Config& config);

 protected:
  /// A new variable of zeros, by default of the metric's dtype. It can be made inside a trace.
  Variable add_variable(std::string name, const Shape& shape = {}, std::optional<DType> dtype = std::nullopt);

  /// Holds a temporary or a Ref, and returns a Ref to it.
  template <class M>
  auto add_metric(M&& metric) {
    Ref held = std::forward<M>(metric);
    metrics_.emplace_back(held);
    return held;
  }

 private:
  mutable std::string name_;
  DType dtype_;
  Variables variables_;
  std::vector<Ref<Metric>> metrics_;
};

namespace metrics {
using cornu::Metric;
}

}  // namespace cornu
