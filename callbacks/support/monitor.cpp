#include <cornu/callbacks/support/monitor.h>
#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/trainer.h>

#include <algorithm>
#include <cmath>

namespace cornu::callbacks {
namespace {

using Direction = Metric::Direction;

Direction direction_of(const Trainer& model, std::string_view key) {
  if (key.starts_with("val_")) key.remove_prefix(4);
  if (key == "loss") return Direction::Down;
  std::vector<Ref<Metric>> metrics = model.metrics();
  if (const Ref<Metric> compiled = model.compile_metrics()) {
    metrics.insert(metrics.end(), compiled->metrics().begin(), compiled->metrics().end());
  }
  // The model's keys may have an output's name or "weighted_" before the metric's, so the longest match decides.
  const std::vector<std::string> keys = model.metrics_names();
  const bool from_model = std::ranges::find(keys, key) != keys.end();
  Direction direction = Direction::Unknown;
  size_t longest = 0;
  for (const Ref<Metric>& metric : metrics) {
    const std::string& name = metric->name();
    if (key != name && !(from_model && key.ends_with("_" + name))) continue;
    if (name.size() > longest) direction = metric->direction();
    if (name.size() == longest && direction != metric->direction()) direction = Direction::Unknown;
    longest = std::max(longest, name.size());
  }
  return direction == Direction::Unknown && from_model && key.ends_with("_loss") ? Direction::Down : direction;
}

}  // namespace

Monitor::Monitor(std::string owner, std::string name, std::string mode, double min_delta)
    : owner_(std::move(owner)), name_(std::move(name)), mode_(std::move(mode)), min_delta_(std::abs(min_delta)) {
  begin();
}

void Monitor::begin() {
  direction_ = Direction::Unknown;
  if (mode_ != "auto") direction_ = mode_ == "max" ? Direction::Up : Direction::Down;
  warned_ = false;
}

std::optional<double> Monitor::read(const Trainer& model, const Logs& logs) {
  if (direction_ == Direction::Unknown) direction_ = direction_of(model, name_);
  const bool logged = logs.contains(name_);
  const auto absence = [&] {
    return strformat(R"({}: the monitored value "{}" is not in the logs, which have: {})", owner_, name_,
                     join(logs.names()));
  };
  if (direction_ == Direction::Unknown) {
    if (!logged) fail("{}", absence());
    fail(R"({}: can't tell whether "{}" should rise or fall. Give mode "max" or "min")", owner_, name_);
  }
  if (!logged) {
    if (!std::exchange(warned_, true)) write_log(LogLevel::Warning, absence());
    return std::nullopt;
  }
  const std::span<const double> values = logs.values(logs.position(name_));
  if (values.size() != 1) fail(R"({}: can't monitor "{}", which has {} values)", owner_, name_, values.size());
  return values[0];
}

bool Monitor::beats(double value, std::optional<double> other) const {
  if (!other) return !std::isnan(value);
  return direction_ == Direction::Up ? value - min_delta_ > *other : value + min_delta_ < *other;
}

bool Monitor::offer(double value) {
  const bool better = beats(value, best_);
  if (better) best_ = value;
  return better;
}

}  // namespace cornu::callbacks
