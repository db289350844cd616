#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/scope.h>
#include <cornu/layers/numbers.h>

namespace cornu {
namespace {

Config nest_values(const Shape& shape, int64_t axis, const double*& next) {
  if (axis == shape.rank()) return *next++;
  Config list = Config::list();
  for (int64_t i = 0; i < shape[axis]; ++i) list.push_back(nest_values(shape, axis + 1, next));
  return list;
}

void gather_values(const Config& config, std::span<const int64_t> dims, std::vector<double>& values) {
  if (dims.empty()) {
    values.push_back(config.kind() == Config::Kind::Bool ? static_cast<double>(config.as_bool()) : config.as_real());
    return;
  }
  if (!config.is_list() || std::ssize(config.items()) != dims.front()) fail("expected lists of equal lengths");
  for (const Config& item : config.items()) gather_values(item, dims.subspan(1), values);
}

}  // namespace

Numbers::Numbers(double number) : values_(&number, Shape{}) {}
Numbers::Numbers(std::initializer_list<double> numbers) : values_(numbers, {std::ssize(numbers)}) {}

Numbers::Numbers(const Tensor& values) {
  if (!values.defined() || !values.is_concrete()) fail("expected a number, or a tensor with values");
  values_ =
      values.is_literal() ? literal_as(values, DType::Float64) : Tensor(values.to_vector<double>(), values.shape());
}

Tensor Numbers::as(DType dtype) const {
  const OutsideTrace outside;
  return ops::cast(values_, dtype);
}

Config ConfigTraits<Numbers>::write(const Numbers& numbers) {
  const std::vector<double> flat = numbers.as(DType::Float64).to_vector<double>();
  const double* next = flat.data();
  return nest_values(numbers.shape(), 0, next);
}

Numbers ConfigTraits<Numbers>::read(const Config& config) {
  const bool tagged = config.is_dict() && (config["class_name"] == "__numpy__" || config["class_name"] == "__tensor__");
  const Config& nested = tagged ? config["config"]["value"] : config;
  Ints dims;
  for (const Config* level = &nested; level != nullptr && level->is_list();) {
    dims.push_back(std::ssize(level->items()));
    level = level->items().empty() ? nullptr : level->items().data();
  }
  std::vector<double> values;
  gather_values(nested, dims, values);
  return Tensor(values, Shape(dims));
}

}  // namespace cornu
