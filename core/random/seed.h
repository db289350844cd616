#pragma once
// Where random numbers come from.

#include <cornu/core/variable.h>

#include <concepts>
#include <optional>

namespace cornu {
namespace random {

/// A stream of random draws. Its state is a variable, so a compiled step draws afresh each time it runs.
/// Copies of the handle share the stream.
class SeedGenerator {
 public:
  /// Without a seed it takes `next_seed()`. It can be made inside a trace.
  explicit SeedGenerator(std::optional<int64_t> seed = std::nullopt, std::string name = "seed_generator_state");

  /// int64 (mixed seed, number of draws so far); not trainable.
  const Variable& state() const { return state_; }
  /// The state for one draw. Adds one to the count.
  Tensor next() const;

 private:
  Variable state_;
};

/// What a draw is made from: nothing (the global generator), an integer (the same values every time) or a generator.
class Seed {
 public:
  Seed() = default;
  Seed(std::nullopt_t) {}
  template <std::integral T>
  Seed(T seed) : number_(static_cast<int64_t>(seed)) {}
  Seed(std::optional<int64_t> seed) : number_(seed) {}
  Seed(const SeedGenerator& generator) : generator_(generator) {}

  /// The state for one draw, as from `SeedGenerator::next`.
  Tensor next() const;

 private:
  std::optional<int64_t> number_;
  std::optional<SeedGenerator> generator_;
};

/// Restarts the global generator and `next_seed`, so that a program repeats its weights, dropout and shuffling.
/// Until it is called, they start from the system's entropy.
void set_random_seed(int64_t seed);

/// A fresh seed in [0, 2^31), for a layer, initializer or shuffle that was given none.
int64_t next_seed();

/// 0 to `count - 1` in a random order, computed on the host. It depends on the seed alone, on every platform.
Ints permutation(int64_t count, int64_t seed);

/// A seed for the numbered part of a seeded job, such as an epoch. Different pairs give unrelated seeds.
int64_t derive_seed(int64_t seed, int64_t part);

}  // namespace random

using random::set_random_seed;

}  // namespace cornu
