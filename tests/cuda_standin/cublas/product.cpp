#include "tests/cuda_standin/cublas/product.h"

#include "tests/cuda_standin/driver/call.h"
#include "tests/cuda_standin/driver/operand.h"

namespace cornu::standin {
namespace {

constexpr std::array<std::string_view, 4> kMatrixNames = {"matrix A", "matrix B", "matrix C", "matrix D"};

/// op(matrix), with the axes batch, column and row.
Operand matrix_operand(const Product& product, size_t i, const void* data) {
  const MatrixLayout& layout = product.layouts[i];
  Operand operand{kMatrixNames[i],
                  address_of(data),
                  product.options.is_double(),
                  {{layout.batch, layout.batch_stride}, {layout.columns, layout.leading}, {layout.rows, 1}}};
  const std::array<int32_t, 4> operations = {product.options.transpose_a, product.options.transpose_b};
  if (operations[i] != CUBLAS_OP_N) std::swap(operand.axes[1], operand.axes[2]);
  return operand;
}

int64_t rows_of(const Operand& matrix) { return matrix.axes[2].size; }

int64_t columns_of(const Operand& matrix) { return matrix.axes[1].size; }

std::vector<double> multiply(const Operand& a, const Operand& b, double alpha, bool tf32) {
  const int64_t m = rows_of(a);
  const int64_t k = columns_of(a);
  const int64_t n = columns_of(b);
  const std::vector<double> left = a.read(tf32);
  const std::vector<double> right = b.read(tf32);
  std::vector<double> result(a.axes[0].size * n * m);
  for (int64_t column = 0; column < a.axes[0].size * n; ++column) {
    const double* matrix = &left[column / n * k * m];
    for (int64_t i = 0; i < k; ++i)
      add_multiple(&result[column * m], alpha * right[(column * k) + i], matrix + (i * m), m);
  }
  return result;
}

/// Whether the matrices of a batch lie one after another, or interleaved by columns.
bool batches_are_apart(const MatrixLayout& layout) {
  if (layout.batch == 1 || layout.batch_stride >= ((layout.columns - 1) * layout.leading) + layout.rows) return true;
  return layout.batch_stride >= layout.rows &&
         ((layout.batch - 1) * layout.batch_stride) + layout.rows <= layout.leading;
}

}  // namespace

void Product::check() const {
  for (size_t i = 0; i < layouts.size(); ++i) {
    if (layouts[i].type != (options.is_double() ? CUDA_R_64F : CUDA_R_32F)) {
      violate(CUBLAS_STATUS_NOT_SUPPORTED, "the type of {} is not the compute type", kMatrixNames[i]);
    }
    if (layouts[i].batch != layouts[3].batch) {
      violate(CUBLAS_STATUS_INVALID_VALUE, "{} has a batch of {}, and matrix D of {}", kMatrixNames[i],
              layouts[i].batch, layouts[3].batch);
    }
  }
  const Operand a = matrix_operand(*this, 0, nullptr);
  const Operand b = matrix_operand(*this, 1, nullptr);
  for (const size_t i : {2, 3}) {
    if (columns_of(a) != rows_of(b) || layouts[i].rows != rows_of(a) || layouts[i].columns != columns_of(b)) {
      violate(CUBLAS_STATUS_INVALID_VALUE, "the shapes disagree: op(A) is {} by {}, op(B) {} by {}, and {} {} by {}",
              rows_of(a), columns_of(a), rows_of(b), columns_of(b), kMatrixNames[i], layouts[i].rows,
              layouts[i].columns);
    }
  }
  if (!batches_are_apart(layouts[3])) violate(CUBLAS_STATUS_INVALID_VALUE, "the matrices of D's batch overlap");
}

uint64_t Product::signature() const {
  std::string text = fmt::format("{} {} {} {}", static_cast<int>(options.compute), options.transpose_a,
                                 options.transpose_b, options.epilogue);
  for (const MatrixLayout& layout : layouts) {
    text +=
        fmt::format(" {} {} {} {} {}", layout.rows, layout.columns, layout.leading, layout.batch, layout.batch_stride);
  }
  return std::hash<std::string>()(text);
}

Work Product::work(double alpha, double beta, const std::array<const void*, 4>& matrices,
                   const std::array<uint32_t, 5>& alignments) const {
  Work work{.name = "cublasLtMatmul"};
  std::array<Operand, 4> operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = matrix_operand(*this, i, matrices[i]);
    if (i != 2 || beta != 0) use_operand(operands[i], alignments[i], work);
  }
  const auto& [a, b, c, d] = operands;
  require_apart(d, {&a, &b});
  if (beta != 0 && c.begin != d.begin) require_apart(d, {&c});
  const bool has_bias = options.epilogue == CUBLASLT_EPILOGUE_BIAS;
  const Operand bias{"the bias", address_of(options.bias), options.is_double(), {{rows_of(d), 1}}};
  if (has_bias) {
    use_operand(bias, alignments[4], work);
    require_apart(d, {&bias});
  }
  work.run = [operands, bias, has_bias, alpha, beta, tf32 = options.compute == CUBLAS_COMPUTE_32F_FAST_TF32] {
    std::vector<double> result = multiply(operands[0], operands[1], alpha, tf32);
    if (beta != 0) add_multiple(result.data(), beta, operands[2].read().data(), operands[2].count());
    if (has_bias) {
      const std::vector<double> column = bias.read();
      for (size_t i = 0; i < result.size(); i += column.size())
        add_multiple(&result[i], 1, column.data(), bias.count());
    }
    operands[3].write(result);
  };
  return work;
}

}  // namespace cornu::standin
