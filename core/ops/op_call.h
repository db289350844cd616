#pragma once
// Ops as the nodes of a Functional graph, and the form in which Keras saves them.

#include <cornu/core/config.h>
#include <cornu/core/symbolic.h>

namespace cornu::ops {

/// What an op is called.
struct OpName {
  std::string_view module;      ///< The last part of its Keras module, such as "numpy".
  std::string_view class_name;  ///< Its Keras class, such as "ExpandDims".
  std::string_view function;    ///< Its function, such as "expand_dims".
};

/// A parameter of an op.
struct OpParameter {
  /// Where Keras saves the argument.
  enum class Place : uint8_t {
    Usual,       ///< Tensors among the node's `args`, and other values in the op's `config`.
    Positional,  ///< Among the node's `args`.
    Keyword,     ///< In the node's `kwargs`.
    Variadic,    ///< A list of tensors, spread over the rest of the node's `args`.
  };
  enum class Kind : uint8_t { Value, Tensor, TensorList };

  constexpr OpParameter(const char* keras_name, Place where = Place::Usual) : name(keras_name), place(where) {}

  std::string_view name;
  Place place;
  Kind kind = Kind::Value;
};

/// An argument of an op: a plain value, or tensors, of which an absent one has none.
struct OpArgument {
  Config value;
  Tensors tensors;
};

/// What an op may need beyond its lowering. In both functions `values` has the plain arguments by name.
struct OpRules {
  /// A setting that Keras's op has and Cornu's lacks.
  struct Fixed {
    std::string_view name;
    /// The default, which is what is saved. Loading another value is an error unless it is `harmless` to results.
    Config value;
    bool harmless = false;
  };

  /// Replaces the unknown dimensions of the operands that can have only one size.
  void (*fill)(std::span<Shape> operands, const Config& values) = nullptr;
  /// The results' specs, where tracing the lowering would claim to know too much about an unknown dimension.
  std::vector<TensorSpec> (*infer)(const TensorSpec& operand, const Config& values) = nullptr;
  std::vector<Fixed> fixed = {};
  /// Whether the lowering is given float16 and bfloat16 operands as they are, and does its own Widening.
  bool sees_halves = false;
};

/// The one record that defines an op.
class OpRecord {
 public:
  OpRecord(const OpRecord&) = delete;
  OpRecord& operator=(const OpRecord&) = delete;

  /// Such as "keras.src.ops.numpy".
  std::string module() const;
  /// Such as "ExpandDims", which Keras also saves as the `registered_name`.
  std::string_view class_name() const { return name_.class_name; }
  /// Such as "expand_dims".
  std::string_view name() const { return name_.function; }

  /// Calls the op as Keras saved it: `config` is the op's, and `node`, one of its `inbound_nodes`, has `args` and
  /// `kwargs`. Numbers become literals, and `read_tensor` is given each tagged value that stands for a tensor.
  /// A setting that is unknown, missing or unsupported is an error.
  Tensors replay(const Config& config, const Config& node, FunctionRef<Tensor(const Config&)> read_tensor) const;

 protected:
  /// Adds the record, which must have static lifetime, to `op_records`.
  OpRecord(OpName name, std::span<const OpParameter> parameters, std::span<const OpParameter::Kind> kinds,
           OpRules rules);
  virtual ~OpRecord();

  /// Computes the op from an argument for each parameter.
  virtual Tensors lower(std::span<const OpArgument> arguments) const = 0;
  /// Adds a call to the symbolic graph.
  Tensors record(std::span<const OpArgument> arguments) const;
  std::string_view parameter_name(size_t index) const { return parameters_[index].name; }
  bool sees_halves() const { return rules_.sees_halves; }

 private:
  friend class OpCall;

  OpName name_;
  std::vector<OpParameter> parameters_;
  OpRules rules_;
};

/// Every op that can be a node.
std::span<const OpRecord* const> op_records();
/// The op that Keras saves under this module and class, or null.
const OpRecord* find_op(std::string_view module, std::string_view class_name);

/// An op with its plain arguments: the Operation of a symbolic call, whose inputs are the op's tensors in order.
class OpCall final : public Operation {
 public:
  OpCall(const OpRecord& record, std::span<const OpArgument> arguments);

  const OpRecord& record() const { return *record_; }
  Tensors run(std::span<const Tensor> inputs) const override;

  /// The op's `config` as Keras saves it, but for the "name".
  Config config() const;
  /// The call's entry in `inbound_nodes`. Literals become numbers, and `write_tensor` is given each other input.
  Config node(std::span<const Tensor> inputs, FunctionRef<Config(const Tensor&)> write_tensor) const;

 private:
  friend class OpRecord;

  std::vector<OpArgument> arguments(std::span<const Tensor> inputs) const;

  const OpRecord* record_;
  /// The plain arguments by name.
  Config values_ = Config::dict();
  /// How many of the inputs belong to each parameter.
  std::vector<size_t> counts_;
};

}  // namespace cornu::ops
