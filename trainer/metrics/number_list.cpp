#include <cornu/core/format.h>
#include <cornu/layers/numbers.h>
#include <cornu/trainer/metrics/number_list.h>

namespace cornu {

Config ConfigTraits<metrics::NumberList>::write(const metrics::NumberList& numbers) {
  if (numbers.empty()) return {};
  return numbers.is_single() ? Config(numbers.values()[0]) : write_config(numbers.values());
}

metrics::NumberList ConfigTraits<metrics::NumberList>::read(const Config& config) {
  if (config.is_null()) return {};
  const Tensor values = read_config<Numbers>(config).as(DType::Float64);
  if (values.rank() > 1) fail("expected a number or a list of numbers, got shape {}", values.shape());
  return values.rank() == 0 ? metrics::NumberList(values.item()) : metrics::NumberList(values.to_vector<double>());
}

}  // namespace cornu
