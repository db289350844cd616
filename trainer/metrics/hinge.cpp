#include <cornu/trainer/losses/hinge.h>
#include <cornu/trainer/metrics/hinge.h>

namespace cornu::metrics {
namespace {

const Registration kHingeMetrics([] {
  register_builtin<Hinge>("keras.metrics", "Hinge");
  register_builtin<SquaredHinge>("keras.metrics", "SquaredHinge");
  register_builtin<CategoricalHinge>("keras.metrics", "CategoricalHinge");
});

}  // namespace

Hinge::Hinge(const Options& options) : MeanMetricWrapper("Hinge", options, Direction::Down, losses::hinge) {}

SquaredHinge::SquaredHinge(const Options& options)
    : MeanMetricWrapper("SquaredHinge", options, Direction::Down, losses::squared_hinge) {}

CategoricalHinge::CategoricalHinge(const Options& options)
    : MeanMetricWrapper("CategoricalHinge", options, Direction::Down, losses::categorical_hinge) {}

}  // namespace cornu::metrics
