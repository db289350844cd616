#include <cornu/core/autodiff.h>
#include <cornu/core/format.h>
#include <cornu/core/ops/control.h>
#include <cornu/core/primitives/build.h>
#include <cornu/core/tape.h>

namespace cornu {
namespace {

/// Up to this many backward passes of a Jacobian are laid side by side, where they fuse. More become a loop.
constexpr int64_t kMostUnrolledPasses = 8;

/// Calls the function with the tape watching the sources. `caller` names the call in errors.
template <class Source>
Tensor recorded(std::string_view caller, Tape& tape, FunctionRef<Tensor()> function,
                const std::vector<Source>& sources) {
  if (sources.empty()) {
    fail(
        "{}: there is nothing to differentiate with respect to. A model has no weights until it is built: give it an "
        "Input, or call it once",
        caller);
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if constexpr (std::is_same_v<Source, Tensor>) {
      if (!sources[i].defined()) fail("{}: source {} is undefined", caller, i);
      // Ops convert a bare number afresh at each use, so no tape could follow it.
      if (sources[i].is_literal()) fail("{}: a source is a bare number; make it with Tensor::scalar", caller);
    }
    if (!is_floating(sources[i].dtype())) {
      fail("{}: source {} is {}, but only floats have gradients", caller, i, sources[i].spec());
    }
    tape.watch(sources[i]);
  }
  Tensor value = function();
  if (!value.defined()) fail("{}: the function returned an undefined tensor", caller);
  if (value.is_symbolic()) fail<StateError>("{}: symbolic tensors have no gradients; use a layer", caller);
  return value;
}

template <class Source>
Tensors walk_back(Tape& tape, const Tensor& value, const Tensor& seed, const std::vector<Source>& sources) {
  tape.backward({&value, 1}, {&seed, 1});
  Tensors gradients;
  for (const Source& source : sources) {
    const Tensor gradient = tape.gradient(source);
    gradients.push_back(gradient.defined() ? gradient : prim::full(source.spec(), 0));
  }
  return gradients;
}

template <class Source>
ValueAndGrad differentiate(FunctionRef<Tensor()> function, const std::vector<Source>& sources) {
  Tape tape;
  const Tensor value = recorded("value_and_grad", tape, function, sources);
  if (value.numel() != 1 || !is_floating(value.dtype())) {
    fail("value_and_grad: expected the function to return one float, got {}; sum or average it", value.spec());
  }
  return {value, walk_back(tape, value, prim::full(value.spec(), 1), sources)};
}

Shape joined_shapes(const Shape& first, std::span<const int64_t> second) {
  Ints dims = first.dims();
  dims.insert(dims.end(), second.begin(), second.end());
  return dims;
}

/// For each source, a stack of gradients: one for each element of `part`, which is the value's last axes. The other
/// axes share that pass.
template <class Source>
Tensors gradient_stacks(Tape& tape, const Tensor& value, const Shape& part, const std::vector<Source>& sources) {
  tape.stop();
  const int64_t count = part.numel();
  const auto pass = [&](const TensorTree& element) -> TensorTree {
    const Tensor chosen = ir::apply(ir::Op::Equal, {prim::iota(count), element});
    const Tensor seed = prim::broadcast(prim::reshape(prim::cast(chosen, value.dtype()), part), value.shape());
    Tape copy = tape.stopped_copy();
    return walk_back(copy, value, seed, sources);
  };
  if (count > kMostUnrolledPasses) return ops::map(pass, prim::iota(count)).flatten();

  std::vector<Tensors> rows(sources.size());
  for (int64_t element = 0; element < count; ++element) {
    const Tensors gradients = pass(Tensor::scalar(static_cast<double>(element), DType::Int32)).flatten();
    for (size_t i = 0; i < gradients.size(); ++i) {
      rows[i].push_back(prim::reshape(gradients[i], joined_shapes({1}, gradients[i].shape().dims())));
    }
  }
  Tensors stacks;
  for (size_t i = 0; i < sources.size(); ++i) {
    stacks.push_back(count == 0 ? prim::full({joined_shapes({0}, sources[i].shape().dims()), sources[i].dtype()}, 0)
                                : prim::concat(rows[i], 0));
  }
  return stacks;
}

template <class Source>
Tensors whole_jacobian(FunctionRef<Tensor()> function, const std::vector<Source>& sources) {
  Tape tape;
  const Tensor value = recorded("jacobian", tape, function, sources);
  if (!is_floating(value.dtype())) fail("jacobian: expected the function to return floats, got {}", value.spec());
  Tensors stacks = gradient_stacks(tape, value, value.shape(), sources);
  for (size_t i = 0; i < stacks.size(); ++i) {
    stacks[i] = prim::reshape(stacks[i], joined_shapes(value.shape(), sources[i].shape().dims()));
  }
  return stacks;
}

}  // namespace

ValueAndGrad value_and_grad(FunctionRef<Tensor()> function, const Variables& sources) {
  return differentiate(function, sources);
}

ValueAndGrad value_and_grad(FunctionRef<Tensor()> function, const Tensors& sources) {
  return differentiate(function, sources);
}

Tensors jacobian(FunctionRef<Tensor()> function, const Variables& sources) { return whole_jacobian(function, sources); }

Tensors jacobian(FunctionRef<Tensor()> function, const Tensors& sources) { return whole_jacobian(function, sources); }

Tensor batch_jacobian(FunctionRef<Tensor()> function, const Tensor& x) {
  Tape tape;
  const Tensors sources{x};
  const Tensor value = recorded("batch_jacobian", tape, function, sources);
  if (!is_floating(value.dtype()) || value.rank() == 0 || x.rank() == 0 || value.dim(0) != x.dim(0)) {
    fail("batch_jacobian: expected the function to return floats with a row for each row of x, which is {}, got {}",
         x.spec(), value.spec());
  }
  const Shape row = Ints(value.shape().begin() + 1, value.shape().end());
  const std::span<const int64_t> source_row = std::span(x.shape().dims()).subspan(1);
  const Tensor stack = gradient_stacks(tape, value, row, sources)[0];
  const Tensor flat = prim::reshape(stack, {row.numel(), x.dim(0), joined_shapes({}, source_row).numel()});
  return prim::reshape(prim::transpose(flat, {1, 0, 2}), joined_shapes(value.shape(), source_row));
}

}  // namespace cornu
