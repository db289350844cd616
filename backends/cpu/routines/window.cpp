#include <cornu/backends/cpu/machine.h>
#include <cornu/backends/cpu/routines/routines.h>

#include <array>

namespace cornu::cpu {

void lower_window(plan::RoutineBuilder& builder) {
  const auto& window = builder.node().get<ir::attr::Window>();
  const TensorSpec& x = builder.input_spec(0);
  const Ints output = window.output();
  std::array<WindowShape::Axis, 3> axes;
  for (size_t i = 0; i < output.size(); ++i) {
    axes[3 - output.size() + i] = {window.input[i],  output[i],          window.size[i],
                                   window.stride[i], window.dilation[i], window.pad_low[i]};
  }
  const WindowShape shape{axes[0], axes[1], axes[2], x.shape[-1]};
  const WindowFunction function = machine().kernels.window(builder.node().op(), x.dtype);
  const double taps = static_cast<double>(x.shape[0] * Shape(output).numel() * window.taps());
  builder.call(
      make_routine(describe_node(builder), [=](const Tile& tile) { function(shape, tile.rows, tile.operands); }),
      x.shape[0], taps * (3 + (static_cast<double>(shape.channels) / 3)), all_by_rows(builder));
}

}  // namespace cornu::cpu
