// The routines that look at single elements: gather, scatter, sorting and checks.

#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/core/format.h>
#include <cornu/core/ir/check_message.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace cornu::cpu {
namespace {

using plan::Use;

/// `count` indices into a table of `entries` rows of `width` elements, for each item of the batch.
struct Lookup {
  int64_t entries;
  int64_t count;
  int64_t width;
  bool wide_indices;

  int64_t index(const Tile& tile, int64_t at) const {
    return wide_indices ? tile.operand<int64_t>(1)[at] : tile.operand<int32_t>(1)[at];
  }
};

/// What a call's rows are.
enum class LookupRows : uint8_t { Items, Indices, Entries };

/// Rows are often too short to be worth a call.
template <class T>
void copy_row(const T* from, int64_t width, T* to) {
  constexpr int64_t kPiece = 32 / sizeof(T);
  if (width == 1) {
    *to = *from;
  } else if (width < kPiece || width > 8 * kPiece) {
    std::copy_n(from, width, to);
  } else {
    for (int64_t i = 0; i + kPiece < width; i += kPiece) std::memcpy(to + i, from + i, kPiece * sizeof(T));
    std::memcpy(to + width - kPiece, from + width - kPiece, kPiece * sizeof(T));
  }
}

template <class T>
void gather_tile(const Lookup& lookup, LookupRows rows, const Tile& tile) {
  const bool by_batch = rows == LookupRows::Items;
  const int64_t count = by_batch ? lookup.count : tile.rows;
  for (int64_t item = 0; item < (by_batch ? tile.rows : 1); ++item) {
    const T* table = tile.operand<T>(0) + (item * lookup.entries * lookup.width);
    for (int64_t at = item * count; at < (item + 1) * count; ++at) {
      const int64_t index = lookup.index(tile, at);
      T* to = tile.operand<T>(2) + (at * lookup.width);
      if (index >= 0 && index < lookup.entries) {
        copy_row(table + (index * lookup.width), lookup.width, to);
      } else {
        std::fill_n(to, lookup.width, T{});
      }
    }
  }
}

/// A tile of entries looks through all the indices for its own. A tile of indices adds to its lot's whole table.
template <class T>
void scatter_tile(const Lookup& lookup, LookupRows rows, const Tile& tile) {
  const int64_t first = rows == LookupRows::Entries ? tile.first_row : 0;
  const int64_t entries = rows == LookupRows::Entries ? tile.rows : lookup.entries;
  const int64_t count = rows == LookupRows::Indices ? tile.rows : lookup.count;
  for (int64_t item = 0; item < (rows == LookupRows::Items ? tile.rows : 1); ++item) {
    Wrapping<T>* table = tile.operand<Wrapping<T>>(2) + (item * entries * lookup.width);
    if (rows != LookupRows::Indices || tile.first) std::fill_n(table, entries * lookup.width, Wrapping<T>{});
    for (int64_t at = item * count; at < (item + 1) * count; ++at) {
      const int64_t index = lookup.index(tile, at);
      if (index < first || index >= first + entries) continue;
      Wrapping<T>* to = table + ((index - first) * lookup.width);
      const Wrapping<T>* from = tile.operand<Wrapping<T>>(0) + (at * lookup.width);
#pragma omp simd
      for (int64_t i = 0; i < lookup.width; ++i) to[i] += from[i];
    }
  }
}

template <class T>
bool is_not_a_number(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

template <class T>
void order_tile(ir::Op op, int64_t length, const Tile& tile) {
  for (int64_t row = 0; row < tile.rows; ++row) {
    const T* x = tile.operand<T>(0) + (row * length);
    if (op == ir::Op::ArgSort) {
      int32_t* order = tile.operand<int32_t>(1) + (row * length);
      std::iota(order, order + length, 0);
      // Ties go by position, which makes the sort stable without the memory that stable_sort would allocate.
      std::sort(order, order + length, [x](int32_t a, int32_t b) {
        if (is_not_a_number(x[a]) != is_not_a_number(x[b])) return is_not_a_number(x[b]);
        return x[a] < x[b] || (!(x[b] < x[a]) && a < b);
      });
      continue;
    }
    int32_t best = 0;
    for (int32_t i = 1; i < length && !is_not_a_number(x[best]); ++i) {
      best = (op == ir::Op::ArgMax ? x[i] <= x[best] : x[i] >= x[best]) ? best : i;
    }
    tile.operand<int32_t>(1)[row] = best;
  }
}

}  // namespace

void lower_indexing(plan::RoutineBuilder& builder) {
  const bool gathers = builder.node().op() == ir::Op::Gather;
  const Shape& table = (gathers ? builder.input_spec(0) : builder.output_spec(0)).shape;
  const TensorSpec& indices = builder.input_spec(1);
  const Lookup lookup{table[1], indices.shape[1], table[2], indices.dtype == DType::Int64};
  // A copy of the table for each lot pays if it is small beside what is added to it.
  const bool sums = !gathers && is_floating(builder.input_spec(0).dtype) && lookup.count >= 4 * lookup.entries;
  LookupRows rows = gathers || sums ? LookupRows::Indices : LookupRows::Entries;
  if (table[0] > 1) rows = LookupRows::Items;
  const auto function = with_type(builder.input_spec(0).dtype, [&]<class T>(T) {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    return gathers ? gather_tile<Stored> : scatter_tile<Stored>;
  });
  const int64_t own_rows = rows == LookupRows::Indices ? lookup.count : lookup.entries;
  const int64_t elements = builder.output_spec(0).shape.numel() + (indices.shape.numel() * lookup.width);
  const bool shares_table = rows == LookupRows::Indices;
  const bool shares_indices = rows == LookupRows::Entries;
  const bool adds = !gathers && shares_table;
  builder.call(make_routine(describe_node(builder), [=](const Tile& tile) { function(lookup, rows, tile); }),
               rows == LookupRows::Items ? table[0] : own_rows,
               static_cast<double>(indices.shape.numel() * 10) + (static_cast<double>(elements) / 4),
               {{builder.input(0), Use::Read, gathers ? !shares_table : !shares_indices},
                {builder.input(1), Use::Read, !shares_indices},
                {builder.output(0), adds ? Use::Accumulate : Use::Write, !adds}});
}

void lower_ordering(plan::RoutineBuilder& builder) {
  const TensorSpec& x = builder.input_spec(0);
  const ir::Op op = builder.node().op();
  const int64_t length = x.shape[-1];
  const auto function = with_type(x.dtype, []<class T>(T) { return &order_tile<T>; });
  builder.call(make_routine(describe_node(builder), [=](const Tile& tile) { function(op, length, tile); }),
               x.shape.numel() / length, static_cast<double>(x.shape.numel()) * (op == ir::Op::ArgSort ? 100 : 3),
               all_by_rows(builder));
}

void lower_check(plan::RoutineBuilder& builder) {
  const TensorSpec& value = builder.input_spec(1);
  const auto check = [message = builder.node().get<ir::attr::Message>(), dtype = value.dtype](const Tile& tile) {
    const auto* failure = static_cast<const std::byte*>(std::memchr(tile.operands[0], 0, tile.rows));
    if (failure == nullptr) return;
    throw ArgumentError(
        ir::check_message(message, dtype, tile.operands[1] + ((failure - tile.operands[0]) * size_of(dtype))));
  };
  builder.call(make_routine(strformat("check {}", value.shape), check), value.shape.numel(),
               static_cast<double>(value.shape.numel()) / 16, all_by_rows(builder));
}

}  // namespace cornu::cpu
