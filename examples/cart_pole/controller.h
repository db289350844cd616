#pragma once

#include <cornu/cornu.h>

#include "cart_pole.h"

#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>

/// Consecutive steps of the controller, across episodes.
struct Rollout {
  static constexpr int64_t kSteps = 2048;
  struct Step {
    CartPole::State before;
    CartPole::State after;
    int action;
    /// With which the action was drawn.
    float probability;
    bool failed;
    bool ended;
  };

  std::vector<Step> steps = std::vector<Step>(kSteps);
  /// The mean length of the 100 episodes that had ended last.
  double score = 0;
};

/// Counts durations to the nearest 10 ns, and those above 1 ms as that.
class Latencies {
 public:
  void add(std::chrono::nanoseconds time) { ++counts_[std::min<size_t>((time.count() + 5) / 10, counts_.size() - 1)]; }
  int64_t count() const { return std::reduce(counts_.begin(), counts_.end()); }
  double microseconds_at(double share) const {
    size_t bin = 0;
    for (auto left = std::llround(share * static_cast<double>(count())); left > counts_[bin];) left -= counts_[bin++];
    return static_cast<double>(bin) / 100;
  }

 private:
  std::vector<int64_t> counts_ = std::vector<int64_t>(100'001);
};

/// A thread that balances the pole without a pause, and never waits for the one that trains.
class Controller {
 public:
  /// `latencies` gets the time of each prediction that is made while the other thread is not waiting for a rollout.
  Controller(cornu::Predictor& policy, uint32_t seed, Latencies& latencies)
      : thread_([&, this, seed](const std::stop_token& stop) { act(stop, policy, seed, latencies); }) {}

  /// Waits for the rollout that is under way, which stays valid until the next call. Those before it are dropped.
  const Rollout& next_rollout() {
    wanted_ = true;
    wanted_.wait(true);
    return finished_;
  }

 private:
  void act(const std::stop_token& stop, cornu::Predictor& policy, uint32_t seed, Latencies& latencies) {
    CartPole world(seed);
    std::mt19937 engine(~seed);
    std::array<int, 100> lengths{};
    size_t episodes = 0;
    for (Rollout rollout; !stop.stop_requested();) {
      for (Rollout::Step& step : rollout.steps) {
        const CartPole::State state = world.state();
        std::array<float, 2> probabilities{};
        const auto start = std::chrono::steady_clock::now();
        policy.predict(state, probabilities);
        if (!wanted_) latencies.add(std::chrono::steady_clock::now() - start);

        const int action = std::uniform_real_distribution<float>()(engine) < probabilities[1] ? 1 : 0;
        world.step(action == 1);
        step = {state, world.state(), action, probabilities[action], world.failed(), world.ended()};
        if (!world.ended()) continue;
        lengths[episodes++ % lengths.size()] = world.steps();
        world.reset();
      }
      if (!wanted_) continue;
      rollout.score = std::reduce(lengths.begin(), lengths.end()) / static_cast<double>(lengths.size());
      std::swap(rollout, finished_);
      wanted_ = false;
      wanted_.notify_one();
    }
  }

  Rollout finished_;
  std::atomic<bool> wanted_ = false;
  std::jthread thread_;
};
