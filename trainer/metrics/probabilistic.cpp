#include <cornu/trainer/losses/probabilistic.h>
#include <cornu/trainer/metrics/probabilistic.h>

namespace cornu::metrics {
namespace {

const Registration kProbabilisticMetrics([] {
  register_builtin<KLDivergence>("keras.metrics", "KLDivergence");
  register_builtin<Poisson>("keras.metrics", "Poisson");
});

}  // namespace

KLDivergence::KLDivergence(const Options& options)
    : MeanMetricWrapper("KLDivergence", options, Direction::Down, losses::kl_divergence) {}

Poisson::Poisson(const Options& options) : MeanMetricWrapper("Poisson", options, Direction::Down, losses::poisson) {}

}  // namespace cornu::metrics
