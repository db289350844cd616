// Gather, scatter and checks.

#include <cornu/backends/cuda/routines/routines.h>

namespace cornu::cuda {
namespace {

/// With more indices than this, a scatter sorts them, and each element finds its own by bisection.
constexpr int64_t kMostUnsorted = 64;

/// For `count` indices into a table of `entries` rows of `width` elements, for each item of the batch.
PieceBuilder lookup_piece(const Site& site, const TensorSpec& table, const TensorSpec& indices, int64_t largest) {
  PieceBuilder piece(largest, site.specialised);
  piece.type("T", table.dtype).number("entries", table.shape[1]).number("width", table.shape[2]);
  piece.number("count", indices.shape[1]).reads("x", "T", site.operands[0]);
  piece.reads("indices", type_name(indices.dtype), site.operands[1]).writes("y", "T", site.operands[2]);
  return piece;
}

}  // namespace

void lower_gather(plan::RoutineBuilder& builder) {
  add_call(builder, [table = builder.input_spec(0), indices = builder.input_spec(1),
                     largest = largest_size(builder)](Site& site) {
    PieceBuilder piece = lookup_piece(site, table, indices, largest);
    site.add(
        piece.for_each_of(indices.shape.numel() * table.shape[2]).code(R"(const long long row = indices[thread / width];
const Index first = thread / width / count * entries;
y[thread] = row >= 0 && row < entries ? x[(first + (Index)row) * width + thread % width] : (T)0;)"));
  });
}

/// Each element adds its own terms, in their order. So there is no atomic, and every run gives the same bits.
void lower_scatter(plan::RoutineBuilder& builder) {
  const TensorSpec& indices = builder.input_spec(1);
  const bool sorts = indices.shape[1] > kMostUnsorted;
  const auto order_bytes = static_cast<int64_t>(sorts ? aligned(indices.shape.numel() * sizeof(int32_t)) : 0);
  const auto fill = [=, table = builder.output_spec(0), largest = largest_size(builder)](Site& site) {
    PieceBuilder piece = lookup_piece(site, table, indices, largest);
    piece.for_each_of(table.shape.numel()).code(R"(const Index row = thread / width % entries;
const Index first = thread / width / entries * count;
T sum = 0;
const auto add = [&](Index at) { sum = plus(sum, x[(first + at) * width + thread % width]); };)");
    if (sorts) {
      const Place order = site.scratch.part(0, order_bytes);
      add_sort(site, site.operands[1], indices, order, site.scratch.part(order_bytes, order_bytes));
      piece.reads("order", "int", order).code(R"(Index low = 0;
for (Index high = count; low < high;) {
  const Index middle = low + (high - low) / 2;
  if (indices[first + order[first + middle]] < row) low = middle + 1; else high = middle;
}
for (; low < count && indices[first + order[first + low]] == row; ++low) add(order[first + low]);)");
    } else {
      piece.code("for (Index at = 0; at < count; ++at) {\n  if (indices[first + at] == row) add(at);\n}");
    }
    site.add(piece.code("y[thread] = sum;"));
  };
  add_call(builder, fill, 2 * order_bytes);
}

void lower_check(plan::RoutineBuilder& builder) {
  add_call(builder, [message = builder.node().get<ir::attr::Message>(), value = builder.input_spec(1)](Site& site) {
    site.checks.push_back({message, value.dtype});
    PieceBuilder piece(value.shape.numel(), false);
    piece.type("T", value.dtype).number("count", value.shape.numel()).number("check", std::ssize(site.checks));
    piece.reads("ok", "Byte", site.operands[0]).reads("values", "T", site.operands[1]);
    site.add(piece.writes("failure", "long long", site.failure).code(R"(Index first[1] = {count};
#pragma unroll 8
for (Index i = thread; i < count; i += 256) first[0] = lesser(first[0], ok[i] ? count : i);
combine<256, 1>(first, [](Index i, Index j) { return lesser(i, j); });
if (thread != 0 || first[0] == count || failure[0] != 0) return;
failure[0] = check;
*(T*)(failure + 1) = values[first[0]];)"));
  });
}

}  // namespace cornu::cuda
