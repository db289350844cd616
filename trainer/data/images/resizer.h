#pragma once

#include <cornu/trainer/data/images.h>
#include <cornu/trainer/data/images/picture.h>

namespace cornu::data::images {

struct Interpolation;

/// Brings pictures of any size to one. It uses no op, since each new size would be planned anew and would wait for
/// the threads of the training step.
class Resizer {
 public:
  /// Checks the options about colour, size and layout.
  explicit Resizer(const ImageDatasetOptions& options);

  int64_t channels() const { return channels_; }
  /// That of a batch of `count` results.
  Shape shape(int64_t count) const;
  /// Sets all values of one result.
  void operator()(const Picture& picture, std::span<float> into) const;

 private:
  int64_t channels_;
  int64_t height_ = 0;
  int64_t width_ = 0;
  const Interpolation* interpolation_;
  bool crop_;
  bool pad_;
  bool channels_first_;
};

}  // namespace cornu::data::images
