#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <random>

/// A pole hinged on a cart that is pushed left or right, after Barto, Sutton and Anderson (1983), without friction.
class CartPole {
 public:
  /// The cart's position and speed, and the pole's angle and rate of turn.
  using State = std::array<float, 4>;
  static constexpr int kMostSteps = 500;

  explicit CartPole(uint32_t seed) : engine_(seed) { reset(); }

  void reset() {
    for (float& value : state_) value = std::uniform_real_distribution<float>(-0.05F, 0.05F)(engine_);
    steps_ = 0;
  }

  /// Pushes with 10 N for 20 ms.
  void step(bool to_the_right) {
    constexpr float kGravity = 9.8F;
    constexpr float kPoleMass = 0.1F;
    constexpr float kMass = 1 + kPoleMass;
    constexpr float kHalfLength = 0.5F;
    constexpr float kTime = 0.02F;
    const auto [x, speed, angle, turn] = state_;
    const float sin = std::sin(angle);
    const float cos = std::cos(angle);
    const float push = ((to_the_right ? 10.0F : -10.0F) + (kPoleMass * kHalfLength * turn * turn * sin)) / kMass;
    const float spin =
        ((kGravity * sin) - (cos * push)) / (kHalfLength * ((4.0F / 3) - (kPoleMass * cos * cos / kMass)));
    const float acceleration = push - (kPoleMass * kHalfLength * spin * cos / kMass);
    state_ = {x + (kTime * speed), speed + (kTime * acceleration), angle + (kTime * turn), turn + (kTime * spin)};
    ++steps_;
  }

  const State& state() const { return state_; }
  int steps() const { return steps_; }
  /// Whether the cart has left its track, or the pole leans by more than 12 degrees.
  bool failed() const { return std::abs(state_[0]) > 2.4F || std::abs(state_[2]) > std::numbers::pi_v<float> / 15; }
  bool ended() const { return failed() || steps_ == kMostSteps; }

 private:
  std::mt19937 engine_;
  State state_{};
  int steps_ = 0;
};
