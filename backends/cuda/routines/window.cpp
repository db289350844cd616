// Patches and pooling. A thread makes one element, and what is added up is gathered, so nothing needs an atomic.

#include <cornu/backends/cuda/code/contractions.h>
#include <cornu/backends/cuda/code/expressions.h>
#include <cornu/backends/cuda/routines/routines.h>
#include <cornu/core/format.h>

namespace cornu::cuda {
namespace {

constexpr std::string_view kWindowHelpers = R"(const Index taps = size0 * size1 * size2;
const Index inputs = in0 * in1 * in2, outputs = out0 * out1 * out2;
const Index channel = thread % channels, cell = thread / channels;
// The input pixel that a tap of an output pixel reads, or -1 for padding. Pixels count across the images.
const auto source = [&](Index pixel, Index tap) -> Index {
  const Index p0 = pixel / (out1 * out2) % out0 * stride0 + tap / (size1 * size2) * dilation0 - pad0;
  const Index p1 = pixel / out2 % out1 * stride1 + tap / size2 % size1 * dilation1 - pad1;
  const Index p2 = pixel % out2 * stride2 + tap % size2 * dilation2 - pad2;
  if (p0 < 0 || p0 >= in0 || p1 < 0 || p1 >= in1 || p2 < 0 || p2 >= in2) return -1;
  return pixel / outputs * inputs + (p0 * in1 + p1) * in2 + p2;
};
// The output pixel that reads an input pixel at this tap, or -1.
const auto reader = [&](Index pixel, Index tap) -> Index {
  const Index p0 = pixel / (in1 * in2) % in0 + pad0 - tap / (size1 * size2) * dilation0;
  const Index p1 = pixel / in2 % in1 + pad1 - tap / size2 % size1 * dilation1;
  const Index p2 = pixel % in2 + pad2 - tap % size2 * dilation2;
  if (p0 < 0 || p1 < 0 || p2 < 0 || p0 % stride0 != 0 || p1 % stride1 != 0 || p2 % stride2 != 0) return -1;
  if (p0 / stride0 >= out0 || p1 / stride1 >= out1 || p2 / stride2 >= out2) return -1;
  return pixel / inputs * outputs + (p0 / stride0 * out1 + p1 / stride1) * out2 + p2 / stride2;
};)";

std::string_view window_code(ir::Op op) {
  switch (op) {
    case ir::Op::Patches:
      return R"(const Index pixel = source(cell / taps, cell % taps);
y[thread] = pixel < 0 ? 0 : x[pixel * channels + channel];)";
    case ir::Op::Fold:
      return R"(T sum = 0;
for (Index tap = 0; tap < taps; ++tap) {
  const Index pixel = reader(cell, tap);
  if (pixel >= 0) sum += x[(pixel * taps + tap) * channels + channel];
}
y[thread] = sum;)";
    case ir::Op::MaxPool:
      return R"(T best = lowest;
Index winner = -1;
for (Index tap = 0; tap < taps; ++tap) {
  const Index pixel = source(cell, tap);
  const T value = pixel < 0 ? lowest : x[pixel * channels + channel];
  if (pixel >= 0 && best == best && (winner < 0 || !(value <= best))) best = value, winner = tap;
}
y[thread] = best;
chosen[thread] = winner < 0 ? 0 : (int)winner;)";
    case ir::Op::Unpool:
      return R"(T sum = 0;
for (Index tap = 0; tap < taps; ++tap) {
  const Index pixel = reader(cell, tap);
  if (pixel >= 0 && chosen[pixel * channels + channel] == tap) sum += x[pixel * channels + channel];
}
y[thread] = sum;)";
    default:
      return R"(const Index tap = chosen[thread];
const Index pixel = tap >= 0 && tap < taps ? source(cell, tap) : -1;
y[thread] = pixel < 0 ? 0 : x[pixel * channels + channel];)";
  }
}

}  // namespace

void lower_window(plan::RoutineBuilder& builder) {
  add_call(builder, [op = builder.node().op(), window = builder.node().get<ir::attr::Window>(),
                     result = builder.output_spec(0), largest = largest_size(builder)](Site& site) {
    PieceBuilder piece(largest, site.specialised);
    for (const auto& [name, value] : window_numbers(window)) piece.number(name, value);
    piece.type("T", result.dtype).number("channels", result.shape[-1]).reads("x", "T", site.operands[0]);
    if (op == ir::Op::MaxPool) {
      const std::string lowest = constant_expression(result.dtype, kernel::identity(ir::Op::Max, result.dtype));
      piece.code(strformat("const T lowest = {};", lowest));
      piece.writes("y", "T", site.operands[1]).writes("chosen", "int", site.operands[2]);
    } else {
      if (site.operands.size() == 3) piece.reads("chosen", "int", site.operands[1]);
      piece.writes("y", "T", site.operands.back());
    }
    site.add(piece.for_each_of(result.shape.numel(), result.shape[0]).code(kWindowHelpers).code(window_code(op)));
  });
}

}  // namespace cornu::cuda
