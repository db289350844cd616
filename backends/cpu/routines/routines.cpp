#include <cornu/backends/cpu/routines/routines.h>
#include <cornu/core/format.h>

namespace cornu::cpu {

std::vector<plan::Argument> all_by_rows(plan::RoutineBuilder& builder) {
  std::vector<plan::Argument> arguments;
  for (size_t i = 0; i < builder.node().inputs.size(); ++i) arguments.push_back({builder.input(i)});
  for (size_t i = 0; i < builder.node().outputs.size(); ++i) arguments.push_back({builder.output(i), plan::Use::Write});
  return arguments;
}

std::string describe_node(const plan::RoutineBuilder& builder) {
  std::vector<Shape> shapes;
  for (size_t i = 0; i < builder.node().inputs.size(); ++i) shapes.push_back(builder.input_spec(i).shape);
  return strformat("{} {}", builder.node().primitive->name, join(shapes));
}

}  // namespace cornu::cpu
