// The positions of extremes, and sorting.

#include <cornu/backends/cuda/routines/routines.h>
#include <cornu/core/format.h>

namespace cornu::cuda {
namespace {

/// Runs of this length are sorted by counting, and then merged in pairs.
constexpr int64_t kFirstRun = 32;
/// A row that is longer than this gets a warp.
constexpr int64_t kLongestShortRow = 32;

constexpr std::string_view kSortHelpers = R"(const Index position = thread % length, start = thread - position;
const auto precedes = [&](Index i, Index j) {
  const T p = x[start + i], q = x[start + j];
  return (p != p) != (q != q) ? q != q : p < q || (!(q < p) && i < j);
};)";

constexpr std::string_view kSortRun = R"(const Index first = position / run * run;
Index rank = first;
for (Index other = first; other < first + run && other < length; ++other) rank += precedes(other, position);
order[start + rank] = (int)position;)";

/// An element's new place is its place in its own run, plus how many of the other run precede it.
constexpr std::string_view kMergeRuns = R"(const Index own = runs[thread], number = position / run;
const Index other = lesser(length, (number ^ 1) * run);
Index low = other;
for (Index high = lesser(length, other + run); low < high;) {
  const Index middle = low + (high - low) / 2;
  if (precedes(runs[start + middle], own)) low = middle + 1; else high = middle;
}
order[start + (number & ~1) * run + position % run + (low - other)] = (int)own;)";

}  // namespace

void add_sort(Site& site, const Place& values, const TensorSpec& spec, Place order, Place spare) {
  const int64_t length = spec.shape[-1];
  const auto add_pass = [&](int64_t run, bool merges) {
    PieceBuilder piece(2 * spec.shape.numel(), false);
    piece.type("T", spec.dtype).number("length", length).number("run", run).reads("x", "T", values);
    if (merges) piece.reads("runs", "int", spare);
    piece.writes("order", "int", order).for_each_of(spec.shape.numel()).takes(4 * kBlockMicros);
    site.add(piece.code(kSortHelpers).code(merges ? kMergeRuns : kSortRun));
    std::swap(order, spare);
  };
  // Each pass writes where the one before did not, and the last must write the result.
  for (int64_t run = kFirstRun; run < length; run *= 2) std::swap(order, spare);
  add_pass(kFirstRun, false);
  for (int64_t run = kFirstRun; run < length; run *= 2) add_pass(run, true);
}

void lower_sort(plan::RoutineBuilder& builder) {
  const auto fill = [x = builder.input_spec(0)](Site& site) {
    add_sort(site, site.operands[0], x, site.operands[1], site.scratch);
  };
  add_call(builder, fill, builder.output_spec(0).bytes());
}

void lower_extreme(plan::RoutineBuilder& builder) {
  add_call(builder, [x = builder.input_spec(0), greatest = builder.node().op() == ir::Op::ArgMax](Site& site) {
    const int64_t length = x.shape[-1];
    const int64_t rows = x.shape.numel() / length;
    const int64_t parts = length > kLongestShortRow ? 32 : 1;
    PieceBuilder piece(x.shape.numel(), false);
    piece.type("T", x.dtype).number("length", length).number("rows", rows);
    piece.code(strformat("constexpr int PARTS = {};\nconstexpr bool GREATEST = {};", parts, greatest));
    piece.reads("x", "T", site.operands[0]).writes("y", "int", site.operands[1]);
    site.add(piece.items(rows * parts, kBlockThreads).code(R"(const Index part = thread % PARTS;
const T* row = x + lesser(thread / PARTS, rows - 1) * length;
const auto better = [&](int i, int j) {
  const T p = row[i], q = row[j];
  if ((p != p) != (q != q)) return p != p ? i : j;
  return p < q || q < p ? (q < p) == GREATEST ? i : j : lesser(i, j);
};
int best[1] = {(int)part};
for (Index i = part + PARTS; i < length; i += PARTS) best[0] = better(best[0], (int)i);
combine<PARTS, 1>(best, better);
if (part == 0 && thread / PARTS < rows) y[thread / PARTS] = best[0];)"));
  });
}

}  // namespace cornu::cuda
