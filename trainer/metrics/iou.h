#pragma once
// Intersection over union, averaged over the chosen classes that occur. Places where either class number is out of
// range, or the target is `ignore_class`, don't count. As in Keras, `dtype` is that of the counts: an integer type,
// which is the default, rounds sample weights towards zero.

#include <cornu/trainer/metrics/configured.h>

namespace cornu::metrics {

#define CORNU_IOU_FIELDS_ (std::string, name, {}), (DType, dtype, DType::Int32)

/// What is sparse holds class numbers. What is not holds a score for each class along `axis`.
struct IoUOptions {
  CORNU_OPTIONS(CORNU_IOU_FIELDS_, (std::optional<int64_t>, ignore_class, {}), (bool, sparse_y_true, true),
                (bool, sparse_y_pred, true), (int64_t, axis, -1))
};

/// Over the classes `target_class_ids`.
class IoU : public ConfiguredMetric {
 public:
  using Options = IoUOptions;
  IoU(int64_t num_classes, const Ints& target_class_ids, const Options& options = {});
  static IoU from_config(const Config& config);

  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) override;
  Tensor result() const override;

 protected:
  /// `options` and `positional` are what is saved, and `settings` what applies. No `targets` stand for all classes.
  template <class O>
  IoU(std::string_view owner, const O& options, Config positional, int64_t classes, std::optional<Ints> targets,
      IoUOptions settings)
      : ConfiguredMetric(owner, options, Direction::Up, std::move(positional)),
        classes_(classes),
        targets_(std::move(targets)),
        settings_(std::move(settings)) {
    check_classes(owner);
  }

 private:
  void check_classes(std::string_view owner) const;

  int64_t classes_;
  std::optional<Ints> targets_;
  IoUOptions settings_;
  /// For each class, the sizes of the intersection and of the union.
  Variable sizes_;
};

/// Over all classes.
class MeanIoU : public IoU {
 public:
  explicit MeanIoU(int64_t num_classes, const Options& options = {});
  static MeanIoU from_config(const Config& config);
};

struct OneHotIoUOptions {
  CORNU_OPTIONS(CORNU_IOU_FIELDS_, (std::optional<int64_t>, ignore_class, {}), (bool, sparse_y_pred, false),
                (int64_t, axis, -1))
};

/// IoU against one-hot targets.
class OneHotIoU : public IoU {
 public:
  using Options = OneHotIoUOptions;
  OneHotIoU(int64_t num_classes, const Ints& target_class_ids, const Options& options = {});
  static OneHotIoU from_config(const Config& config);
};

/// MeanIoU against one-hot targets.
class OneHotMeanIoU : public IoU {
 public:
  using Options = OneHotIoUOptions;
  explicit OneHotMeanIoU(int64_t num_classes, const Options& options = {});
  static OneHotMeanIoU from_config(const Config& config);
};

struct BinaryIoUOptions {
  CORNU_OPTIONS((Ints, target_class_ids, (Ints{0, 1})), (double, threshold, 0.5, rules::kFinite), CORNU_IOU_FIELDS_)
};

/// For two classes, where a prediction at or above the threshold means class 1.
class BinaryIoU : public IoU {
 public:
  using Options = BinaryIoUOptions;
  explicit BinaryIoU(const Options& options = {});

  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {}) override;

 private:
  double threshold_;
};

}  // namespace cornu::metrics
