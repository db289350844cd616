#include <cornu/core/format.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/preprocessing/augmentation.h>

#include <algorithm>

namespace cornu::layers {

Augmentation::Augmentation(std::optional<int64_t> seed, const std::string& data_format, const LayerOptions& options)
    : ImageLayer(data_format, options), generator_(add_seed_generator(seed)) {}

ImageLayer::Change Augmentation::choose_change(const Shape& batch, bool training) const {
  return training ? draw_change(batch) : Change();
}

Tensor Augmentation::draw(const Shape& batch, Interval interval) const {
  return random::uniform({batch[0], 1, 1, 1}, interval.low, interval.high, DType::Float32, generator_);
}

Augmentation::Interval Augmentation::interval_of(std::string_view owner, std::string_view name, const Numbers& factor,
                                                 const Rule& rule) {
  const Config given = write_config(factor);
  if (!given.is_number() && factor.shape() != Shape{2}) {
    fail("{}: {} must be a number or a pair, got {}", owner, name, given);
  }
  check_argument(owner, name, given, rule);
  const double first = given.is_number() ? -given.as_real() : given.items().front().as_real();
  const double second = given.is_number() ? -first : given.items().back().as_real();
  return {std::min(first, second), std::max(first, second)};
}

}  // namespace cornu::layers
