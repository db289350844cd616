#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/preprocessing/resizing.h>

namespace cornu::layers {
namespace {

const Registration kFixedSizes([] {
  register_builtin<Resizing>("keras.layers", "Resizing");
  register_builtin<CenterCrop>("keras.layers", "CenterCrop");
  register_builtin<RandomCrop>("keras.layers", "RandomCrop");
});

template <class L, class Options>
L from_height_and_width(ConfigReader reader) {
  return from_positional<L, Options, int64_t, int64_t>(std::move(reader), {"height", "width"});
}

}  // namespace

FixedSizeImages::FixedSizeImages(std::string_view owner, int64_t height, int64_t width, const std::string& data_format,
                                 const LayerOptions& options)
    : ImageLayer(data_format, options),
      height_(checked(owner, "height", height, rules::kPositive)),
      width_(checked(owner, "width", width, rules::kPositive)) {}

Config FixedSizeImages::size_config() const {
  return with_entries(Layer::get_config(), {{"height", height_}, {"width", width_}});
}

ImageLayer::Change FixedSizeImages::cropped_and_resized() const {
  return [this](const Tensor& x, Content content) {
    return ops::image::resize(x, {height_, width_}, content == Content::Masks ? "nearest" : "bilinear", false, true);
  };
}

Resizing::Resizing(int64_t height, int64_t width, const ResizingOptions& options)
    : FixedSizeImages("Resizing", height, width, options.data_format, options), options_(checked("Resizing", options)) {
  if (options.crop_to_aspect_ratio && options.pad_to_aspect_ratio) {
    fail("Resizing: crop_to_aspect_ratio and pad_to_aspect_ratio can't both be true");
  }
}

Resizing Resizing::from_config(const Config& config) {
  return from_height_and_width<Resizing, ResizingOptions>(image_reader(config));
}

Config Resizing::get_config() const { return write_options(options_, size_config()); }

ImageLayer::Change Resizing::choose_change(const Shape& /*batch*/, bool /*training*/) const {
  return [this](const Tensor& x, Content content) {
    return ops::image::resize(x, {height(), width()}, content == Content::Masks ? "nearest" : options_.interpolation,
                              options_.antialias, options_.crop_to_aspect_ratio, options_.pad_to_aspect_ratio,
                              options_.fill_mode, options_.fill_value);
  };
}

CenterCrop::CenterCrop(int64_t height, int64_t width, const DataFormatOptions& options)
    : FixedSizeImages("CenterCrop", height, width, options.data_format, options),
      options_(checked("CenterCrop", options)) {}

CenterCrop CenterCrop::from_config(const Config& config) {
  return from_height_and_width<CenterCrop, DataFormatOptions>(image_reader(config));
}

Config CenterCrop::get_config() const { return write_options(options_, size_config()); }

ImageLayer::Change CenterCrop::choose_change(const Shape& batch, bool /*training*/) const {
  if (!fits_in(batch)) return cropped_and_resized();
  const auto middle = [](int64_t length, int64_t kept) { return Slice{(length - kept) / 2, (length + kept) / 2}; };
  return [rows = middle(batch[1], height()), columns = middle(batch[2], width())](const Tensor& x, Content) {
    return x[{Slice{}, rows, columns}];
  };
}

RandomCrop::RandomCrop(int64_t height, int64_t width, const RandomCropOptions& options)
    : FixedSizeImages("RandomCrop", height, width, options.data_format, options),
      options_(checked("RandomCrop", options)),
      generator_(add_seed_generator(options.seed)) {}

RandomCrop RandomCrop::from_config(const Config& config) {
  return from_height_and_width<RandomCrop, RandomCropOptions>(image_reader(config));
}

Config RandomCrop::get_config() const { return write_options(options_, size_config()); }

ImageLayer::Change RandomCrop::choose_change(const Shape& batch, bool training) const {
  if (!training) return {};
  if (!fits_in(batch)) return cropped_and_resized();
  const auto stretch = [&](int64_t length, int64_t kept) {
    return ops::arange(kept) + random::randint({}, 0, length - kept + 1, DType::Int32, generator_);
  };
  const Tensor rows = stretch(batch[1], height());
  const Tensor columns = stretch(batch[2], width());
  return [=](const Tensor& x, Content) { return ops::take(ops::take(x, rows, 1), columns, 2); };
}

}  // namespace cornu::layers
