#include <cornu/backends/cuda/code/nest.h>
#include <cornu/backends/cuda/code/product.h>
#include <cornu/core/format.h>

namespace cornu::cuda {
namespace {

/// Where a block's tile lies, and which terms a thread takes, DEPTH at a time.
constexpr std::string_view kFindTile =
    R"(constexpr int TILE = DOWN * ACROSS, PARTS = 256 / TILE, GROUP = LEFT == 2 || STAGED > 0 ? 4 : 1;
const int seat = threadIdx.x / ABREAST % TILE, part = threadIdx.x / (ABREAST * TILE) * ABREAST + threadIdx.x % ABREAST;
const Index first_column = (Index)block % tiles_across * (ACROSS * WIDTH);
const Index first_row = (Index)block / tiles_across % tiles_down * (DOWN * HEIGHT);
const Index item = (Index)block / (tiles_across * tiles_down) % batch;
const Index split = (Index)block / (tiles_across * tiles_down * batch);
const auto row_of = [&](int seat, int i) { return first_row + (i / GROUP * DOWN + seat / ACROSS) * GROUP + i % GROUP; };
const auto column_of = [&](int seat, int j) { return first_column + (j / 4 * ACROSS + seat % ACROSS) * 4 + j % 4; };)";

/// Lines past the end are read from the last ones, and dropped.
constexpr std::string_view kMultiply = R"(Spot rows[HEIGHT], columns[WIDTH];
#pragma unroll
for (int i = 0; i < HEIGHT; ++i) rows[i] = left_line(min(row_of(seat, i), M - GROUP));
#pragma unroll
for (int j = 0; j < WIDTH; ++j) columns[j] = right_line(min(column_of(seat, j), N - (RIGHT == 2 ? 4 : 1)));
Pack<T, 4> sums[HEIGHT * WIDTH / 4] = {};
const Index end = min(K, (split + 1) * share);
#pragma unroll UNROLL
for (Index k = split * share + part * DEPTH; k < end; k += PARTS * DEPTH) {
  if (!counts(k)) continue;
  T x[HEIGHT][DEPTH], y[WIDTH][DEPTH];
  fetch<LEFT>(x, left, rows, [&](int t) { return left_term(k + t); }, is_inside);
  fetch<RIGHT>(y, right, columns, [&](int t) { return right_term(k + t); }, [](Spot) { return true; });
  multiply_add(sums, x, y);
})";

/// The next terms are on their way while these are used. Those past the end are zeros.
constexpr std::string_view kMultiplyStaged = R"(using Left = Stage<LEFT, DOWN * HEIGHT, STAGED, T, Spot>;
using Right = Stage<RIGHT, ACROSS * WIDTH, STAGED, T, Spot>;
Left rows([&](int i) { return left_line(min(first_row + i, M - (LEFT == 2 ? 4 : 1))); });
Right columns([&](int j) { return right_line(min(first_column + j, N - (RIGHT == 2 ? 4 : 1))); });
T* const near_left = (T*)cells<34816>();
T* const near_right = near_left + STAGED * Left::ROW;
const Index end = min(K, (split + 1) * share);
const auto load = [&](Index k) {
  const auto has = [&](int t) { return (k + t < end) & counts(k + t); };
  rows.load(left, has, [&](int t) { return left_term(k + t); }, is_inside);
  columns.load(right, has, [&](int t) { return right_term(k + t); }, [](Spot) { return true; });
};
Pack<T, 4> sums[HEIGHT * WIDTH / 4] = {};
load(split * share);
#pragma unroll 1
for (Index k = split * share; k < end; k += STAGED) {
  rows.store(near_left);
  columns.store(near_right);
  __syncthreads();
  if (k + STAGED < end) load(k + STAGED);
#pragma unroll
  for (int t = 0; t < STAGED; t += PARTS) {
    T x[HEIGHT][1], y[WIDTH][1];
    Left::read<DOWN>(x, near_left, t + part, seat / ACROSS);
    Right::read<ACROSS>(y, near_right, t + part, seat % ACROSS);
    multiply_add(sums, x, y);
  }
  __syncthreads();
})";

constexpr std::string_view kStore = R"(const auto store = [&](int seat, int pack, Pack<T, 4> value) {
  const Index m = row_of(seat, pack / (WIDTH / 4)), n = column_of(seat, pack % (WIDTH / 4) * 4);
  const Index start = m < M && n < N ? row_start(m) : -1;
  if (start < 0) return;
  T* const to = result + (split * results + start + n);
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    if (!WIDE && n + j >= N) break;
    if (BIASED && split == 0) value.v[j] += bias[n + j];
    if (!WIDE) to[j] = value.v[j];
  }
  if (WIDE) *(Pack<T, 4>*)to = value;
};
add_parts<PARTS>(sums, seat, part, store);)";

}  // namespace

// The order of a sum depends on the shape alone, and not on where the operands lie.
int64_t Tiling::depth(const Contraction& product) const {
  if (staged > 0) return staged / parts();
  return product.left == Contraction::Run::Terms || product.right == Contraction::Run::Terms ? 4 : 1;
}

std::string to_string(const Tiling& tiling) {
  return strformat("tiles {}x{}, {}{}", tiling.down * tiling.height, tiling.across * tiling.width,
                   tiling.staged > 0 ? "staged" : "direct",
                   tiling.splits > 1 ? strformat(", {} splits", tiling.splits) : "");
}

size_t scratch_bytes(const Contraction& product, const Tiling& tiling) {
  return tiling.splits == 1 ? 0 : tiling.splits * product.results * size_of(product.dtype);
}

std::vector<Piece> generate(const Contraction& product, const Tiling& tiling, const ProductPlaces& places,
                            bool specialised) {
  using Run = Contraction::Run;
  const auto is_aligned = [&](const Place& place) { return place.alignment % (4 * size_of(product.dtype)) == 0; };
  const int64_t depth = tiling.depth(product);
  const bool left_runs = is_aligned(places.left) && (product.left != Run::Lines || tiling.height % 4 == 0);
  const Place result =
      tiling.splits == 1 ? places.result : places.scratch.part(0, static_cast<int64_t>(scratch_bytes(product, tiling)));
  const int64_t tiles_down = divide_up(product.m, tiling.down * tiling.height);
  const int64_t tiles_across = divide_up(product.n, tiling.across * tiling.width);
  const int64_t turns = tiling.turns(product);

  PieceBuilder piece(std::max(product.largest, tiling.splits * product.results), specialised);
  piece.type("T", product.dtype).number("M", product.m).number("N", product.n).number("K", product.k);
  piece.number("batch", product.batch).number("results", product.results);
  piece.number("tiles_down", tiles_down).number("tiles_across", tiles_across);
  piece.number("share", turns * tiling.parts() * depth);
  for (const auto& [name, value] : product.numbers) piece.number(name, value);
  piece.code(strformat("constexpr int HEIGHT = {}, WIDTH = {}, DOWN = {}, ACROSS = {}, ABREAST = {}, UNROLL = {};",
                       tiling.height, tiling.width, tiling.down, tiling.across, tiling.abreast, divide_up(8, depth)));
  piece.code(strformat("constexpr int STAGED = {};", tiling.staged));
  piece.code(strformat("constexpr int DEPTH = {}, LEFT = {}, RIGHT = {};\nconstexpr bool WIDE = {}, BIASED = {};",
                       depth, static_cast<int>(left_runs ? product.left : Run::Neither),
                       static_cast<int>(is_aligned(places.right) ? product.right : Run::Neither),
                       product.n % 4 == 0 && is_aligned(result), places.bias.has_value()));
  piece.reads("left", "T", places.left).reads("right", "T", places.right).writes("result", "T", result);
  piece.reads("bias", "T", places.bias.value_or(places.right)).code("using Spot = Spots<Index>;");
  piece.code(kFindTile).code(product.code).code(tiling.staged > 0 ? kMultiplyStaged : kMultiply).code(kStore);
  const int64_t tile = tiling.height * tiling.width;
  piece.items(tiling.blocks(product));
  piece.takes((2 * kBlockMicros) + (static_cast<double>(turns * depth * tile) / 400), tile > 16 ? 256 : 512);

  std::vector<Piece> pieces{piece.finish()};
  if (tiling.splits > 1) {
    const Partials partials{ir::Op::Add, product.dtype, result, places.result};
    pieces.push_back(join_partials(tiling.splits, product.results, {&partials, 1}));
  }
  return pieces;
}

}  // namespace cornu::cuda
