#include <cornu/backends/cuda/code/contractions.h>
#include <cornu/core/format.h>

#include <algorithm>

namespace cornu::cuda {
namespace {

using Run = Contraction::Run;

Run run_if_whole(int64_t length, Run run) { return length % 4 == 0 ? run : Run::Neither; }

std::string lambda(std::string_view name, std::string_view value) {
  return strformat("const auto {} = [&](Index i) {{ return {}; }};\n", name, value);
}

std::string spot(std::string_view name, std::string_view position) {
  return lambda(name, strformat("Spot{{{}}}", position));
}

/// Names a figure for each of three axes, of which the leading ones may be `filler`.
void add_axes(Numbers& numbers, std::string_view name, Ints figures, int64_t filler) {
  figures.insert(figures.begin(), 3 - figures.size(), filler);
  for (size_t axis = 0; axis < 3; ++axis) numbers.emplace_back(strformat("{}{}", name, axis), figures[axis]);
}

constexpr std::string_view kNoPadding = "const auto is_inside = [](Spot) { return true; };\n";

/// An output pixel's first input, and a tap's channel from there.
constexpr std::string_view kPatches = R"(const auto corner = [&](Index i) {
  const Index p0 = i / (out1 * out2) % out0 * stride0 - pad0, p1 = i / out2 % out1 * stride1 - pad1;
  const Index p2 = i % out2 * stride2 - pad2;
  return Spot{(((i / (out0 * out1 * out2) * in0 + p0) * in1 + p1) * in2 + p2) * channels, p0, p1, p2};
};
const auto reach = [&](Index i) {
  const Index tap = i / channels, p0 = tap / (size1 * size2) % size0 * dilation0, p1 = tap / size2 % size1 * dilation1;
  const Index p2 = tap % size2 * dilation2;
  return Spot{((p0 * in1 + p1) * in2 + p2) * channels + i % channels, p0, p1, p2};
};
)";

/// For an input's gradient, an item is the pixels that lie alike between strides, and so have the same taps.
/// Those are among so many `tried` ones, which lie `skip` apart.
constexpr std::string_view kReaders =
    R"(const Index r0 = item / (stride1 * stride2) % stride0, r1 = item / stride2 % stride1, r2 = item % stride2;
const Index n0 = (in0 + stride0 - 1) / stride0, n1 = (in1 + stride1 - 1) / stride1, n2 = (in2 + stride2 - 1) / stride2;
const auto left_line = [&](Index i) {
  const Index p0 = i / (n1 * n2) % n0, p1 = i / n2 % n1, p2 = i % n2;
  return Spot{(((i / (n0 * n1 * n2) * out0 + p0) * out1 + p1) * out2 + p2) * filters, p0, p1, p2};
};
const auto tap_of = [&](Index i) {
  const auto nth = [](Index n, Index start, Index skip) { return (start % skip + skip) % skip + n * skip; };
  const Index n = i / filters, p0 = nth(n / (tried1 * tried2) % tried0, r0 + pad0, skip0);
  const Index p1 = nth(n / tried2 % tried1, r1 + pad1, skip1), p2 = nth(n % tried2, r2 + pad2, skip2);
  return Spot{(p0 * size1 + p1) * size2 + p2, p0, p1, p2};
};
const auto back = [&](Index i) {
  const Spot tap = tap_of(i);
  return Spot{0, r0 + pad0 - tap.p0 * dilation0, r1 + pad1 - tap.p1 * dilation1, r2 + pad2 - tap.p2 * dilation2};
};
const auto counts = [&](Index i) {
  const Spot s = back(i);
  return tap_of(i).lies_in(size0, size1, size2) & (s.p0 % stride0 == 0) & (s.p1 % stride1 == 0) & (s.p2 % stride2 == 0);
};
const auto left_term = [&](Index i) {
  const Spot s = back(i);
  const Index p0 = s.p0 / stride0, p1 = s.p1 / stride1, p2 = s.p2 / stride2;
  return Spot{((p0 * out1 + p1) * out2 + p2) * filters + i % filters, p0, p1, p2};
};
const auto is_inside = [&](Spot s) { return s.lies_in(out0, out1, out2); };
const auto right_line = [&](Index i) { return Spot{i * filters}; };
const auto right_term = [&](Index i) { return Spot{tap_of(i).at * N * filters + i % filters}; };
const auto row_start = [&](Index i) -> Index {
  const Spot s = left_line(i);
  const Index p0 = s.p0 * stride0 + r0, p1 = s.p1 * stride1 + r1, p2 = s.p2 * stride2 + r2;
  return p0 < in0 && p1 < in1 && p2 < in2 ? (((i / (n0 * n1 * n2) * in0 + p0) * in1 + p1) * in2 + p2) * N : -1;
};
)";

}  // namespace

Contraction contraction_of(const ProductShape& shape) {
  const auto& [dtype, batch, m, n, k, transpose_a, transpose_b, tf32] = shape;
  const std::string code = spot("left_line", transpose_a ? "item * M * K + i" : "(item * M + i) * K") +
                           spot("left_term", transpose_a ? "i * M" : "i") +
                           spot("right_line", transpose_b ? "(item * N + i) * K" : "item * N * K + i") +
                           spot("right_term", transpose_b ? "i" : "i * N") + lambda("counts", "true") +
                           lambda("row_start", "(item * M + i) * N") + std::string(kNoPadding);
  return {dtype,
          batch,
          m,
          n,
          k,
          transpose_a ? run_if_whole(m, Run::Lines) : run_if_whole(k, Run::Terms),
          transpose_b ? run_if_whole(k, Run::Terms) : run_if_whole(n, Run::Lines),
          batch * m * n,
          batch * std::max({m * n, m * k, n * k}),
          code,
          {}};
}

Contraction contraction_of(const ConvolutionShape& shape) {
  const auto& [op, dtype, window, images, channels, filters, tf32] = shape;
  const int64_t inputs = images * Shape(window.input).numel();
  const int64_t outputs = images * Shape(window.output()).numel();
  const int64_t patch = window.taps() * channels;
  const int64_t largest = std::max({inputs * channels, outputs * filters, patch * filters});
  Numbers numbers = window_numbers(window);
  numbers.insert(numbers.end(), {{"channels", channels}, {"filters", filters}});

  if (op == ir::Op::ConvInputGrad) {
    int64_t rows = images;
    for (size_t axis = 0; axis < window.input.size(); ++axis)
      rows *= divide_up(window.input[axis], window.stride[axis]);
    Ints skip = window.stride;
    Ints tried = window.size;
    for (size_t axis = 0; axis < skip.size(); ++axis) {
      if (window.dilation[axis] > 1) skip[axis] = 1;
      tried[axis] = divide_up(tried[axis], skip[axis]);
    }
    add_axes(numbers, "skip", skip, 1);
    add_axes(numbers, "tried", tried, 1);
    const Run run = run_if_whole(filters, Run::Terms);
    return {dtype,
            Shape(window.stride).numel(),
            rows,
            channels,
            Shape(tried).numel() * filters,
            run,
            run,
            inputs * channels,
            largest,
            std::string(kReaders),
            numbers};
  }
  const bool forward = op == ir::Op::Conv;
  const bool padded = std::max(std::ranges::max(window.pad_low), std::ranges::max(window.pad_high)) > 0;
  std::string code(kPatches);
  code += padded ? "const auto is_inside = [&](Spot s) { return s.lies_in(in0, in1, in2); };\n" : kNoPadding;
  code += lambda(forward ? "left_line" : "left_term", "corner(i)") +
          lambda(forward ? "left_term" : "left_line", "reach(i)") + spot("right_line", "i") +
          spot("right_term", "i * N") + lambda("counts", "true") + lambda("row_start", "i * N");
  const int64_t rows = forward ? outputs : patch;
  return {dtype,
          1,
          rows,
          filters,
          forward ? patch : outputs,
          run_if_whole(channels, forward ? Run::Terms : Run::Lines),
          run_if_whole(filters, Run::Lines),
          rows * filters,
          largest,
          code,
          numbers};
}

Numbers window_numbers(const ir::attr::Window& window) {
  Numbers numbers;
  add_axes(numbers, "in", window.input, 1);
  add_axes(numbers, "out", window.output(), 1);
  add_axes(numbers, "size", window.size, 1);
  add_axes(numbers, "stride", window.stride, 1);
  add_axes(numbers, "dilation", window.dilation, 1);
  add_axes(numbers, "pad", window.pad_low, 0);
  return numbers;
}

}  // namespace cornu::cuda
