#pragma once

#include <cornu/core/flag.h>
#include <cornu/core/ir/graph.h>
#include <cornu/core/variable.h>

#include <unordered_map>

namespace cornu {

/// Records the primitives that this thread applies, from its construction until `finish`, as a graph.
///
/// A root trace is a whole program. A region is the body of a loop or branch inside the current trace: a tensor from
/// outside becomes one more parameter, so that its graph is closed. In both, a variable that is used becomes a
/// parameter, and a write only changes what later reads return.
class Trace {
 public:
  enum class Kind : uint8_t { Root, Region };

  struct Capture {
    Tensor outer;
    ir::Value parameter;
  };
  struct VariableUse {
    Variable variable;
    /// The parameter that holds the value on entry.
    Tensor entry;
    /// In a region, a second parameter that takes the gradient of every read, even when a loop carries the value.
    Tensor source;
    /// The last value written, if any.
    Tensor written;
  };
  struct Guard {
    Flag flag;
    bool value;
  };

  explicit Trace(Kind kind);
  ~Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  Tensor add_parameter(const TensorSpec& spec);
  /// The graph's value for a tensor, which is captured or made a constant if it comes from outside.
  ir::Value value_of(const Tensor& tensor);
  ir::Values values_of(std::span<const Tensor> tensors);
  Tensors record(const ir::Primitive& primitive, std::span<const Tensor> inputs, const ir::Attributes& attributes,
                 std::span<const TensorSpec> outputs);

  Tensor read(const Variable& variable);
  void write(const Variable& variable, const Tensor& value);
  void depend_on(const Flag& flag, bool value);

  /// Stops recording and hands over the graph. Its results are for the caller to set.
  ir::Graph finish();

  /// Traces are numbered as they begin, so a tensor with a lower number than this is from one that is over.
  uint64_t outermost_id() const { return outer_ != nullptr ? outer_->outermost_id() : id_; }

  const std::vector<Capture>& captures() const { return captures_; }
  const std::vector<VariableUse>& variables() const { return variables_; }
  const std::vector<Guard>& guards() const { return guards_; }

 private:
  Tensor handle(ir::Value value) const;
  VariableUse& use_of(const Variable& variable);

  Kind kind_;
  uint64_t id_;
  Trace* outer_;
  bool recording_ = true;
  ir::Graph graph_;
  /// Tensors from outside, by identity. Holding the tensor keeps its address from being reused.
  std::unordered_map<const TensorImpl*, Capture> imports_;
  std::vector<Capture> captures_;
  std::vector<VariableUse> variables_;
  std::unordered_map<const void*, size_t> variable_index_;
  std::vector<Guard> guards_;
  std::unordered_map<const void*, bool> guarded_;
};

/// The graph of a pure function, for inputs of these specs.
ir::Graph trace_function(std::span<const TensorSpec> inputs, FlatFunction function);

/// The specs of a primitive's results. An error names the primitive.
std::vector<TensorSpec> infer_results(const ir::Primitive& primitive, std::span<const TensorSpec> inputs,
                                      const ir::Attributes& attributes);

std::vector<TensorSpec> flat_specs(std::span<const Tensor> tensors);

}  // namespace cornu
