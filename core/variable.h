#pragma once

#include <cornu/core/tensor.h>

#include <functional>
#include <memory>
#include <string>

namespace cornu {

class Storage;

struct VariableOptions {
  /// A path such as "dense/kernel".
  std::string name = "variable";
  bool trainable = true;
  /// Gives the penalty that the owning layer adds to its losses.
  std::function<Tensor(const Tensor&)> regularizer = nullptr;
  /// Gives the value that an optimizer stores after each update.
  std::function<Tensor(const Tensor&)> constraint = nullptr;
  /// Whether a layer with a mixed dtype policy reads it in the type that the layer computes in.
  bool autocast = false;
};

/// The one thing that changes: a tensor of fixed shape, type and address. Copies of the handle share it.
/// A trace records reads and writes, and the program performs them each time it runs.
class Variable {
 public:
  /// No variable, as for a bias that a layer does not use.
  Variable() = default;
  /// Copies a concrete tensor. Inside a trace, compute that under `OutsideTrace`.
  explicit Variable(const Tensor& initial, VariableOptions options = {});
  /// A variable of zeros. It can be made inside a trace.
  static Variable zeros(const TensorSpec& spec, VariableOptions options = {});

  bool defined() const { return state_ != nullptr; }
  const TensorSpec& spec() const;
  const Shape& shape() const { return spec().shape; }
  DType dtype() const { return spec().dtype; }
  const std::string& name() const;
  bool trainable() const;
  void set_trainable(bool trainable) const;
  const std::function<Tensor(const Tensor&)>& regularizer() const;
  const std::function<Tensor(const Tensor&)>& constraint() const;

  /// The present value. Later writes don't change the tensor.
  Tensor value() const;
  operator Tensor() const { return value(); }
  /// Stores a value of the same shape, cast to the variable's type. No gradient flows through a write.
  void assign(const Tensor& value) const;
  void assign_add(const Tensor& delta) const;
  void assign_sub(const Tensor& delta) const;

  /// The variable's own host memory, for loading without a copy. Traces and transactions don't see its use. With a
  /// GPU, it holds the value only until the variable is next used: ask again each time.
  const Buffer& mutable_buffer() const;
  /// The same to read, as for saving, which leaves a GPU's copy as it is.
  const Buffer& buffer() const;
  /// For Cornu's own code: the memory on the host and on devices.
  Storage& storage() const;

  /// Equal for handles of one variable.
  const void* id() const { return state_.get(); }
  bool operator==(const Variable& other) const { return state_ == other.state_; }

 private:
  struct State;
  const State& state() const;
  /// `value` in the variable's own type.
  Tensor stored_value() const;

  std::shared_ptr<const State> state_;
};

using Variables = std::vector<Variable>;

/// While it lives, this thread reads each float32 variable that has `autocast` in the given type.
class AutocastScope {
 public:
  explicit AutocastScope(DType dtype);
  ~AutocastScope();
  AutocastScope(const AutocastScope&) = delete;
  AutocastScope& operator=(const AutocastScope&) = delete;

 private:
  DType before_;
};

/// Makes a stretch of eager code all-or-nothing, as a compiled step is. While it lives, this thread's writes to
/// variables are held back, though its reads see them. They are dropped unless `commit` is called.
class Transaction {
 public:
  Transaction();
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  /// Performs the writes, or hands them to the enclosing transaction, and ends this one.
  void commit();

  struct Writes;

 private:
  std::unique_ptr<Writes> writes_;
};

}  // namespace cornu
