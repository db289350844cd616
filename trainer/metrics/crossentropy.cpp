#include <cornu/trainer/metrics/crossentropy.h>

namespace cornu::metrics {
namespace {

const Registration kCrossentropyMetrics([] {
  register_builtin<BinaryCrossentropy>("keras.metrics", "BinaryCrossentropy", {"bce", "BCE"});
  register_builtin<CategoricalCrossentropy>("keras.metrics", "CategoricalCrossentropy");
  register_builtin<SparseCategoricalCrossentropy>("keras.metrics", "SparseCategoricalCrossentropy");
});

}  // namespace

BinaryCrossentropy::BinaryCrossentropy(const Options& options)
    : MeanMetricWrapper(
          "BinaryCrossentropy", options, Direction::Down, [options](const Tensor& y_true, const Tensor& y_pred) {
            return losses::binary_crossentropy(y_true, y_pred, options.from_logits, options.label_smoothing);
          }) {}

CategoricalCrossentropy::CategoricalCrossentropy(const Options& options)
    : MeanMetricWrapper("CategoricalCrossentropy", options, Direction::Down,
                        [options](const Tensor& y_true, const Tensor& y_pred) {
                          return losses::categorical_crossentropy(y_true, y_pred, options.from_logits,
                                                                  options.label_smoothing, options.axis);
                        }) {}

SparseCategoricalCrossentropy::SparseCategoricalCrossentropy(const Options& options)
    : MeanMetricWrapper("SparseCategoricalCrossentropy", options, Direction::Down,
                        [options](const Tensor& y_true, const Tensor& y_pred) {
                          return losses::sparse_categorical_crossentropy(y_true, y_pred, options.from_logits,
                                                                         options.ignore_class, options.axis);
                        }) {}

}  // namespace cornu::metrics
