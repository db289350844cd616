// Learns to balance a pole by proximal policy optimization (Schulman et al., 2017). One thread acts while this one
// trains. Usage: cart_pole [SEED...]

#include <cornu/cornu.h>

#include "controller.h"

#include <cstdio>

using namespace cornu;

namespace {

constexpr double kGoal = 475;
constexpr int kMostUpdates = 500;
constexpr float kDiscount = 0.99F;
constexpr float kTraceDecay = 0.95F;

Sequential network(int64_t outputs, const std::string& activation) {
  Sequential model{
      Input({4}),
      layers::Dense(64, {.activation = "tanh"}),
      layers::Dense(64, {.activation = "tanh"}),
      layers::Dense(outputs, {.activation = activation}),
  };
  model.set_threads(1);  // The controller needs a core too.
  return model;
}

/// Each row of `taken` is an action, the probability that it was drawn with, and its advantage.
Tensor clipped_objective(const Tensor& taken, const Tensor& probabilities) {
  const Tensors columns = ops::unstack(taken, 3, 1);
  const Tensor ratio = ops::sum(probabilities * ops::one_hot(ops::cast(columns[0], DType::Int32), 2), -1) / columns[1];
  const Tensor advantage = (columns[2] - ops::mean(columns[2])) / (ops::std(columns[2]) + 1e-8);
  return -ops::minimum(ratio * advantage, ops::clip(ratio, 0.8, 1.2) * advantage);
}

Tensor states_of(const Rollout& rollout, CartPole::State Rollout::Step::* which) {
  std::vector<float> values;
  for (const Rollout::Step& step : rollout.steps)
    values.insert(values.end(), (step.*which).begin(), (step.*which).end());
  return {values, {Rollout::kSteps, 4}};
}

void learn(Sequential& policy, Sequential& critic, const Rollout& rollout) {
  const Tensor states = states_of(rollout, &Rollout::Step::before);
  const std::vector<float> before = critic.predict_on_batch(states).leaf().to_vector();
  const std::vector<float> after =
      critic.predict_on_batch(states_of(rollout, &Rollout::Step::after)).leaf().to_vector();

  // Generalized advantage estimation. The reward of a step makes standing for ever worth 1.
  std::vector<std::array<float, 3>> taken(Rollout::kSteps);
  std::vector<float> returns(Rollout::kSteps);
  float advantage = 0;
  for (int64_t i = Rollout::kSteps - 1; i >= 0; --i) {
    const Rollout::Step& step = rollout.steps[i];
    const float surprise = (1 - kDiscount) + (step.failed ? 0 : kDiscount * after[i]) - before[i];
    advantage = surprise + (step.ended ? 0 : kDiscount * kTraceDecay * advantage);
    taken[i] = {static_cast<float>(step.action), step.probability, advantage};
    returns[i] = before[i] + advantage;
  }

  const FitOptions options{.batch_size = 64, .epochs = 10, .verbose = 0};
  policy.fit(states, Tensor(taken[0].data(), {Rollout::kSteps, 3}), options);
  critic.fit(states, Tensor(returns, {Rollout::kSteps, 1}), options);
}

bool balance(uint32_t seed, Latencies& latencies) {
  const auto start = std::chrono::steady_clock::now();
  set_random_seed(seed);
  Sequential policy = network(2, "softmax");
  Sequential critic = network(1, "linear");
  policy.compile({.optimizer = optimizers::Adam(3e-4), .loss = clipped_objective});
  critic.compile({.optimizer = optimizers::Adam(1e-3), .loss = "mse"});

  Predictor acting(policy, {1, 4});
  Controller controller(acting, seed, latencies);
  for (int updates = 0;; ++updates) {
    const Rollout& rollout = controller.next_rollout();
    if (rollout.score >= kGoal || updates == kMostUpdates) {
      std::printf("seed %u: %.1f of 500 steps after %d updates and %.2f s\n", seed, rollout.score, updates,
                  std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
      return rollout.score >= kGoal;
    }
    learn(policy, critic, rollout);
    acting.update();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> seeds(argv + 1, argv + argc);
  if (seeds.empty()) seeds = {"1", "2", "3"};
  Latencies latencies;
  size_t balanced = 0;
  for (const std::string& seed : seeds) balanced += balance(std::stoul(seed), latencies) ? 1 : 0;
  std::printf("%ld predictions during training: median %.2f us, 99.9th percentile %.2f us\n", latencies.count(),
              latencies.microseconds_at(0.5), latencies.microseconds_at(0.999));
  std::printf("balanced with %zu of %zu seeds\n", balanced, seeds.size());
  return balanced == seeds.size() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "cart_pole: %s\n", error.what());
  return 1;
}
