#include <cornu/core/format.h>
#include <cornu/core/ops/custom_gradient.h>
#include <cornu/core/scope.h>
#include <cornu/core/tape.h>
#include <cornu/core/tensor_impl.h>

namespace cornu::ops {
namespace {

/// (output, inputs...) -> output. Being a node, the rule survives in the body of a loop, whose gradient comes later.
constexpr ir::Primitive kCustomGradient{
    .name = "custom_gradient",
    .infer = [](std::span<const TensorSpec> x, const ir::Attributes&) { return std::vector{x[0]}; },
    .gradient = [](const ir::Backward& b) { return (*std::get<ir::attr::Rule>(b.attributes).gradient)(b); },
    .decompose = [](std::span<const Tensor> x, const ir::Attributes&) { return Tensors{x[0]}; }};

/// `numbers` has the inputs that were bare numbers, which a node would give a fixed type, and is undefined elsewhere.
Tensors follow_custom_rule(const CustomGradient::Gradient& rule, const Tensors& numbers, const ir::Backward& b) {
  Tensors inputs;
  for (size_t i = 0; i < numbers.size(); ++i) inputs.push_back(numbers[i].defined() ? numbers[i] : b.inputs[i + 1]);
  Tensors gradients = rule(b.gradients[0], b.outputs[0], inputs);
  if (gradients.size() != inputs.size()) {
    fail("custom_gradient: expected a gradient for each of {} inputs, got {}", inputs.size(), gradients.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (numbers[i].defined()) gradients[i] = Tensor();
    if (gradients[i].defined() && gradients[i].spec() != inputs[i].spec()) {
      fail("custom_gradient: input {} is {}, but its gradient is {}", i, inputs[i].spec(), gradients[i].spec());
    }
  }
  gradients.insert(gradients.begin(), b.gradients[0]);  // For what the function captured.
  return gradients;
}

}  // namespace

CustomGradient::CustomGradient(Function function, Gradient gradient)
    : function_(std::move(function)), gradient_(std::make_shared<const Gradient>(std::move(gradient))) {
  if (!function_ || !*gradient_) fail("custom_gradient: expected a function and its gradient, got an empty one");
}

Tensor CustomGradient::operator()(const Tensors& inputs) const {
  Tensors constants;
  Tensors numbers;
  for (const Tensor& input : inputs) {
    if (!input.defined()) fail("custom_gradient: input {} is undefined", constants.size());
    if (input.is_symbolic()) fail<StateError>("custom_gradient: it has no saved form; put it in a layer");
    constants.push_back(input.is_literal() ? input : ir::apply(ir::Op::StopGradient, {input}));
    numbers.push_back(input.is_literal() ? input : Tensor());
  }
  Tensors operands{function_(constants)};
  if (!operands[0].defined() || !is_floating(operands[0].dtype())) {
    fail("custom_gradient: expected the function to return floats, got {}",
         operands[0].defined() ? to_string(operands[0].spec()) : "nothing");
  }
  operands.insert(operands.end(), inputs.begin(), inputs.end());

  const ir::Attributes rule = ir::attr::Rule{std::make_shared<const std::function<Tensors(const ir::Backward&)>>(
      [gradient = gradient_, numbers](const ir::Backward& b) { return follow_custom_rule(*gradient, numbers, b); })};
  if (is_tracing()) return ir::apply(kCustomGradient, operands, rule)[0];
  // There is nothing to compute, and the cache of eager ops would keep the user's closure.
  Tensor output = detached(operands[0]);
  Tape::on_apply(kCustomGradient, operands, {&output, 1}, rule);
  return output;
}

CustomGradient custom_gradient(std::function<Tensor(const Tensor&)> function,
                               std::function<Tensor(const Tensor&, const Tensor&, const Tensor&)> gradient) {
  if (!function || !gradient) fail("custom_gradient: expected a function and its gradient, got an empty one");
  return {[function = std::move(function)](const Tensors& inputs) {
            if (inputs.size() != 1) fail("custom_gradient: the function takes one input, got {}", inputs.size());
            return function(inputs[0]);
          },
          [gradient = std::move(gradient)](const Tensor& upstream, const Tensor& output, const Tensors& inputs) {
            return Tensors{gradient(upstream, output, inputs[0])};
          }};
}

}  // namespace cornu::ops
