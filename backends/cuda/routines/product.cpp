// Matrix products and convolutions, which the libraries do.

#include <cornu/backends/cuda/routines/routines.h>
#include <cornu/core/format.h>

namespace cornu::cuda {
namespace {

/// For a product that cuBLASLt declines.
void add_plain_product(Site& site, const ProductShape& shape, int64_t largest) {
  const auto& [dtype, batch, m, n, k, transpose_a, transpose_b] = shape;
  PieceBuilder piece(largest, site.specialised);
  piece.type("T", dtype).number("m", m).number("n", n).number("k", k);
  piece.number("a_row", transpose_a ? 1 : k).number("a_step", transpose_a ? m : 1);
  piece.number("b_column", transpose_b ? k : 1).number("b_step", transpose_b ? 1 : n);
  piece.reads("left", "T", site.operands[0]).reads("right", "T", site.operands[1]);
  piece.writes("c", "T", site.operands.back()).for_each_of(batch * m * n).code(R"(const Index item = thread / (m * n);
const T* row = left + item * m * k + thread / n % m * a_row;
const T* column = right + item * k * n + thread % n * b_column;
T sum = 0;
for (Index i = 0; i < k; ++i) sum += row[i * a_step] * column[i * b_step];
c[thread] = sum;)");
  site.add(piece);
}

void add_bias(Site& site, const ProductShape& shape, int64_t largest) {
  PieceBuilder piece(largest, site.specialised);
  piece.type("T", shape.dtype).number("n", shape.n).reads("bias", "T", site.operands[2]);
  site.add(piece.writes("c", "T", site.operands.back())
               .for_each_of(shape.m * shape.n)
               .code("c[thread] += bias[thread % n];"));
}

/// Returns whether cuBLASLt has an algorithm.
bool add_library_product(Site& site, const ProductShape& shape, bool with_bias) {
  const Place& a = site.operands[0];
  const Place& b = site.operands[1];
  const Place& bias = site.operands[2];
  const Place& c = site.operands.back();
  // Each product of a batch must have the alignment that is promised.
  const auto alignment = [&](const Place& place, int64_t size) {
    return place.after(shape.batch > 1 ? size * static_cast<int64_t>(size_of(shape.dtype)) : 0).alignment;
  };
  const std::shared_ptr<const Product> product = site.gpu.blas.find(
      shape, {alignment(a, shape.m * shape.k), alignment(b, shape.k * shape.n), alignment(c, shape.m * shape.n)},
      with_bias ? bias.alignment : 0);
  if (!product) return false;
  site.work.emplace_back([product, a, b, c, bias](Frame& frame) {
    product->run(frame.stream, frame.at(a), frame.at(b), frame.at(c), frame.at(bias));
  });
  return true;
}

}  // namespace

void lower_product(plan::RoutineBuilder& builder) {
  const auto [transpose_a, transpose_b] = builder.node().get<ir::attr::MatMul>();
  const auto& [result, dtype] = builder.output_spec(0);
  const ProductShape shape{dtype,
                           result.rank() == 3 ? result[0] : 1,
                           result[-2],
                           result[-1],
                           builder.input_spec(0).shape[transpose_a ? -2 : -1],
                           transpose_a,
                           transpose_b};
  add_call(builder, [shape, biased = builder.node().inputs.size() == 3, largest = largest_size(builder)](Site& site) {
    if (biased && add_library_product(site, shape, true)) return;
    if (!add_library_product(site, shape, false)) add_plain_product(site, shape, largest);
    if (biased) add_bias(site, shape, largest);
  });
}

ConvolutionShape convolution_shape(ir::Op op, const ir::attr::Window& window, const TensorSpec& first,
                                   const TensorSpec& second, const TensorSpec& result) {
  const Shape& x = (op == ir::Op::ConvInputGrad ? result : first).shape;
  const Shape& y = (op == ir::Op::Conv ? result : op == ir::Op::ConvInputGrad ? first : second).shape;
  return {op, first.dtype, window, x[0], x[-1], y[-1]};
}

void lower_convolution(Gpu& gpu, plan::RoutineBuilder& builder) {
  const ir::Node& node = builder.node();
  const std::shared_ptr<const Convolution> convolution = gpu.dnn()->find(convolution_shape(
      node.op(), node.get<ir::attr::Window>(), builder.input_spec(0), builder.input_spec(1), builder.output_spec(0)));
  if (!convolution) fail<BackendError>("cuDNN has withdrawn its algorithm for {}", node.primitive->name);
  const auto fill = [convolution](Site& site) {
    site.work.emplace_back([convolution, operands = site.operands, scratch = site.scratch](Frame& frame) {
      convolution->run(frame.stream, frame.at(operands[0]), frame.at(operands[1]), frame.at(operands[2]),
                       frame.at(scratch));
    });
  };
  add_call(builder, fill, convolution->workspace_bytes());
}

}  // namespace cornu::cuda
