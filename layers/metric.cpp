#include <cornu/core/ops/creation.h>
#include <cornu/layers/metric.h>

#include <algorithm>

namespace cornu {

Metric::Metric(std::string name, DType dtype) : name_(std::move(name)), dtype_(dtype) {}
Metric::Metric(Metric&&) noexcept = default;
Metric& Metric::operator=(Metric&&) noexcept = default;
Metric::~Metric() = default;

const std::string& Metric::name() const {
  if (name_.empty()) name_ = unique_name(snake_case(class_name_of(typeid(*this))));
  return name_;
}

std::vector<std::pair<std::string, Tensor>> Metric::named_results() const { return {{name(), result()}}; }

void Metric::reset_state() {
  for (const Variable& variable : variables_) variable.assign(ops::zeros(variable.shape(), variable.dtype()));
  for (const Ref<Metric>& metric : metrics_) metric->reset_state();
}

Config Metric::get_config() const { return Config::dict({{"name", name()}, {"dtype", write_config(dtype_)}}); }

void Metric::restore_base_config(const Config& config) {
  ConfigReader reader(config);
  reader.take_into("name", name_);
  // Its variables have been made, so their type is settled.
  reader.allow({{"dtype", write_config(dtype_)}}).finish();
}

Variables Metric::variables() const {
  Variables all = variables_;
  for (const Ref<Metric>& metric : metrics_) {
    for (const Variable& variable : metric->variables()) {
      if (std::ranges::find(all, variable) == all.end()) all.push_back(variable);
    }
  }
  return all;
}

Variable Metric::add_variable(std::string name, const Shape& shape, std::optional<DType> dtype) {
  // An automatic name has to wait until the whole object is made.
  if (!name_.empty()) name.insert(0, name_ + "/");
  return variables_.emplace_back(
      Variable::zeros({shape, dtype.value_or(dtype_)}, {.name = std::move(name), .trainable = false}));
}

}  // namespace cornu
