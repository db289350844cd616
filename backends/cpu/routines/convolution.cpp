#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/routines/onednn.h>
#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/core/format.h>

#include <algorithm>

namespace cornu::cpu {
namespace {

using ir::Op;
using plan::Use;

/// With fewer channels than this, oneDNN's vectors are mostly empty, and a product over patches is faster.
constexpr int64_t kFewestChannels = 8;

/// The node's convolution in oneDNN, or null.
std::shared_ptr<onednn::Convolution> find_convolution(const ir::Node& node, const TensorSpec& first,
                                                      const TensorSpec& second, const TensorSpec& result) {
  const int64_t channels = (node.op() == Op::ConvInputGrad ? result : first).shape[-1];
  const int64_t filters = second.shape[-1];
  const bool empty = first.shape.numel() == 0 || second.shape.numel() == 0 || result.shape.numel() == 0;
  if (empty || first.dtype != DType::Float32 || channels < kFewestChannels) return nullptr;
  return onednn::Convolution::find(node.op(), node.get<ir::attr::Window>(), channels, filters);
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

}  // namespace

bool claims_convolution(const ir::Graph& graph, const ir::Node& node) {
  if (node.op() != Op::Conv && node.op() != Op::ConvInputGrad && node.op() != Op::ConvKernelGrad) return false;
  const TensorSpec& first = graph.spec(node.inputs[0]);
  const TensorSpec& second = graph.spec(node.inputs[1]);
  const TensorSpec& result = graph.spec(node.outputs[0]);
  return suits_winograd(node, first, second, result) || find_convolution(node, first, second, result) != nullptr;
}

void lower_convolution(plan::RoutineBuilder& builder) {
  if (lower_winograd(builder)) return;
  const bool sums = builder.node().op() == Op::ConvKernelGrad;
  const auto convolution =
      find_convolution(builder.node(), builder.input_spec(0), builder.input_spec(1), builder.output_spec(0));
  const Shape& kernel = (sums ? builder.output_spec(0) : builder.input_spec(1)).shape;
  const plan::Region blocked = builder.temporary(DType::Float32, convolution->kernel_size());
  const auto reorder = [&](const plan::Region& from, const plan::Region& to) {
    const auto run = [convolution](const Tile& tile) { convolution->reorder(tile.operands[0], tile.operands[1]); };
    builder.call(make_routine(strformat("oneDNN reorder {}", kernel), run), 1,
                 2000 + static_cast<double>(kernel.numel()), {{from, Use::Read, false}, {to, Use::Write, false}});
  };

  const int64_t images = builder.input_spec(0).shape[0];
  const int64_t pixels = images * Shape(builder.node().get<ir::attr::Window>().output()).numel();
  const double cost = static_cast<double>(pixels) * static_cast<double>(kernel.numel()) / kMultiplyAddsPerCycle;
  auto routine = std::make_unique<ConvolutionRoutine>("oneDNN " + describe_node(builder), convolution, sums);
  if (sums) {
    builder.call(std::move(routine), images, cost,
                 {{builder.input(0)}, {builder.input(1)}, {blocked, Use::Accumulate, false}});
    reorder(blocked, builder.output(0));
  } else {
    reorder(builder.input(1), blocked);
    builder.call(std::move(routine), images, cost,
                 {{builder.input(0)}, {blocked, Use::Read, false}, {builder.output(0), Use::Write}});
  }
}

}  // namespace cornu::cpu
