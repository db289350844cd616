#include <cornu/backends/cuda/code/chain.h>
#include <cornu/core/format.h>

#include <algorithm>
#include <numeric>

namespace cornu::cuda {
namespace {

/// A piece that follows another finds its operands in a near cache, and takes about this part of its time.
constexpr double kFollowerShare = 0.75;

double waves(int64_t blocks, int64_t resident) {
  return std::max(1.0, static_cast<double>(blocks) / static_cast<double>(resident));
}

int64_t rounds_of(const Piece& piece, int64_t blocks) { return divide_up(piece.items / blocks, piece.each); }

double micros_with(const Chain& chain, int64_t blocks) {
  double each = 0;
  for (const Piece* piece : chain.pieces) {
    each += piece->micros * static_cast<double>(rounds_of(*piece, blocks)) * (each == 0 ? 1 : kFollowerShare);
  }
  return each * waves(blocks, chain.resident());
}

}  // namespace

void Chain::append(const Chain& other) {
  pieces.insert(pieces.end(), other.pieces.begin(), other.pieces.end());
  shares = std::gcd(shares, other.shares);
}

int64_t Chain::blocks() const {
  if (pieces.size() == 1) return pieces[0]->blocks();
  std::pair best(micros_with(*this, 1), int64_t{1});
  for (int64_t low = 1; low * low <= shares; ++low) {
    if (shares % low != 0) continue;
    for (const int64_t count : {low, shares / low}) best = std::min(best, {micros_with(*this, count), count});
  }
  return best.second;
}

double Chain::micros() const {
  return pieces.size() == 1 ? pieces[0]->micros * waves(blocks(), resident()) : micros_with(*this, blocks());
}

int64_t Chain::resident() const { return std::ranges::min(pieces, {}, &Piece::resident)->resident; }

size_t Chain::argument_count() const {
  size_t count = 0;
  for (const Piece* piece : pieces) count += piece->arguments.size() + (pieces.size() == 1 ? 0 : 1);
  return count;
}

Piece Chain::joined() const {
  if (pieces.size() == 1) return *pieces[0];
  Piece all{.code = {}, .arguments = {}, .footprint = {}, .items = blocks()};
  auto since_barrier = pieces.begin();
  for (auto next = pieces.begin(); next != pieces.end(); ++next) {
    const Piece& piece = **next;
    if (std::any_of(since_barrier, next, [&](const Piece* earlier) {
          return conflict_between(earlier->footprint, piece.footprint) != Conflict::None;
        })) {
      all.code += "__syncthreads();\n";
      since_barrier = next;
    }
    // A block's count of items, and then the piece's own arguments.
    const size_t at = all.arguments.size();
    all.arguments.push_back({.offset = piece.items / all.items});
    all.arguments.insert(all.arguments.end(), piece.arguments.begin(), piece.arguments.end());
    const bool repeats = rounds_of(piece, all.items) > 1;
    if (repeats) {
      all.code +=
          strformat("#pragma unroll 1\nfor (int round = 0; round * {} < (int)a[{}]; ++round)\n", piece.each, at);
    }
    const std::string share = all.items == 1 ? "0, 0" : strformat("block * a[{0}], (int)a[{0}]", at);
    all.code += strformat("[]({}) {{\n{}}}(a + {}, {}, {});\n", kPieceParameters, piece.code, at + 1,
                          repeats ? "round" : "0", share);
  }
  return all;
}

}  // namespace cornu::cuda
