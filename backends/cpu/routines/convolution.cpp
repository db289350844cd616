// Picks the way to compute a convolution, and calls oneDNN for those that it does best.

#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/routines/convolution.h>
#include <cornu/backends/cpu/routines/onednn.h>
#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/core/format.h>

#include <algorithm>

namespace cornu::cpu {
namespace {

using ir::Op;
using plan::Use;

/// The convolution in oneDNN, or null.
std::shared_ptr<onednn::Convolution> find_convolution(const ConvolutionSpec& spec) {
  if (spec.channels < kFewestChannels) return nullptr;
  return onednn::Convolution::find(spec.op, spec.window, spec.channels, spec.filters);
}

/// Whether the patches are hardly larger than the kernel. A product over them then beats oneDNN, which would reorder
/// the kernel at every step, and add up a copy of its gradient for every tile.
bool has_few_pixels(const ConvolutionSpec& spec) {
  return spec.window.groups == 1 && spec.images * Shape(spec.window.output()).numel() <= 4 * spec.filters;
}

/// Adds the call that makes an operand's images bfloat16.
plan::Region narrowed(plan::RoutineBuilder& builder, size_t operand) {
  const Shape& shape = builder.input_spec(operand).shape;
  const plan::Region halves = builder.temporary(DType::BFloat16, shape.numel());
  const auto run = [each = shape.numel() / shape[0]](const Tile& tile) {
    machine().kernels.narrow_to_bfloat16(tile.operands[1], tile.operands[0], tile.rows * each);
  };
  builder.call(make_routine(strformat("to bfloat16 {}", shape), run), shape[0], static_cast<double>(shape.numel()) / 8,
               {{builder.input(operand)}, {halves, Use::Write}});
  return halves;
}

ConvolutionSpec spec_of(const ir::Node& node, const Shape& first, const Shape& second, const Shape& result) {
  return {node.op(), node.get<ir::attr::Window>(), first[0], (node.op() == Op::ConvInputGrad ? result : first)[-1],
          second[-1]};
}

class ConvolutionRoutine final : public Routine {
 public:
  ConvolutionRoutine(std::string description, std::shared_ptr<onednn::Convolution> convolution, bool sums)
      : description_(std::move(description)),
        convolution_(std::move(convolution)),
        sum_bytes_(sums ? ((convolution_->kernel_size() * sizeof(float)) + 63) / 64 * 64 : 0) {}

  std::string describe() const override { return description_; }
  size_t prepare(int64_t rows) override { return sum_bytes_ + convolution_->prepare(rows); }

  /// oneDNN overwrites a kernel's gradient, so each tile after the first goes by way of the scratch memory.
  void run(const Tile& tile) const override {
    const bool adds = sum_bytes_ != 0 && !tile.first;
    std::byte* result = tile.operands[2];
    convolution_->run(tile.rows, tile.operands[0], tile.operands[1], adds ? tile.scratch : result,
                      tile.scratch + sum_bytes_);
    if (adds) add_(result, result, tile.scratch, nullptr, convolution_->kernel_size());
  }

 private:
  std::string description_;
  std::shared_ptr<onednn::Convolution> convolution_;
  size_t sum_bytes_;
  MapFunction add_ = machine().kernels.map(Op::Add, DType::Float32, DType::Float32);
};

void lower_to_onednn(plan::RoutineBuilder& builder, const ConvolutionSpec& spec) {
  const bool sums = spec.op == Op::ConvKernelGrad;
  const auto convolution = find_convolution(spec);
  const Shape& kernel = (sums ? builder.output_spec(0) : builder.input_spec(1)).shape;
  const plan::Region blocked = builder.temporary(DType::Float32, convolution->kernel_size());
  const auto reorder = [&](const plan::Region& from, const plan::Region& to) {
    const auto run = [convolution](const Tile& tile) { convolution->reorder(tile.operands[0], tile.operands[1]); };
    builder.call(make_routine(strformat("oneDNN reorder {}", kernel), run), 1,
                 2000 + static_cast<double>(kernel.numel()), {{from, Use::Read, false}, {to, Use::Write, false}});
  };

  const bool halves = spec.window.fits_bfloat16;
  const auto images = [&](size_t operand) { return halves ? narrowed(builder, operand) : builder.input(operand); };
  auto routine = std::make_unique<ConvolutionRoutine>(
      strformat("oneDNN {}{}", describe_node(builder), halves ? " in bfloat16" : ""), convolution, sums);
  if (sums) {
    builder.call(std::move(routine), spec.images, spec.cost(),
                 {{images(0)}, {images(1)}, {blocked, Use::Accumulate, false}});
    reorder(blocked, builder.output(0));
  } else {
    reorder(builder.input(1), blocked);
    builder.call(std::move(routine), spec.images, spec.cost(),
                 {{images(0)}, {blocked, Use::Read, false}, {builder.output(0), Use::Write}});
  }
}

}  // namespace

double ConvolutionSpec::cost() const {
  const int64_t kernel_size = window.taps() * channels / window.groups * filters;
  return static_cast<double>(images * Shape(window.output()).numel()) * static_cast<double>(kernel_size) /
         kMultiplyAddsPerCycle;
}

bool claims_convolution(const ir::Graph& graph, const ir::Node& node) {
  if (node.op() != Op::Conv && node.op() != Op::ConvInputGrad && node.op() != Op::ConvKernelGrad) return false;
  const TensorSpec& result = graph.spec(node.outputs[0]);
  const Shape& first = graph.spec(node.inputs[0]).shape;
  const Shape& second = graph.spec(node.inputs[1]).shape;
  if (result.dtype != DType::Float32 || first.numel() == 0 || second.numel() == 0 || result.shape.numel() == 0)
    return false;
  ConvolutionSpec spec = spec_of(node, first, second, result.shape);
  spec.window.fits_bfloat16 = false;  // Float32 is what every processor can fall back on.
  return suits_winograd(spec) || suits_direct_sum(spec) || (!has_few_pixels(spec) && find_convolution(spec) != nullptr);
}

void lower_convolution(plan::RoutineBuilder& builder) {
  ConvolutionSpec spec =
      spec_of(builder.node(), builder.input_spec(0).shape, builder.input_spec(1).shape, builder.output_spec(0).shape);
  bool& halves = spec.window.fits_bfloat16;
  halves = halves && machine().kernels.bfloat16.multiply != nullptr && spec.window.groups == 1 &&
           (suits_direct_sum(spec) || find_convolution(spec) != nullptr);
  if (!halves && suits_winograd(spec)) {
    lower_winograd(builder, spec);
  } else if (suits_direct_sum(spec)) {
    lower_direct_sum(builder, spec);
  } else {
    lower_to_onednn(builder, spec);
  }
}

}  // namespace cornu::cpu
