#pragma once

#include <cornu/core/ir/primitive.h>
#include <cornu/core/variable.h>

#include <unordered_map>

namespace cornu {

class Trace;

/// Remembers the primitives that depend on watched tensors, so as to walk back over them. It works the same on
/// concrete and on traced tensors, and sees only what happens in the trace, or outside any, where it was made: a loop
/// is one entry. The walk back applies primitives too, so an enclosing tape can differentiate it.
class Tape {
 public:
  Tape();
  ~Tape();
  Tape& operator=(const Tape&) = delete;

  void watch(const Tensor& tensor);
  /// Watches each read of the variable from now on.
  void watch(const Variable& variable);

  void stop();
  /// Stops recording, and gives a tape to walk back over in this one's place.
  Tape stopped_copy();

  /// Stops recording, and sends each defined seed back from its output. It can be called once.
  void backward(std::span<const Tensor> outputs, std::span<const Tensor> seeds);
  /// After `backward`; undefined if nothing arrived.
  Tensor gradient(const Tensor& watched) const;
  Tensor gradient(const Variable& watched) const;

  /// Tells this thread's tapes of an application, or of a read.
  static void on_apply(const ir::Primitive& primitive, std::span<const Tensor> inputs, std::span<const Tensor> outputs,
                       const ir::Attributes& attributes);
  static void on_read(const Variable& variable, const Tensor& value);
  /// Whether the tensor depends on something that any of this thread's tapes watches.
  static bool tracks(const Tensor& tensor);

 private:
  struct Entry {
    const ir::Primitive* primitive;
    ir::Attributes attributes;
    Tensors inputs;
    Tensors outputs;
    std::string scope;
  };

  Tape(const Tape&) = default;

  void accumulate(const Tensor& tensor, const Tensor& gradient);
  void step_back(const Entry& entry);

  const Trace* trace_;
  Tape* outer_;
  bool recording_ = true;
  std::vector<Entry> entries_;
  Tensors watched_;
  std::unordered_map<const void*, Tensors> reads_;
  /// Has every tracked tensor, by identity. `entries_` and `watched_` keep them alive.
  std::unordered_map<const TensorImpl*, Tensor> gradients_;
};

/// The gradients of `function` at `inputs`, for the wanted ones, given the gradients of its results.
Tensors pull_back(FlatFunction function, std::span<const Tensor> inputs, const std::vector<bool>& wanted,
                  std::span<const Tensor> seeds);

}  // namespace cornu
