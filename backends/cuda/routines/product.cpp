// Matrix products and convolutions: the libraries do the large ones, and generated code the rest.

#include <cornu/backends/cuda/code/contractions.h>
#include <cornu/backends/cuda/routines/routines.h>
#include <cornu/core/format.h>

namespace cornu::cuda {
namespace {

/// Up to these sizes, a product is generated code, which can share a launch. Both are estimates.
constexpr int64_t kMostOwnMultiplies = int64_t{100} << 20U;
constexpr int64_t kMostOwnChannels = 64;

void add_own_product(Site& site, const Contraction& product, const Tiling& tiling) {
  const std::vector<Place>& places = site.operands;
  const std::optional<Place> bias = places.size() == 4 ? std::optional(places[2]) : std::nullopt;
  for (Piece& piece :
       generate(product, tiling, {places[0], places[1], bias, places.back(), site.scratch}, site.specialised)) {
    site.work.emplace_back(std::move(piece));
  }
}

void lower_own_product(plan::RoutineBuilder& builder, const Contraction& product) {
  const Tiling tiling = choose_tiling(product);
  add_call(
      builder, [=](Site& site) { add_own_product(site, product, tiling); }, scratch_bytes(product, tiling),
      ", " + to_string(tiling));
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
  const auto [transpose_a, transpose_b, fits_bfloat16] = builder.node().get<ir::attr::MatMul>();
  const auto& [result, dtype] = builder.output_spec(0);
  // TF32 has every bit of a bfloat16, so tensor cores round nothing of such operands.
  const ProductShape shape{dtype,
                           result.rank() == 3 ? result[0] : 1,
                           result[-2],
                           result[-1],
                           builder.input_spec(0).shape[transpose_a ? -2 : -1],
                           transpose_a,
                           transpose_b,
                           (tf32_allowed() || fits_bfloat16) && dtype == DType::Float32};
  const Contraction product = contraction_of(shape);
  if (!suits_library(shape)) {
    lower_own_product(builder, product);
    return;
  }
  add_call(builder, [shape, product, biased = builder.node().inputs.size() == 3](Site& site) {
    if (biased && add_library_product(site, shape, true)) return;
    if (add_library_product(site, shape, false)) {
      if (biased) add_bias(site, shape, product.largest);
      return;
    }
    add_own_product(site, product, choose_tiling(product, false));  // It has no scratch memory to split with.
  });
}

bool suits_library(const ProductShape& shape) { return shape.batch * shape.m * shape.n * shape.k > kMostOwnMultiplies; }

bool suits_library(const ConvolutionShape& shape) {
  return shape.window.groups != 1 || std::min(shape.channels, shape.filters) > kMostOwnChannels;
}

ConvolutionShape convolution_shape(ir::Op op, const ir::attr::Window& window, const TensorSpec& first,
                                   const TensorSpec& second, const TensorSpec& result) {
  const Shape& x = (op == ir::Op::ConvInputGrad ? result : first).shape;
  const Shape& y = (op == ir::Op::Conv ? result : op == ir::Op::ConvInputGrad ? first : second).shape;
  return {op, first.dtype, window, x[0], x[-1], y[-1], tf32_allowed() && first.dtype == DType::Float32};
}

void lower_convolution(Gpu& gpu, plan::RoutineBuilder& builder) {
  const ir::Node& node = builder.node();
  const ConvolutionShape shape = convolution_shape(node.op(), node.get<ir::attr::Window>(), builder.input_spec(0),
                                                   builder.input_spec(1), builder.output_spec(0));
  if (node.primitive == &ir::primitive(node.op())) {  // It was not rewritten for cuDNN.
    lower_own_product(builder, contraction_of(shape));
    return;
  }
  const std::shared_ptr<const Convolution> convolution = gpu.dnn()->find(shape);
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
