#pragma once

#include <cornu/layers/numbers.h>
#include <cornu/layers/preprocessing/image_layer.h>

namespace cornu::layers {

/// An ImageLayer that makes a random change to each image in training, and none otherwise.
class Augmentation : public ImageLayer {
 protected:
  /// A range to draw from.
  struct Interval {
    double low;
    double high;
  };

  Augmentation(std::optional<int64_t> seed, const std::string& data_format, const LayerOptions& options);
  /// The change for a batch of that shape, channels last.
  virtual Change draw_change(const Shape& batch) const = 0;
  Change choose_change(const Shape& batch, bool training) const final;
  /// A number for each image of the batch, spread evenly over the interval, in shape (batch, 1, 1, 1).
  Tensor draw(const Shape& batch, Interval interval) const;

  /// The interval of an argument that is a pair, in either order, or a number f, which stands for {-f, f}.
  static Interval interval_of(std::string_view owner, std::string_view name, const Numbers& factor, const Rule& rule);

 private:
  random::SeedGenerator generator_;
};

}  // namespace cornu::layers

namespace cornu::rules {
inline constexpr Rule kSignedUnit{"from -1 to 1",
                                  [](const Config& value) { return value.as_real() >= -1 && value.as_real() <= 1; }};
}  // namespace cornu::rules
