#include <cornu/core/autodiff.h>
#include <cornu/core/format.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/tape.h>

namespace cornu {
namespace {

template <class Source>
ValueAndGrad differentiate(FunctionRef<Tensor()> function, const std::vector<Source>& sources) {
  if (sources.empty()) {
    fail(
        "value_and_grad: there is nothing to differentiate with respect to. A model has no weights until it is "
        "built: give it an Input, or call it once");
  }
  Tape tape;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (!is_floating(sources[i].dtype())) {
      fail("value_and_grad: source {} is {}, but only floats have gradients", i, sources[i].spec());
    }
    tape.watch(sources[i]);
  }
  ValueAndGrad result{function(), {}};
  if (result.value.is_symbolic()) fail<StateError>("value_and_grad: symbolic tensors have no gradients; use a layer");
  if (result.value.numel() != 1 || !is_floating(result.value.dtype())) {
    fail("value_and_grad: expected the function to return one float, got {}; sum or average it", result.value.spec());
  }

  const Tensor one = prim::full(result.value.spec(), 1);
  tape.backward({&result.value, 1}, {&one, 1});
  for (const Source& source : sources) {
    const Tensor gradient = tape.gradient(source);
    result.gradients.push_back(gradient.defined() ? gradient : prim::full(source.spec(), 0));
  }
  return result;
}

}  // namespace

ValueAndGrad value_and_grad(FunctionRef<Tensor()> function, const Variables& sources) {
  return differentiate(function, sources);
}

ValueAndGrad value_and_grad(FunctionRef<Tensor()> function, const Tensors& sources) {
  for (const Tensor& source : sources) {
    // Ops convert a bare number afresh at each use, so no tape could follow it.
    if (source.is_literal()) fail("value_and_grad: a source is a bare number; make it with Tensor::scalar");
  }
  return differentiate(function, sources);
}

}  // namespace cornu
