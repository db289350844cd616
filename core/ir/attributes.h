#pragma once
// The static settings of a node. Axes here are never negative.

#include <cornu/core/tensor.h>

#include <functional>
#include <memory>
#include <string>
#include <variant>

namespace cornu::ir {

class Graph;
struct Backward;

namespace attr {

/// A concrete tensor. Small ones are equal by their bits, large ones by their address.
struct Constant {
  Tensor value;
  bool operator==(const Constant& other) const;
};

/// The type and shape of the result.
struct Result {
  TensorSpec spec;
  bool operator==(const Result&) const = default;
};

struct Axes {
  Ints axes;
  bool operator==(const Axes&) const = default;
};

/// An axis, and the sizes of the pieces along it.
struct Pieces {
  int64_t axis = 0;
  Ints sizes;
  bool operator==(const Pieces&) const = default;
};

/// Element `i` of a small array stands at `start + i * step` in a large one, on each axis; steps are positive.
/// `shape` is the result's: the small array's for a slice, the large one's for a pad.
struct Strided {
  Ints start;
  Ints step;
  Shape shape;
  bool operator==(const Strided&) const = default;
};

/// Whether the last two axes of each operand are swapped before the product.
struct MatMul {
  bool transpose_a = false;
  bool transpose_b = false;
  /// Set by `find_bfloat16_products`: bfloat16 holds both operands exactly.
  bool fits_bfloat16 = false;
  bool operator==(const MatMul&) const = default;
};

/// A window sliding over the one to three spatial axes of a channels-last array. Each list has an entry an axis.
/// Tap `k` of output position `o` reads input position `o * stride + k * dilation - pad_low`.
struct Window {
  Ints input;  ///< The input's spatial sizes, before padding.
  Ints size;
  Ints stride;
  Ints dilation;
  Ints pad_low;
  Ints pad_high;
  int64_t groups = 1;          ///< For convolutions.
  bool fits_bfloat16 = false;  ///< For convolutions, as in MatMul.

  /// The output's spatial sizes.
  Ints output() const;
  /// The number of positions in the window.
  int64_t taps() const;
  bool operator==(const Window&) const = default;
};

/// The text of a failed check, in which "{}" stands for the offending value.
struct Message {
  std::string text;
  bool operator==(const Message&) const = default;
};

/// A loop. The node's operands and the body's parameters are: `carries` values handed from step to step, then `sliced`
/// values that the body sees one row of at a time, then values that it sees whole. The body returns the new carries
/// and then further values; the node returns the last carries and those values stacked, each at its step's row.
/// To be differentiated, the body must also return the carries that it was given, as `ops::scan` arranges.
struct Scan {
  std::shared_ptr<const Graph> body;
  size_t carries = 0;
  size_t sliced = 0;
  int64_t length = 0;
  bool reverse = false;  ///< Whether the rows are visited last to first.
  bool operator==(const Scan& other) const;
};

/// A choice. The first operand is a bool scalar, and the others are the parameters of both branches.
struct Cond {
  std::shared_ptr<const Graph> if_true;
  std::shared_ptr<const Graph> if_false;
  bool operator==(const Cond&) const = default;
};

/// A graph that runs as one eager op. It is never a node of another graph.
struct Call {
  std::shared_ptr<const Graph> body;
  bool operator==(const Call& other) const;
};

/// The settings of a composite, whose record says what they mean.
struct Composite {
  Ints ints;
  std::vector<double> reals;
  bool operator==(const Composite&) const = default;
};

/// A gradient rule that holds a user's code. Rules are equal by their address.
struct Rule {
  std::shared_ptr<const std::function<Tensors(const Backward&)>> gradient;
  bool operator==(const Rule&) const = default;
};

}  // namespace attr

using Attributes =
    std::variant<std::monostate, attr::Constant, attr::Result, attr::Axes, attr::Pieces, attr::Strided, attr::MatMul,
                 attr::Window, attr::Message, attr::Scan, attr::Cond, attr::Call, attr::Composite, attr::Rule>;

/// The attributes as text, without the graphs inside them.
std::string to_string(const Attributes& attributes);
/// Equal attributes have equal hashes.
size_t hash_of(const Attributes& attributes);

}  // namespace cornu::ir
