// Chooses how a product is shared out among threads, by a model of the time that each way takes.

#include <cornu/backends/cuda/code/product.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace cornu::cuda {
namespace {

using Run = Contraction::Run;

constexpr int64_t kMostScratchBytes = int64_t{64} << 20U;

// The model is of an H100. Its times are estimates, in microseconds, and were not fitted to measurements.
constexpr int64_t kProcessors = 132;
constexpr double kCycle = 1.0 / 1750;
constexpr double kWarpsInBlock = kBlockThreads / 32.0;
/// A processor issues up to four warps' instructions in a cycle.
constexpr double kIssue = 1.2 * kCycle * kWarpsInBlock / 4;
constexpr double kStart = 0.25;
constexpr double kDirectRead = 0.3;
constexpr double kStagedRead = 0.4;
constexpr double kExchange = 0.15;
constexpr double kSecondKernel = 1.8;
constexpr double kElementTraffic = 1.2e-6;
/// The instructions to load from a patch, and to find where a term of one lies.
constexpr double kPatchLoad = 5;
constexpr double kPatchTerm = 20;

double real(int64_t count) { return static_cast<double>(count); }

int64_t power_above(int64_t count) { return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count))); }

bool has_patches(const Contraction& product) { return !product.numbers.empty(); }

Run left_run(const Contraction& product, const Tiling& tiling) {
  return product.left == Run::Lines && tiling.height < 4 ? Run::Neither : product.left;
}

double loads_per_element(Run run) { return run == Run::Neither ? 1 : 0.25; }

/// How the threads of a warp lie over a tile and its terms.
struct Warp {
  double across;
  double down;
  double parts;

  explicit Warp(const Tiling& tiling)
      : across(std::min(32 / real(tiling.abreast), real(tiling.across))),
        down(std::min(32 / (real(tiling.abreast) * across), real(tiling.down))),
        parts(32 / (across * down)) {}

  /// The cycles of the nearest cache for one load, if the warp has so many `lines` of the operand.
  double load_cycles(Run run, double lines) const {
    return 1 + (run == Run::Terms ? lines * std::ceil(parts / 8) : parts * std::ceil(lines / 8));
  }
};

/// What reading the operands costs.
struct Reading {
  /// For each term of a thread.
  double instructions;
  /// Of the nearest cache, for each term of a warp.
  double cycles;
  /// A block's time without data.
  double waiting;
};

Reading staged_reading(const Contraction& product, const Tiling& tiling) {
  const Run left = left_run(product, tiling);
  const Warp warp(tiling);
  const double rows = real(tiling.height) / real(tiling.across);  // A thread's share of the staging, for each term.
  const double columns = real(tiling.width) / real(tiling.down);
  const double left_loads = rows * loads_per_element(left);
  const double loads = left_loads + (columns * loads_per_element(product.right));
  const double stores = (rows * (left == Run::Lines ? 0.25 : 1)) + (columns * (product.right == Run::Lines ? 0.25 : 1));
  const double finding = has_patches(product) ? (2 * loads * kPatchLoad) + (kPatchTerm * left_loads) : 2 * loads;
  const auto shared_cycles = [&](int64_t elements, double lines) {
    return real(elements) / 4 * (1 + std::ceil(lines * warp.parts / 8));
  };
  return {(real(tiling.height + tiling.width) / 4) + finding + stores,
          shared_cycles(tiling.height, warp.down) + shared_cycles(tiling.width, warp.across) + (4 * loads) + stores,
          real(tiling.turns(product)) * kStagedRead};
}

Reading direct_reading(const Contraction& product, const Tiling& tiling) {
  const Run left = left_run(product, tiling);
  const Warp warp(tiling);
  const double depth = real(tiling.depth(product));
  const double left_loads = real(tiling.height) * loads_per_element(left);
  const double right_loads = real(tiling.width) * loads_per_element(product.right);
  return {
      (has_patches(product) ? (left_loads * kPatchLoad) + (kPatchTerm / depth) : left_loads) + right_loads,
      (left_loads * warp.load_cycles(left, warp.down)) + (right_loads * warp.load_cycles(product.right, warp.across)),
      std::ceil(real(tiling.turns(product)) * depth / 8) * kDirectRead};
}

/// The blocks that a processor's registers hold, by the sums of a thread.
double resident_blocks(double sums) {
  if (sums > 32) return 1.5;
  return sums > 16 ? 2 : 3;
}

double estimate_micros(const Contraction& product, const Tiling& tiling) {
  const Reading reading = tiling.staged > 0 ? staged_reading(product, tiling) : direct_reading(product, tiling);
  const double sums = real(tiling.height * tiling.width);
  const double parts = real(tiling.parts());
  const double blocks = real(tiling.blocks(product));
  const double crowd = std::ceil(blocks / kProcessors);
  const double terms = real(tiling.turns(product) * tiling.depth(product));

  // Four limits, which overlap in part.
  const double ending = parts > 1 ? kExchange * std::ceil(sums / 16) * (1 + (0.3 * std::log2(parts))) : 0;
  const double latency = (kStart + reading.waiting + ending) * std::max(1.0, crowd / resident_blocks(sums));
  const double setup = (sums * (parts > 1 ? 8 : 2)) + real((has_patches(product) ? 60 : 12) * tiling.height) + 80;
  const double issue = crowd * ((terms * (sums + reading.instructions)) + setup) * kIssue;
  const double cache = crowd * terms * reading.cycles * kWarpsInBlock * kCycle;
  const int64_t lines =
      std::min(tiling.down * tiling.height, product.m) + std::min(tiling.across * tiling.width, product.n);
  const double traffic = blocks * real(lines) * terms * parts * kElementTraffic;

  const double storing = real(tiling.splits * product.results) * kElementTraffic;
  const double joining = tiling.splits > 1 ? kSecondKernel + storing : 0;
  return 1 + std::hypot(std::hypot(latency, issue), cache, traffic) + storing + joining;
}

std::vector<Tiling> possible_tilings(const Contraction& product, bool may_split) {
  const auto element = static_cast<int64_t>(size_of(product.dtype));
  std::vector<Tiling> all;
  const auto add = [&](Tiling tiling) {
    all.push_back(tiling);
    const int64_t tiles = tiling.blocks(product);
    const int64_t turns = tiling.turns(product);
    int64_t last = 1;
    for (const int64_t blocks :
         {kProcessors / 4, kProcessors / 2, kProcessors, 2 * kProcessors, 4 * kProcessors, 8 * kProcessors}) {
      tiling.splits = divide_up(turns, divide_up(turns, std::max<int64_t>(1, blocks / tiles)));
      if (may_split && tiling.splits > last && tiling.splits * product.results * element <= kMostScratchBytes) {
        all.push_back(tiling);
        last = tiling.splits;
      }
    }
  };
  for (const auto& [height, width] : {std::pair(1, 4), {2, 4}, {4, 4}, {8, 4}, {4, 8}, {8, 8}}) {
    if (height > power_above(product.m) || (width > 4 && product.n <= 4) || height * width * element > 256) continue;
    const int64_t most_across = std::min(kBlockThreads, power_above(divide_up(product.n, width)));
    const int64_t most_down = power_above(divide_up(product.m, height));
    for (int64_t across = 1; across <= most_across; across *= 2) {
      for (int64_t down = 1; down <= std::min(most_down, kBlockThreads / across); down *= 2) {
        const Tiling direct{.height = height, .width = width, .down = down, .across = across};
        const bool is_widest = across == most_across && down == most_down;
        if (direct.parts() > power_above(product.k) && !is_widest) continue;
        add(direct);
        if (direct.parts() >= 4 && (product.left == Run::Terms || product.right == Run::Terms)) {
          Tiling abreast = direct;
          abreast.abreast = 4;
          add(abreast);
        }
        for (int64_t terms = 16; terms <= 128 && height >= 4; terms *= 2) {
          Tiling staged = direct;
          staged.staged = terms;
          const int64_t lines = (down * height) + (across * width);
          if (terms >= direct.parts() && terms <= 32 * direct.parts() &&
              terms <= std::max<int64_t>(16, power_above(product.k)) && (lines + 8) * terms * element <= kSharedBytes) {
            add(staged);
          }
        }
      }
    }
  }
  return all;
}

}  // namespace

Tiling choose_tiling(const Contraction& product, bool may_split) {
  std::pair<double, Tiling> best{std::numeric_limits<double>::infinity(), {}};
  for (const Tiling& tiling : possible_tilings(product, may_split)) {
    if (const double micros = estimate_micros(product, tiling); micros < best.first) best = {micros, tiling};
  }
  return best.second;
}

}  // namespace cornu::cuda
