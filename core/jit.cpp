#include <cornu/core/format.h>
#include <cornu/core/jit.h>
#include <cornu/core/tensor_impl.h>
#include <cornu/core/thread_state.h>

namespace cornu::detail {
namespace {

/// A list of the values and then, for each leaf, its mask or nothing.
TensorTree split_masks(const TensorTree& values) {
  std::vector<TensorTree> parts;
  parts.push_back(values);
  values.for_each(
      [&](const Tensor& leaf) { parts.push_back(leaf.mask().defined() ? TensorTree(leaf.mask()) : TensorTree()); });
  return TensorTree::list(std::move(parts));
}

TensorTree attach_masks(const TensorTree& parts) {
  return parts[0].map([&parts, next = size_t{1}](const Tensor& leaf) mutable {
    const TensorTree& mask = parts[next++];
    return mask.is_leaf() ? leaf.with_mask(mask) : leaf;
  });
}

Mode mode_of(const JitOptions& options) { return options.mode ? *options.mode : default_mode(); }

}  // namespace

std::shared_ptr<const Program> jitted_program(ProgramCache& cache, const JitOptions& options,
                                              const TensorTree& arguments, TreeFunction function) {
  return cache.get(mode_of(options), specs_of(split_masks(arguments)),
                   [&](const TensorTree& parts) { return split_masks(function(attach_masks(parts))); },
                   {.threads = options.threads});
}

TensorTree call_jitted(ProgramCache& cache, const JitOptions& options, const TensorTree& arguments,
                       TreeFunction function) {
  if (options.threads && mode_of(options) == Mode::Eager) {
    fail<StateError>("jit: eager ops use the process's thread count, so `threads` needs graph or jit mode");
  }
  const ThreadState& state = thread_state();
  bool direct =
      mode_of(options) == Mode::Eager || state.trace != nullptr || state.tape != nullptr || state.writes != nullptr;
  arguments.for_each([&](const Tensor& leaf) { direct |= leaf.is_symbolic(); });
  if (!direct) return attach_masks((*jitted_program(cache, options, arguments, function))(split_masks(arguments)));

  // As in a program, a number has a fixed type, and a failure writes no variable.
  const auto typed = [](const Tensor& leaf) { return leaf.is_literal() ? detached(leaf) : leaf; };
  Transaction transaction;
  TensorTree results = function(arguments.map(typed)).map(typed);
  transaction.commit();
  return results;
}

}  // namespace cornu::detail
