#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/preprocessing/random_color.h>

namespace cornu::layers {
namespace {
const Registration kRandomColors([] {
  register_builtin<RandomBrightness>("keras.layers", "RandomBrightness");
  register_builtin<RandomContrast>("keras.layers", "RandomContrast");
});
}  // namespace

RandomColor::RandomColor(std::string_view owner, Interval factor, const RandomColorOptions& options)
    : Augmentation(options.seed, options.data_format, options),
      factor_(factor),
      value_range_(interval_of(owner, "value_range", options.value_range, rules::kFinite)),
      options_(checked(owner, options)) {
  if (options.value_range.shape().rank() == 0) {
    fail("{}: value_range must be a pair, got {}", owner, write_config(options.value_range));
  }
}

Config RandomColor::get_config() const {
  return write_options(options_,
                       with_entries(Layer::get_config(), {{"factor", Config::list({factor_.low, factor_.high})}}));
}

ImageLayer::Change RandomColor::clipped(std::function<Tensor(const Tensor&)> shade) const {
  return [shade = std::move(shade), range = value_range_](const Tensor& x, Content content) {
    return content == Content::Masks ? x : ops::clip(shade(x), range.low, range.high);
  };
}

RandomBrightness::RandomBrightness(const Numbers& factor, const RandomColorOptions& options)
    : RandomColor("RandomBrightness", interval_of("RandomBrightness", "factor", factor, rules::kSignedUnit), options) {}

RandomBrightness RandomBrightness::from_config(const Config& config) {
  return from_positional<RandomBrightness, RandomColorOptions, Numbers>(image_reader(config), {"factor"});
}

ImageLayer::Change RandomBrightness::draw_change(const Shape& batch) const {
  const Tensor shift = ops::cast(draw(batch, factor()) * (value_range().high - value_range().low), compute_dtype());
  return clipped([=](const Tensor& x) { return x + shift; });
}

RandomContrast::RandomContrast(const Numbers& factor, const RandomColorOptions& options)
    : RandomColor("RandomContrast", contrast_factor(factor), options) {}

Augmentation::Interval RandomContrast::contrast_factor(const Numbers& factor) {
  const bool single = factor.shape().rank() == 0;
  const Interval given =
      interval_of("RandomContrast", "factor", factor, single ? rules::kUnitInterval : rules::kNonNegative);
  if (given.low > 1) fail("RandomContrast: factor must have a number up to 1, got {}", write_config(factor));
  return {single ? 0 : given.low, given.high};
}

RandomContrast RandomContrast::from_config(const Config& config) {
  return from_positional<RandomContrast, RandomColorOptions, Numbers>(image_reader(config), {"factor"});
}

ImageLayer::Change RandomContrast::draw_change(const Shape& batch) const {
  const Tensor gain = ops::cast(draw(batch, {1 - factor().low, 1 + factor().high}), compute_dtype());
  return clipped([=](const Tensor& x) {
    const Tensor mean = ops::mean(x, {1, 2}, true);
    return ((x - mean) * gain) + mean;
  });
}

}  // namespace cornu::layers
