#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/routines/onednn.h>
#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/core/exit.h>
#include <cornu/core/format.h>

#include <algorithm>

namespace cornu::cpu {
namespace {

using plan::Use;

/// Up to here, a product spends about as long reading B as multiplying by it.
constexpr int64_t kFewRows = 64;
/// Bringing this much of B to every thread takes longer than a barrier.
constexpr size_t kLeastBytesToDivide = size_t{256} << 10U;
/// With this many, it is best that each thread of a loop reads its own packed panels of B at every step.
constexpr int64_t kPanelsToShare = 8;
/// Putting bfloat16 numbers in pairs is a pass over both operands, which a product with a short side can't repay.
constexpr int64_t kLeastToPair = 16;
/// In fewer cycles, little memory could arrive.
constexpr double kLeastCostToFetch = 12000;

/// What the call's rows are.
enum class Cut : uint8_t {
  Batch,     ///< Whole products.
  Rows,      ///< Rows of the result.
  Panels,    ///< Panels of its columns, when it has too few rows to share out.
  Summands,  ///< Steps of the inner axis, as in a weight's gradient: each tile adds its part to the whole result.
};

class MatMul final : public Routine {
 public:
  explicit MatMul(const plan::RoutineBuilder& builder)
      : flags_(builder.node().get<ir::attr::MatMul>()),
        dtype_(builder.output_spec(0).dtype),
        element_(static_cast<int64_t>(size_of(dtype_))),
        m_(builder.output_spec(0).shape[-2]),
        n_(builder.output_spec(0).shape[-1]),
        k_(builder.input_spec(0).shape[flags_.transpose_a ? -2 : -1]),
        batch_(builder.output_spec(0).shape.numel() / (m_ * n_)),
        kernels_(choose_kernels()),
        cut_(choose_cut(builder)),
        packed_(packs_once(builder)) {}

  static void lower(plan::RoutineBuilder& builder) {
    auto product = std::make_unique<MatMul>(builder);
    const Cut cut = product->cut_;
    const int64_t rows = product->rows();
    const double cost = product->cost();
    const plan::Region b = product->packed_ ? product->pack(builder) : builder.input(1);
    const bool a_by_rows = cut == Cut::Batch || cut == (product->flags_.transpose_a ? Cut::Summands : Cut::Rows);
    const bool b_by_rows = cut == Cut::Batch || cut == Cut::Summands || product->has_own_rows_of_b();
    builder.call(std::move(product), rows, cost,
                 {{builder.input(0), Use::Read, a_by_rows},
                  {b, Use::Read, b_by_rows},
                  {builder.output(0), cut == Cut::Summands ? Use::Accumulate : Use::Write,
                   cut == Cut::Batch || cut == Cut::Rows}});
  }

  std::string describe() const override {
    return strformat("matmul {}{}x{}{} by {}x{}{}{}", batch_ > 1 ? strformat("{} of ", batch_) : "", m_, k_,
                     flags_.transpose_a ? " (transposed)" : "", k_, n_, flags_.transpose_b ? " (transposed)" : "",
                     kernels_.terms > 1 ? " in bfloat16" : "");
  }

  bool can_look_ahead() const override { return cost() > kLeastCostToFetch; }

  size_t prepare(int64_t /*rows*/) override { return kernels_.scratch_bytes; }

  void run(const Tile& tile) const override {
    std::byte* a = tile.operands[0];
    std::byte* b = tile.operands[1];
    std::byte* c = tile.operands[2];
    Product p{m_, n_, k_, left(a), right(b), c, n_, false, packed_, tile.scratch, tile.lookahead};
    if (cut_ == Cut::Rows) {
      p.m = tile.rows;
      if (flags_.transpose_a) p.a.data = a + (tile.first_row * element_);
    } else if (cut_ == Cut::Panels) {
      const int64_t first = tile.first_row * kernels_.panel;
      p.n = std::min(tile.rows * kernels_.panel, n_ - first);
      if (!has_own_rows_of_b()) p.b.data = b + (first * p.b.column_stride * element_);
      p.c = c + (first * element_);
    } else if (cut_ == Cut::Summands) {
      p.k = tile.rows;
      p.accumulate = !tile.first;
      if (!flags_.transpose_a) p.a.data = a + (tile.first_row * element_);
    }
    multiply(p);
    for (int64_t item = 1; cut_ == Cut::Batch && item < tile.rows; ++item) {
      p.a.data = a + (item * m_ * k_ * element_);
      p.b.data = b + (item * k_ * n_ * element_);
      p.c = c + (item * m_ * n_ * element_);
      multiply(p);
    }
  }

 private:
  Matrix left(const void* a) const { return flags_.transpose_a ? Matrix{a, 1, m_} : Matrix{a, k_, 1}; }
  Matrix right(const void* b) const { return flags_.transpose_b ? Matrix{b, 1, k_} : Matrix{b, n_, 1}; }
  int64_t panels() const { return (n_ + kernels_.panel - 1) / kernels_.panel; }
  bool has_own_rows_of_b() const {
    return cut_ == Cut::Panels && (packed_ || (flags_.transpose_b && n_ % kernels_.panel == 0));
  }

  const ProductKernels& choose_kernels() const {
    const VectorKernels& all = machine().kernels;
    if (dtype_ == DType::Float64) return all.float64;
    const bool pairs =
        flags_.fits_bfloat16 && all.bfloat16.multiply != nullptr && std::min({m_, n_, k_}) >= kLeastToPair;
    return pairs ? all.bfloat16 : all.float32;
  }

  Cut choose_cut(const plan::RoutineBuilder& builder) const {
    if (batch_ > 1) return Cut::Batch;
    // Each lot then needs a copy of the result, which pays only if that is small beside the operands.
    if (flags_.transpose_a && !flags_.transpose_b && 2 * m_ * n_ <= k_ * (m_ + n_)) return Cut::Summands;
    // With few rows and a large B, reading B is the work. Each thread then takes some of its stored rows: the very ones
    // that it goes on to update, if B is a weight. But a loop keeps its B in every thread's cache if it fits there.
    const size_t large = builder.is_invariant(1) ? machine().cache_bytes : kLeastBytesToDivide;
    if (!flags_.transpose_a && m_ <= kFewRows && static_cast<size_t>(k_ * n_ * element_) >= large) {
      const bool keeps_panels = repeats_b(builder) && panels() >= kPanelsToShare;
      return !flags_.transpose_b && k_ >= 8 * m_ && !keeps_panels ? Cut::Summands : Cut::Panels;
    }
    return m_ < 12 && panels() > m_ ? Cut::Panels : Cut::Rows;
  }

  /// A B that many tiles or a loop's steps will use is packed by a call of its own.
  bool packs_once(const plan::RoutineBuilder& builder) const {
    if (flags_.transpose_a || suits_onednn(m_, n_, k_)) return false;
    if (cut_ == Cut::Panels) return repeats_b(builder);
    return cut_ == Cut::Rows && (m_ > kFewRows || repeats_b(builder));
  }

  static bool repeats_b(const plan::RoutineBuilder& builder) {
    return builder.is_invariant(1) && !builder.is_invariant(0);
  }

  /// oneDNN is at its best on large products, most of all with AVX-512, unless the left operand is transposed.
  bool suits_onednn(int64_t m, int64_t n, int64_t k) const {
    return &kernels_ == &machine().kernels.float32 && !flags_.transpose_a &&
           std::min({m, n, k}) >= (machine().vector_bytes == 64 ? 128 : 512);
  }

  int64_t rows() const {
    switch (cut_) {
      case Cut::Batch: return batch_;
      case Cut::Rows: return m_;
      case Cut::Panels: return panels();
      default: return k_;
    }
  }

  double cost() const {
    const auto columns = static_cast<double>(std::max<int64_t>(n_, 8));
    const auto rows = static_cast<double>(m_ + 4);  // Reading B costs as much as a few rows.
    return static_cast<double>(batch_ * k_ * element_) / 4 * rows * columns / kMultiplyAddsPerCycle;
  }

  plan::Region pack(plan::RoutineBuilder& builder) const {
    const plan::Region packed =
        builder.temporary(dtype_, panels() * kernels_.panel * ((k_ + kernels_.terms - 1) / kernels_.terms));
    const auto run = [&kernels = kernels_, b = right(nullptr), k = k_, n = n_, element = element_](const Tile& tile) {
      const int64_t first = tile.first_row * kernels.panel;
      kernels.pack({tile.operands[0] + (first * b.column_stride * element), b.row_stride, b.column_stride}, k,
                   std::min(tile.rows * kernels.panel, n - first), tile.operands[1]);
    };
    builder.call(make_routine(strformat("pack {}x{}", k_, n_), run), panels(), static_cast<double>(k_ * n_) / 3,
                 {{builder.input(1), Use::Read, false}, {packed, Use::Write}});
    return packed;
  }

  void multiply(const Product& p) const {
    // oneDNN would spend a third of its time turning B round.
    const bool swaps = flags_.transpose_b && has_few_rows(p);
    suits_onednn(p.m, p.n, p.k) && !swaps && !is_exiting() ? onednn::multiply(p) : kernels_.multiply(p);
  }

  ir::attr::MatMul flags_;
  DType dtype_;
  int64_t element_;
  int64_t m_;
  int64_t n_;
  int64_t k_;
  int64_t batch_;
  const ProductKernels& kernels_;
  Cut cut_;
  bool packed_;
};

}  // namespace

void lower_matmul(plan::RoutineBuilder& builder) { MatMul::lower(builder); }

}  // namespace cornu::cpu
