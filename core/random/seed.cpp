#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/lasting.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/random/global_state.h>
#include <cornu/core/random/seed.h>
#include <cornu/core/scope.h>

#include <mutex>
#include <numeric>
#include <random>

namespace cornu::random {
namespace {

/// 2^64 over the golden ratio: multiples of it lie far apart.
constexpr uint64_t kGoldenStep = 0x9e3779b97f4a7c15;

/// SplitMix64's one-to-one scrambling, in which each bit of the input flips about half of the output.
uint64_t scrambled(uint64_t bits) {
  bits += kGoldenStep;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31U);
}

Tensor first_state(int64_t seed) { return {{static_cast<int64_t>(scrambled(seed)), int64_t{0}}, Shape{2}}; }

/// What draws come from when they are given no seed.
class GlobalSource {
 public:
  static GlobalSource& instance() { return lasting<GlobalSource>(); }

  void restart(int64_t seed) {
    const Lock lock(mutex_);
    root_ = seed;
    handed_out_ = 0;
    // Compiled programs hold the generator's variable, so it is reset and never replaced.
    const OutsideTrace outside;
    if (generator_) generator_->state().assign(first_state(generator_seed()));
  }

  int64_t next_seed() {
    const Lock lock(mutex_);
    return static_cast<int64_t>(static_cast<uint64_t>(derive_seed(root_, handed_out_++)) >> 33U);
  }

  Tensor next_state() {
    const Lock lock(mutex_);
    return generator().next();
  }

  GlobalState state() {
    const Lock lock(mutex_);
    const OutsideTrace outside;
    const Ints drawn = generator().state().value().to_vector<int64_t>();
    return {root_, handed_out_, drawn[0], drawn[1]};
  }

  void set_state(const GlobalState& state) {
    const Lock lock(mutex_);
    const OutsideTrace outside;
    root_ = state.root;
    handed_out_ = state.seeds_given;
    generator().state().assign(Tensor({state.key, state.draws}, Shape{2}));
  }

 private:
  friend GlobalSource& lasting<GlobalSource>();
  GlobalSource() {
    std::random_device entropy;
    const int64_t first = entropy();
    root_ = derive_seed(first, entropy());
  }

  int64_t generator_seed() const { return derive_seed(root_, -1); }

  const SeedGenerator& generator() {
    if (!generator_) generator_.emplace(generator_seed(), "global_seed_generator_state");
    return *generator_;
  }

  std::mutex mutex_;
  int64_t root_ = 0;
  int64_t handed_out_ = 0;
  std::optional<SeedGenerator> generator_;
};

}  // namespace

SeedGenerator::SeedGenerator(std::optional<int64_t> seed, std::string name) {
  const OutsideTrace outside;
  state_ = Variable(first_state(seed ? *seed : next_seed()), {.name = std::move(name), .trainable = false});
}

Tensor SeedGenerator::next() const {
  Tensor state = state_.value();
  state_.assign(prim::add(state, prim::iota(2, DType::Int64)));
  return state;
}

Tensor Seed::next() const {
  if (generator_) return generator_->next();
  return number_ ? first_state(*number_) : GlobalSource::instance().next_state();
}

void set_random_seed(int64_t seed) { GlobalSource::instance().restart(seed); }

int64_t next_seed() { return GlobalSource::instance().next_seed(); }

GlobalState global_state() { return GlobalSource::instance().state(); }

void set_global_state(const GlobalState& state) { GlobalSource::instance().set_state(state); }

int64_t derive_seed(int64_t seed, int64_t part) {
  return static_cast<int64_t>(scrambled(scrambled(seed) + (static_cast<uint64_t>(part) * kGoldenStep)));
}

// Fisher and Yates's shuffle. The bias of scaling 64 bits to a place, count / 2^64, is beyond any test.
Ints permutation(int64_t count, int64_t seed) {
  if (count < 0) fail("permutation: the count can't be negative, got {}", count);
  Ints order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t last = count - 1; last > 0; --last) {
    const auto bits = static_cast<uint64_t>(derive_seed(seed, last));
    std::swap(order[last], order[static_cast<size_t>((__uint128_t{bits} * static_cast<uint64_t>(last + 1)) >> 64U)]);
  }
  return order;
}

}  // namespace cornu::random
