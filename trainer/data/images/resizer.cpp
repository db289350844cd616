#include <cornu/core/format.h>
#include <cornu/trainer/data/images/resizer.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace cornu::data::images {

/// The weight of a pixel by how far its centre lies before the point that is sampled. `step` is the distance between
/// two such points. Only "area" widens with it: the others don't smooth when they shrink, as in TensorFlow.
struct Interpolation {
  std::string_view name;
  double radius;
  double (*weight)(double offset, double step);
};

namespace {

/// Mitchell and Netravali's family, with B and C in sixths. Keys's cubic is one of them.
template <int kB, int kC>
double cubic_at(double offset, double /*step*/) {
  constexpr double b = kB / 6.0;
  constexpr double c = kC / 6.0;
  const double d = std::abs(offset);
  if (d < 1) return ((((12 - (9 * b) - (6 * c)) * d) - 18 + (12 * b) + (6 * c)) * d * d) + 6 - (2 * b);
  return d < 2 ? (2 - d) * (2 - d) * ((2 * b) + (6 * c) - ((b + (6 * c)) * d)) : 0;
}

template <int kRadius>
double lanczos_at(double offset, double /*step*/) {
  const double angle = std::max(std::abs(offset), 1e-9) * std::numbers::pi;
  return std::abs(offset) < kRadius ? std::sin(angle) * std::sin(angle / kRadius) / (angle * angle) : 0;
}

double overlap_at(double offset, double step) {
  return std::max(std::min(offset + 0.5, step / 2) - std::max(offset - 0.5, -step / 2), 0.0);
}

constexpr std::array kInterpolations{
    Interpolation{"bilinear", 1, [](double offset, double) { return std::max(1 - std::abs(offset), 0.0); }},
    Interpolation{"nearest", 1, [](double offset, double) { return offset >= -0.5 && offset < 0.5 ? 1.0 : 0.0; }},
    Interpolation{"bicubic", 2, cubic_at<0, 3>},
    Interpolation{"area", 1, overlap_at},
    Interpolation{"lanczos3", 3, lanczos_at<3>},
    Interpolation{"lanczos5", 5, lanczos_at<5>},
    Interpolation{"gaussian", 2,
                  [](double offset, double) { return std::abs(offset) < 1.5 ? std::exp(-2 * offset * offset) : 0; }},
    Interpolation{"mitchellcubic", 2, cubic_at<2, 2>},
};

const Interpolation* interpolation_named(const std::string& name) {
  std::vector<std::string_view> names;
  for (const Interpolation& known : kInterpolations) {
    if (known.name == name) return &known;
    names.push_back(known.name);
  }
  fail(R"(interpolation must be one of "{}", got "{}")", join(names, R"(", ")"), name);
}

/// Some of the rows, or some of the columns.
struct Extent {
  int64_t first;
  int64_t count;

  static Extent middle(int64_t count, int64_t whole) {
    count = std::clamp<int64_t>(count, 1, whole);
    return {(whole - count) / 2, count};
  }
};

/// For each of `count` samples along an axis, the pixels that it is the weighted mean of.
class Taps {
 public:
  struct Tap {
    int64_t pixel;
    float weight;
  };

  Taps(const Interpolation& interpolation, Extent from, int64_t count) {
    const double step = static_cast<double>(from.count) / static_cast<double>(count);
    const double reach = interpolation.radius + (interpolation.weight == overlap_at ? step / 2 : 0);
    for (int64_t i = 0; i < count; ++i) {
      const double centre = (static_cast<double>(((2 * i) + 1) * from.count) / static_cast<double>(2 * count)) - 0.5;
      const int64_t last = std::min(static_cast<int64_t>(centre + reach), from.count - 1);
      double total = 0;
      for (auto pixel = static_cast<int64_t>(std::max(centre - reach, 0.0)); pixel <= last; ++pixel) {
        const double weight = interpolation.weight(centre - static_cast<double>(pixel), step);
        if (weight != 0) taps_.push_back({from.first + pixel, static_cast<float>(weight)});
        total += weight;
      }
      for (Tap& tap : std::span(taps_).subspan(starts_.back())) tap.weight /= static_cast<float>(total);
      starts_.push_back(taps_.size());
    }
  }

  std::span<const Tap> of(int64_t sample) const {
    return std::span(taps_).subspan(starts_[sample], starts_[sample + 1] - starts_[sample]);
  }

 private:
  std::vector<Tap> taps_;
  std::vector<size_t> starts_{0};
};

}  // namespace

Resizer::Resizer(const ImageDatasetOptions& options)
    : channels_(channels_of(options.color_mode)),
      interpolation_(interpolation_named(options.interpolation)),
      crop_(options.crop_to_aspect_ratio),
      pad_(options.pad_to_aspect_ratio),
      channels_first_(options.data_format == "channels_first") {
  constexpr int64_t kLongestSide = int64_t{1} << 16;
  const Ints& size = options.image_size.values();
  const auto fits = [](int64_t side) { return side >= 1 && side <= kLongestSide; };
  if ((!options.image_size.is_single() && size.size() != 2) || !std::ranges::all_of(size, fits)) {
    fail("image_size must be a height and a width from 1 to {}, got ({})", kLongestSide, join(size));
  }
  height_ = size.front();
  width_ = size.back();
  if (crop_ && pad_) fail("set crop_to_aspect_ratio or pad_to_aspect_ratio, not both");
  if (!channels_first_ && options.data_format != "channels_last") {
    fail(R"(data_format must be "channels_last" or "channels_first", got "{}")", options.data_format);
  }
}

Shape Resizer::shape(int64_t count) const {
  return channels_first_ ? Shape{count, channels_, height_, width_} : Shape{count, height_, width_, channels_};
}

void Resizer::operator()(const Picture& picture, std::span<float> into) const {
  Extent from_rows{0, picture.height};
  Extent from_columns{0, picture.width};
  Extent to_rows{0, height_};
  Extent to_columns{0, width_};
  if (crop_) {
    from_rows = Extent::middle(picture.width * height_ / width_, picture.height);
    from_columns = Extent::middle(picture.height * width_ / height_, picture.width);
  } else if (pad_) {
    // The margin is half of what is left before the size is rounded down, as in TensorFlow.
    const auto fitted = [](int64_t length, int64_t across, int64_t to_length, int64_t to_across) {
      const int64_t spare = std::max<int64_t>((to_length * across) - (length * to_across), 0);
      return Extent{spare / (2 * across), std::clamp<int64_t>(length * to_across / across, 1, to_length)};
    };
    to_rows = fitted(picture.height, picture.width, height_, width_);
    to_columns = fitted(picture.width, picture.height, width_, height_);
    std::ranges::fill(into, 0.0F);
  }

  const Taps rows(*interpolation_, from_rows, to_rows.count);
  const Taps columns(*interpolation_, from_columns, to_columns.count);
  const int64_t pixel_stride = channels_first_ ? 1 : channels_;
  const int64_t channel_stride = channels_first_ ? height_ * width_ : 1;
  std::vector<float> blend(static_cast<size_t>(picture.width * channels_));
  for (int64_t y = 0; y < to_rows.count; ++y) {
    std::ranges::fill(blend, 0.0F);
    for (const auto [row, weight] : rows.of(y)) {
      const uint8_t* values = picture.pixel(row, 0);
      for (size_t i = 0; i < blend.size(); ++i) blend[i] += weight * static_cast<float>(values[i]);
    }
    for (int64_t x = 0; x < to_columns.count; ++x) {
      const int64_t place = (((to_rows.first + y) * width_) + to_columns.first + x) * pixel_stride;
      for (int64_t channel = 0; channel < channels_; ++channel) {
        float value = 0;
        for (const auto [column, weight] : columns.of(x)) value += weight * blend[(column * channels_) + channel];
        into[place + (channel * channel_stride)] = value;
      }
    }
  }
}

}  // namespace cornu::data::images
