#pragma once

#include <cornu/core/registry.h>
#include <cornu/core/tensor.h>

namespace cornu {

/// A learning rate as a formula of the step's number, which becomes part of the compiled step. A subclass overrides
/// `call`; Keras's own are in `schedules.h`.
class LearningRateSchedule {
 public:
  using Family = LearningRateSchedule;
  static constexpr std::string_view kFamily = "schedule";

  virtual ~LearningRateSchedule() = default;
  /// The rate for a step, counted from 0, in float32.
  Tensor operator()(const Tensor& step) const;
  virtual Config get_config() const { return Config::dict(); }

 protected:
  /// `step` is float64, which holds any count exactly.
  virtual Tensor call(const Tensor& step) const = 0;
};

/// A schedule, or a Ref to one.
template <class T>
concept ScheduleArgument = !std::is_convertible_v<T, std::string_view> && !std::is_null_pointer_v<T> &&
                           std::is_convertible_v<T, Ref<LearningRateSchedule>>;

/// An optimizer's first learning rate, or its schedule.
struct LearningRate {
  LearningRate(double rate) : value(rate) {}
  template <ScheduleArgument Schedule>
  LearningRate(Schedule given) : schedule(std::move(given)) {
    if (!schedule) detail::throw_empty_ref();
  }

  double value = 0;
  /// Empty for a number.
  Ref<LearningRateSchedule> schedule = {};
};

template <>
struct ConfigTraits<LearningRate> {
  static Config write(const LearningRate& rate);
  static LearningRate read(const Config& config);
};

}  // namespace cornu
