#include <cornu/core/ops/ops.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/preprocessing/random_geometry.h>
#include <cornu/layers/shared_fields.h>

#include <numbers>

namespace cornu::layers {
namespace {

const Registration kRandomGeometries([] {
  register_builtin<RandomFlip>("keras.layers", "RandomFlip");
  register_builtin<RandomTranslation>("keras.layers", "RandomTranslation");
  register_builtin<RandomRotation>("keras.layers", "RandomRotation");
  register_builtin<RandomZoom>("keras.layers", "RandomZoom");
});

constexpr Rule kFlipMode = rules::one_of(R"("horizontal", "vertical" or "horizontal_and_vertical")");
constexpr Rule kZoomFactor{"above -1 and at most 1",
                           [](const Config& value) { return value.as_real() > -1 && value.as_real() <= 1; }};

}  // namespace

RandomFlip::RandomFlip(std::string mode, const RandomFlipOptions& options)
    : Augmentation(options.seed, options.data_format, options),
      mode_(checked("RandomFlip", "mode", std::move(mode), kFlipMode)),
      options_(checked("RandomFlip", options)) {}

RandomFlip RandomFlip::from_config(const Config& config) {
  return from_defaulted<RandomFlip, RandomFlipOptions, std::string>(image_reader(config), "mode",
                                                                    "horizontal_and_vertical");
}

Config RandomFlip::get_config() const {
  return write_options(options_, with_entries(Layer::get_config(), {{"mode", mode_}}));
}

ImageLayer::Change RandomFlip::draw_change(const Shape& batch) const {
  const Ints axes = mode_ == "horizontal" ? Ints{2} : mode_ == "vertical" ? Ints{1} : Ints{1, 2};
  const Tensor flipped = draw(batch, {0, 1}) < 0.5;
  return [=](const Tensor& x, Content) { return ops::where(flipped, ops::flip(x, axes), x); };
}

RandomWarp::RandomWarp(std::string_view owner, const WarpOptions& options)
    : Augmentation(options.seed, options.data_format, options), options_(checked(owner, options)) {}

Config RandomWarp::warp_config(std::initializer_list<Config::Entry> factors) const {
  return write_options(options_, with_entries(Layer::get_config(), factors));
}

ImageLayer::Change RandomWarp::draw_change(const Shape& batch) const {
  const Affine a = draw_affine(batch);
  const double x = static_cast<double>(batch[2] - 1) / 2;
  const double y = static_cast<double>(batch[1] - 1) / 2;
  Tensors columns{a.xx, a.xy, x - (a.xx * x) - (a.xy * y) + a.dx, a.yx, a.yy, y - (a.yx * x) - (a.yy * y) + a.dy,
                  0.0,  0.0};
  for (Tensor& column : columns) column = ops::broadcast_to(column, {batch[0], 1, 1, 1});
  const Tensor transform = ops::reshape(ops::concatenate(columns, -1), {batch[0], 8});
  return [this, transform](const Tensor& images, Content content) {
    const std::string interpolation = content == Content::Masks ? "nearest" : options_.interpolation;
    return ops::image::affine_transform(images, transform, interpolation, options_.fill_mode, options_.fill_value);
  };
}

RandomTranslation::RandomTranslation(const Numbers& height_factor, const Numbers& width_factor,
                                     const WarpOptions& options)
    : RandomWarp("RandomTranslation", options),
      height_factor_(height_factor),
      width_factor_(width_factor),
      down_(interval_of("RandomTranslation", "height_factor", height_factor, rules::kSignedUnit)),
      right_(interval_of("RandomTranslation", "width_factor", width_factor, rules::kSignedUnit)) {}

RandomTranslation RandomTranslation::from_config(const Config& config) {
  return from_positional<RandomTranslation, WarpOptions, Numbers, Numbers>(image_reader(config),
                                                                           {"height_factor", "width_factor"});
}

Config RandomTranslation::get_config() const {
  return warp_config({{"height_factor", write_config(height_factor_)}, {"width_factor", write_config(width_factor_)}});
}

RandomWarp::Affine RandomTranslation::draw_affine(const Shape& batch) const {
  return {.dx = draw(batch, right_) * -batch[2], .dy = draw(batch, down_) * -batch[1]};
}

RandomRotation::RandomRotation(const Numbers& factor, const WarpOptions& options)
    : RandomWarp("RandomRotation", options),
      turns_(interval_of("RandomRotation", "factor", factor, rules::kSignedUnit)) {}

RandomRotation RandomRotation::from_config(const Config& config) {
  return from_positional<RandomRotation, WarpOptions, Numbers>(image_reader(config), {"factor"});
}

Config RandomRotation::get_config() const { return warp_config({{"factor", Config::list({turns_.low, turns_.high})}}); }

RandomWarp::Affine RandomRotation::draw_affine(const Shape& batch) const {
  const Tensor angle = draw(batch, turns_) * (2 * std::numbers::pi);
  const Tensor cosine = ops::cos(angle);
  const Tensor sine = ops::sin(angle);
  return {.xx = cosine, .xy = -sine, .yx = sine, .yy = cosine};
}

RandomZoom::RandomZoom(const Numbers& height_factor, const RandomZoomOptions& options)
    : RandomWarp("RandomZoom", detail::shared_fields<WarpOptions>(options)),
      height_factor_(height_factor),
      width_factor_(options.width_factor),
      height_(interval_of("RandomZoom", "height_factor", height_factor, kZoomFactor)) {
  if (width_factor_) width_ = interval_of("RandomZoom", "width_factor", *width_factor_, kZoomFactor);
}

RandomZoom RandomZoom::from_config(const Config& config) {
  return from_positional<RandomZoom, RandomZoomOptions, Numbers>(image_reader(config), {"height_factor"});
}

Config RandomZoom::get_config() const {
  return warp_config({{"height_factor", write_config(height_factor_)}, {"width_factor", write_config(width_factor_)}});
}

RandomWarp::Affine RandomZoom::draw_affine(const Shape& batch) const {
  const Tensor vertical = draw(batch, height_) + 1;
  return {.xx = width_ ? draw(batch, *width_) + 1 : vertical, .yy = vertical};
}

}  // namespace cornu::layers
