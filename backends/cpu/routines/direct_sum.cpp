// Convolutions as products that read their windows in place, through tables of offsets, from one image at a time.

#include <cornu/backends/cpu/routines/convolution.h>
#include <cornu/backends/cpu/routines/padded_image.h>
#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/core/format.h>

#include <algorithm>

namespace cornu::cpu {
namespace {

using ir::Op;
using plan::Use;

/// The tables of one product.
struct Sweep {
  Ints a_rows{0};
  Ints a_runs{0};
  Ints c_rows{0};
  int64_t run_length = 0;
  int64_t a_step = 1;
  /// For the input's gradient, the tap of each run.
  Ints taps{0};
};

/// Rows are pixels, and runs are the window's rows, or its taps if those lie apart.
Sweep forward_sweep(const ConvolutionSpec& spec, const Ints& strides) {
  const ir::attr::Window& w = spec.window;
  const size_t rank = w.size.size();
  const bool is_dense = w.dilation.back() == 1;
  return {.a_rows = grid_offsets(rank, w.output(), w.stride, strides),
          .a_runs = grid_offsets(is_dense ? rank - 1 : rank, w.size, w.dilation, strides),
          .c_rows = progression(Shape(w.output()).numel(), spec.filters),
          .run_length = (is_dense ? w.size.back() : 1) * spec.channels};
}

/// Rows are the window's elements, and runs are the output's rows.
Sweep kernel_sweep(const ConvolutionSpec& spec, const Ints& strides) {
  const ir::attr::Window& w = spec.window;
  const size_t rank = w.size.size();
  return {.a_rows = all_sums(grid_offsets(rank, w.size, w.dilation, strides), progression(spec.channels, 1)),
          .a_runs = grid_offsets(rank - 1, w.output(), w.stride, strides),
          .c_rows = progression(w.taps() * spec.channels, spec.filters),
          .run_length = w.output().back(),
          .a_step = w.stride.back() * spec.channels};
}

/// The output's gradient, padded so that every pixel of the input finds all its taps there.
struct Margins {
  Ints low;
  Ints high;

  explicit Margins(const ir::attr::Window& w) {
    for (size_t axis = 0; axis < w.size.size(); ++axis) {
      low.push_back(std::max<int64_t>(((w.size[axis] - 1) * w.dilation[axis]) - w.pad_low[axis], 0) / w.stride[axis]);
      high.push_back(
          std::max<int64_t>(((w.input[axis] - 1 + w.pad_low[axis]) / w.stride[axis]) + 1 - w.output()[axis], 0));
    }
  }
};

/// Pixels of the input that lie a whole number of strides apart meet the same taps. Each such set is one product, whose
/// rows are its pixels and whose runs are those taps.
std::vector<Sweep> input_sweeps(const ConvolutionSpec& spec, const Ints& strides) {
  const ir::attr::Window& w = spec.window;
  const Ints low = Margins(w).low;
  const Ints result_strides = pixel_strides(w.input, spec.channels);
  const Ints tap_strides = dense_strides(w.size);
  std::vector<Sweep> sweeps{{.run_length = spec.filters}};
  for (size_t axis = 0; axis < w.size.size(); ++axis) {
    const int64_t stride = w.stride[axis];
    std::vector<Sweep> finer;
    for (int64_t phase = 0; phase < std::min(stride, w.input[axis]); ++phase) {
      const int64_t count = (w.input[axis] - phase + stride - 1) / stride;
      Ints taps;
      Ints runs;
      for (int64_t tap = 0; tap < w.size[axis]; ++tap) {
        const int64_t distance = phase + w.pad_low[axis] - (tap * w.dilation[axis]);
        if (distance % stride != 0) continue;
        taps.push_back(tap * tap_strides[axis]);
        runs.push_back((low[axis] + (distance / stride)) * strides[axis]);
      }
      const Ints places = progression(count, stride * result_strides[axis], phase * result_strides[axis]);
      for (const Sweep& sweep : sweeps) {
        finer.push_back({all_sums(sweep.a_rows, progression(count, strides[axis])), all_sums(sweep.a_runs, runs),
                         all_sums(sweep.c_rows, places), spec.filters, 1, all_sums(sweep.taps, taps)});
      }
    }
    sweeps = std::move(finer);
  }
  return sweeps;
}

/// The convolution in words, if its operands go in pairs along an axis that it sums over.
ConvolutionSpec in_words(ConvolutionSpec spec) {
  if (spec.window.fits_bfloat16) spec.summed_axis() /= 2;
  return spec;
}

class DirectSum final : public Routine {
 public:
  /// The spec is in words, as is everything below.
  DirectSum(const plan::RoutineBuilder& builder, const ConvolutionSpec& spec)
      : description_(strformat("direct {}{}", describe_node(builder), spec.window.fits_bfloat16 ? " in bfloat16" : "")),
        op_(spec.op),
        kernels_(spec.window.fits_bfloat16 ? machine().kernels.bfloat16 : machine().kernels.float32),
        source_(source_of(spec)),
        gradient_(gradient_of(spec)),
        columns_(op_ == Op::ConvInputGrad ? spec.channels : spec.filters),
        image_size_(Shape(op_ == Op::ConvInputGrad ? spec.window.input : spec.window.output()).numel() * columns_),
        sweeps_(op_ == Op::ConvInputGrad
                    ? input_sweeps(spec, source_.strides())
                    : std::vector{(op_ == Op::Conv ? forward_sweep : kernel_sweep)(spec, source_.strides())}) {
    for (const Sweep& sweep : sweeps_) panel_size_ += std::ssize(sweep.a_runs) * sweep.run_length * panel_;
  }

  /// Adds the call that packs the kernel, a panel a row, with its taps in the order of the sweeps.
  plan::Region pack_kernel(plan::RoutineBuilder& builder, const ConvolutionSpec& spec) const {
    Ints taps;
    for (const Sweep& sweep : sweeps_) taps.insert(taps.end(), sweep.taps.begin(), sweep.taps.end());
    const auto run = [spec, taps, pack = kernels_.pack, terms = kernels_.terms, panel = panel_, size = panel_size_,
                      columns = columns_](const Tile& tile) {
      for (int64_t row = 0; row < tile.rows; ++row) {
        const int64_t column = (tile.first_row + row) * panel;
        const int64_t width = std::min(panel, columns - column);
        float* const to = tile.operand<float>(1) + (row * size);
        if (spec.op == Op::Conv) pack({tile.operand<float>(0) + column, columns, 1}, size / panel * terms, width, to);
        for (int64_t i = 0; spec.op == Op::ConvInputGrad && i < std::ssize(taps); ++i) {
          const int64_t filters = spec.filters * terms;
          const float* from = tile.operand<float>(0) + (((taps[i] * columns) + column) * filters);
          pack({from, 1, filters}, filters, width, to + (i * spec.filters * panel));
        }
      }
    };
    const int64_t panels = (columns_ + panel_ - 1) / panel_;
    const plan::Region packed = builder.temporary(DType::Float32, panels * panel_size_);
    builder.call(make_routine("pack " + to_string(builder.input_spec(1).shape), run), panels,
                 static_cast<double>(packed.size) / 3, {{builder.input(1), Use::Read, false}, {packed, Use::Write}});
    return packed;
  }

  std::string describe() const override { return description_; }
  size_t prepare(int64_t /*rows*/) override {
    return source_.scratch_bytes() + (op_ == Op::ConvKernelGrad ? gradient_.scratch_bytes() : 0);
  }

  void run(const Tile& tile) const override {
    for (int64_t image = 0; image < tile.rows; ++image) {
      const float* a = source_.get(tile.operand<float>(0), image, tile.scratch);
      if (op_ == Op::ConvKernelGrad) {
        add_to_kernel(a, gradient_.get(tile.operand<float>(1), image, tile.scratch + source_.scratch_bytes()),
                      tile.operand<float>(2), tile.first && image == 0);
        continue;
      }
      const float* b = tile.operand<float>(1);
      for (const Sweep& sweep : sweeps_) {
        kernels_.multiply_scattered(product(sweep, a, b, tile.operand<float>(2) + (image * image_size_)));
        b += std::ssize(sweep.a_runs) * sweep.run_length * panel_;
      }
    }
  }

 private:
  static Pairing pairing_of(const ConvolutionSpec& spec) {
    if (!spec.window.fits_bfloat16) return Pairing::None;
    return spec.op == Op::ConvKernelGrad ? Pairing::Images : Pairing::Channels;
  }

  static PaddedImage gradient_of(const ConvolutionSpec& spec) {
    const Ints none(spec.window.size.size());
    const Ints& sizes = spec.window.output();
    // Its last pixel is read in whole vectors too.
    Ints spare = none;
    const int64_t slab_bytes = Shape(sizes).numel() / sizes[0] * spec.filters * static_cast<int64_t>(sizeof(float));
    if (!fills_vectors(spec.filters)) spare[0] = (machine().vector_bytes + slab_bytes - 1) / slab_bytes;
    return {sizes, spec.filters, none, spare, pairing_of(spec)};
  }

  static PaddedImage source_of(const ConvolutionSpec& spec) {
    const ir::attr::Window& w = spec.window;
    if (spec.op != Op::ConvInputGrad) return {w.input, spec.channels, w.pad_low, w.pad_high, pairing_of(spec)};
    const Margins margins(w);
    return {w.output(), spec.filters, margins.low, margins.high, pairing_of(spec)};
  }

  ScatteredProduct product(const Sweep& sweep, const float* a, const float* b, float* c) const {
    return {std::ssize(sweep.a_rows),
            columns_,
            std::ssize(sweep.a_runs),
            sweep.run_length,
            a,
            sweep.a_rows.data(),
            sweep.a_runs.data(),
            sweep.a_step,
            b,
            panel_,
            panel_size_,
            c,
            sweep.c_rows.data(),
            false};
  }

  /// A few rows of the output's gradient at a time, so that they stay in the first-level cache.
  void add_to_kernel(const float* image, const float* gradient, float* sums, bool overwrites) const {
    constexpr int64_t kFloatsAtOnce = 4096;
    constexpr int64_t kFewestPixels = 64;
    const Sweep& sweep = sweeps_.front();
    const int64_t each = std::max<int64_t>(std::max(kFloatsAtOnce / columns_, kFewestPixels) / sweep.run_length, 1);
    ScatteredProduct p = product(sweep, image, gradient, sums);
    p.b_row = columns_;
    p.b_panel = panel_;
    for (int64_t run = 0; run < std::ssize(sweep.a_runs); run += each) {
      p.runs = std::min(each, std::ssize(sweep.a_runs) - run);
      p.a_runs = sweep.a_runs.data() + run;
      p.b = gradient + (run * sweep.run_length * columns_);
      p.accumulate = !overwrites || run > 0;
      kernels_.multiply_scattered(p);
    }
  }

  std::string description_;
  Op op_;
  const ProductKernels& kernels_;
  PaddedImage source_;
  /// The second operand of a kernel's gradient.
  PaddedImage gradient_;
  int64_t columns_;
  /// Of the result's images.
  int64_t image_size_;
  std::vector<Sweep> sweeps_;
  int64_t panel_ = kernels_.panel;
  int64_t panel_size_ = 0;
};

}  // namespace

bool suits_direct_sum(const ConvolutionSpec& spec) {
  const ir::attr::Window& w = spec.window;
  const bool back = spec.op == Op::ConvInputGrad;
  // Going back to a few channels would leave most lanes empty, where a product over patches has a lane for each tap
  // too.
  if (w.groups != 1 || (back && spec.channels < kFewestChannels && !fills_vectors(spec.channels))) return false;
  if (w.fits_bfloat16 && ConvolutionSpec(spec).summed_axis() % 2 != 0) return false;
  // The whole kernel is walked for every few pixels; and each thread copies a padded image, mostly of real pixels.
  const auto kernel_bytes = static_cast<size_t>(w.taps() * spec.channels * spec.filters) * sizeof(float);
  for (size_t axis = 0; axis < w.size.size(); ++axis) {
    const int64_t reach = (w.size[axis] - 1) * w.dilation[axis];
    if (std::max({reach, w.pad_low[axis], w.pad_high[axis], w.stride[axis]}) > w.input[axis]) return false;
  }
  return kernel_bytes <= machine().cache_bytes / 2 && Shape(w.output()).numel() >= 12;
}

void lower_direct_sum(plan::RoutineBuilder& builder, const ConvolutionSpec& spec) {
  const ConvolutionSpec words = in_words(spec);
  auto routine = std::make_unique<DirectSum>(builder, words);
  const bool sums = spec.op == Op::ConvKernelGrad;
  const plan::Region second = sums ? builder.input(1) : routine->pack_kernel(builder, words);
  builder.call(
      std::move(routine), words.images, words.cost() + (static_cast<double>(builder.output_spec(0).shape.numel()) / 4),
      {{builder.input(0)}, {second, Use::Read, sums}, {builder.output(0), sums ? Use::Accumulate : Use::Write, !sums}});
}

}  // namespace cornu::cpu
