// 3 by 3 convolutions at stride 1, by Winograd's method. Each square tile of the images becomes one row in each of a
// few planes, every plane is multiplied by its own matrix, and the rows of the products become a tile of the result.
// Tiles of 2 by 2 outputs save 5/9 of the multiplications, and tiles of 4 by 4 save 3/4.
//
// With the smaller tiles, an output is computed from its own window alone, so a window of zeros gives exactly 0. The
// forward pass keeps to those, since a ReLU may follow. The larger ones let rounding errors in from the whole tile.

#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/routines/convolution.h>
#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/core/format.h>

#include <algorithm>

namespace cornu::cpu {
namespace {

using ir::Op;
using plan::Use;

constexpr int64_t kTaps = 9;
constexpr int64_t kFloatBytes = sizeof(float);

int64_t shares_of(int64_t total, int64_t each) { return (total + each - 1) / each; }

/// The distance between planes of this many floats: an odd number of cache lines, so that they fall in different sets.
int64_t plane_stride(int64_t size) { return (shares_of(size, 32) * 32) + 16; }

/// A convolution as tiles. The gradient of the input is one too: from the output's gradient, with the kernel reversed.
class Tiling {
 public:
  Tiling(const ConvolutionSpec& spec, const WinogradKernels& kernels) : kernels_(&kernels), images_(spec.images) {
    const ir::attr::Window& window = spec.window;
    const bool back = spec.op == Op::ConvInputGrad;
    const Ints source = back ? window.output() : window.input;
    const Ints result = back ? window.input : window.output();
    const auto pad = [&](size_t axis) { return back ? 2 - window.pad_low[axis] : window.pad_low[axis]; };
    const int64_t down = shares_of(result[0], kernels.side);
    const int64_t across = shares_of(result[1], kernels.side);
    input_ = {nullptr, source[0], source[1], back ? spec.filters : spec.channels, pad(0), pad(1), down, across};
    output_ = {nullptr, result[0], result[1], back ? spec.channels : spec.filters, 0, 0, down, across};
  }

  const WinogradKernels& kernels() const { return *kernels_; }
  int64_t images() const { return images_; }
  int64_t channels() const { return input_.channels; }
  int64_t filters() const { return output_.channels; }
  int64_t planes() const { return (kernels_->side + 2) * (kernels_->side + 2); }
  int64_t tiles(int64_t images) const { return images * input_.down * input_.across; }
  TiledImages input(float* data) const { return placed(input_, data); }
  TiledImages output(float* data) const { return placed(output_, data); }

  /// In cycles. To transform a kernel costs as much as some tiles do, and to transform a tile as much as some channels.
  double cost() const {
    return static_cast<double>(planes() * (tiles(images_) + 16)) *
           static_cast<double>((channels() * filters()) + (4 * (channels() + filters()))) / kMultiplyAddsPerCycle;
  }

 private:
  static TiledImages placed(TiledImages images, float* data) {
    images.data = data;
    return images;
  }

  const WinogradKernels* kernels_;
  int64_t images_;
  TiledImages input_{};
  TiledImages output_{};
};

/// The cheapest tiling, if one clearly beats the direct sum.
std::optional<Tiling> choose_tiling(const ConvolutionSpec& spec) {
  // Beyond this, the planes of a kernel, and each lot's planes of its gradient, take too much memory.
  constexpr int64_t kLargestPlane = int64_t{256} * 256;
  const auto& [op, window, images, channels, filters] = spec;
  const Ints ones{1, 1};
  if (window.size != Ints{3, 3} || window.stride != ones || window.dilation != ones || window.groups != 1) return {};
  if (!fills_vectors(channels) || !fills_vectors(filters) || channels * filters > kLargestPlane) return {};

  const Tiling small(spec, machine().kernels.tiles_of_two);
  const Tiling large(spec, machine().kernels.tiles_of_four);
  const Tiling& best = op != Op::Conv && large.cost() < small.cost() ? large : small;
  return best.cost() < 0.75 * spec.cost() ? std::optional(best) : std::nullopt;
}

/// The matrices of a kernel, packed for products.
struct KernelPlanes {
  int64_t panel = machine().kernels.float32.panel;
  int64_t panels;
  int64_t panel_size;
  int64_t stride;

  explicit KernelPlanes(const Tiling& tiling)
      : panels(shares_of(tiling.filters(), panel)),
        panel_size(panel * tiling.channels()),
        stride(plane_stride(panels * panel_size)) {}
};

/// Takes a block of tiles at a time, so that their planes stay in the cache.
class WinogradRoutine final : public Routine {
 public:
  WinogradRoutine(const plan::RoutineBuilder& builder, const Tiling& tiling)
      : description_(strformat("Winograd {0}x{0} {1}", tiling.kernels().side, describe_node(builder))),
        tiling_(tiling),
        sums_(builder.node().op() == Op::ConvKernelGrad),
        kernel_stride_(sums_ ? plane_stride(tiling.channels() * tiling.filters()) : KernelPlanes(tiling).stride),
        block_(choose_block()),
        input_stride_(plane_stride(block_ * tiling.channels())),
        output_stride_(plane_stride(block_ * tiling.filters())) {}

  int64_t kernel_stride() const { return kernel_stride_; }
  std::string describe() const override { return description_; }

  size_t prepare(int64_t /*rows*/) override {
    return (tiling_.planes() * (input_stride_ + output_stride_) * kFloatBytes) + products_.scratch_bytes;
  }

  void run(const Tile& tile) const override {
    const WinogradKernels& kernels = tiling_.kernels();
    const TiledImages input = tiling_.input(tile.operand<float>(0));
    const TiledImages output = tiling_.output(tile.operand<float>(sums_ ? 1 : 2));
    auto* const matrices = tile.operand<float>(sums_ ? 2 : 1);
    const Planes x{reinterpret_cast<float*>(tile.scratch), input_stride_};
    const Planes y{x.data + (tiling_.planes() * x.stride), output_stride_};
    float* const spare = y.data + (tiling_.planes() * y.stride);
    const int64_t channels = input.channels;
    const int64_t filters = output.channels;

    const int64_t tiles = tiling_.tiles(tile.rows);
    const int64_t each = shares_of(shares_of(tiles, shares_of(tiles, block_)), kRowsOfAPiece) * kRowsOfAPiece;
    for (int64_t first = 0; first < tiles; first += each) {
      const int64_t count = std::min(each, tiles - first);
      kernels.read_inputs(input, first, count, x);
      if (sums_) kernels.read_outputs(output, first, count, y);
      for (int64_t plane = 0; plane < tiling_.planes(); ++plane) {
        float* const left = x.data + (plane * x.stride);
        float* const rows = y.data + (plane * y.stride);
        float* const matrix = matrices + (plane * kernel_stride_);
        const bool adds = !tile.first || first > 0;
        products_.multiply(sums_ ? Product{channels,
                                           filters,
                                           count,
                                           {left, 1, channels},
                                           {rows, filters, 1},
                                           matrix,
                                           filters,
                                           adds,
                                           false,
                                           spare}
                                 : Product{count,
                                           filters,
                                           channels,
                                           {left, channels, 1},
                                           {matrix, 0, 0},
                                           rows,
                                           filters,
                                           false,
                                           true,
                                           spare});
      }
      if (!sums_) kernels.write_outputs(output, first, count, y);
    }
  }

 private:
  static constexpr int64_t kRowsOfAPiece = 6;

  /// Every block walks over all the matrices, so it can't be very small.
  int64_t choose_block() const {
    const int64_t tile_bytes = tiling_.planes() * (tiling_.channels() + tiling_.filters()) * kFloatBytes;
    const int64_t fitting = static_cast<int64_t>(machine().cache_bytes) / 3 / tile_bytes;
    return std::clamp<int64_t>(fitting / kRowsOfAPiece, sums_ ? 8 : 4, 16) * kRowsOfAPiece;
  }

  std::string description_;
  Tiling tiling_;
  /// Whether this is the kernel's gradient.
  bool sums_;
  int64_t kernel_stride_;
  int64_t block_;
  int64_t input_stride_;
  int64_t output_stride_;
  const ProductKernels& products_ = machine().kernels.float32;
};

/// Adds the call that makes a kernel's planes, a panel a row.
void spread_kernel(plan::RoutineBuilder& builder, const Tiling& tiling, const plan::Region& planes) {
  const KernelPlanes layout(tiling);
  const bool back = builder.node().op() == Op::ConvInputGrad;
  const int64_t tap_stride = plane_stride(layout.panel_size);
  const auto run = [=](const Tile& tile) {
    const int64_t channels = tiling.channels();
    const int64_t filters = tiling.filters();
    const Planes taps{reinterpret_cast<float*>(tile.scratch), tap_stride};
    for (int64_t panel = tile.first_row; panel < tile.first_row + tile.rows; ++panel) {
      const int64_t column = panel * layout.panel;
      for (int64_t tap = 0; tap < kTaps; ++tap) {
        const float* matrix = tile.operand<float>(0) + ((back ? kTaps - 1 - tap : tap) * channels * filters);
        const Matrix part =
            back ? Matrix{matrix + (column * channels), 1, channels} : Matrix{matrix + column, filters, 1};
        machine().kernels.float32.pack(part, channels, std::min(layout.panel, filters - column),
                                       taps.data + (tap * taps.stride));
      }
      tiling.kernels().spread_taps(taps, {tile.operand<float>(1) + (panel * layout.panel_size), layout.stride},
                                   layout.panel_size);
    }
  };
  builder.call(make_routine(strformat("Winograd planes of {}", builder.input_spec(1).shape), run,
                            kTaps * tap_stride * kFloatBytes),
               layout.panels, static_cast<double>(planes.size) / 2,
               {{builder.input(1), Use::Read, false}, {planes, Use::Write, false}});
}

/// Adds the call that turns planes into a kernel's gradient, an input channel a row.
void gather_kernel(plan::RoutineBuilder& builder, const Tiling& tiling, const plan::Region& planes) {
  const auto run = [tiling, stride = planes.size / tiling.planes()](const Tile& tile) {
    const int64_t first = tile.first_row * tiling.filters();
    tiling.kernels().gather_taps({tile.operand<float>(0) + first, stride},
                                 {tile.operand<float>(1) + first, tiling.channels() * tiling.filters()},
                                 tile.rows * tiling.filters());
  };
  builder.call(make_routine(strformat("Winograd taps of {}", builder.output_spec(0).shape), run), tiling.channels(),
               static_cast<double>(planes.size) / 2,
               {{planes, Use::Read, false}, {builder.output(0), Use::Write, false}});
}

}  // namespace

bool suits_winograd(const ConvolutionSpec& spec) { return choose_tiling(spec).has_value(); }

void lower_winograd(plan::RoutineBuilder& builder, const ConvolutionSpec& spec) {
  const Tiling tiling = choose_tiling(spec).value();
  auto routine = std::make_unique<WinogradRoutine>(builder, tiling);
  const plan::Region planes = builder.temporary(DType::Float32, tiling.planes() * routine->kernel_stride());
  if (spec.op == Op::ConvKernelGrad) {
    builder.call(std::move(routine), tiling.images(), tiling.cost(),
                 {{builder.input(0)}, {builder.input(1)}, {planes, Use::Accumulate, false}});
    gather_kernel(builder, tiling, planes);
  } else {
    spread_kernel(builder, tiling, planes);
    builder.call(std::move(routine), tiling.images(), tiling.cost(),
                 {{builder.input(0)}, {planes, Use::Read, false}, {builder.output(0), Use::Write}});
  }
}

}  // namespace cornu::cpu
