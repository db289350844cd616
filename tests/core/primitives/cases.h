#pragma once
// The tables that the tests of the primitives run through. A new primitive needs an example and a sample.

#include <cornu/core/ir/primitive.h>

#include "tests/support/support.h"

#include <limits>
#include <optional>

namespace cornu::testing {

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInf = std::numeric_limits<double>::infinity();

/// An operand or a result, written out. Unless it names a type, it has the one under test.
struct Given {
  Shape shape;
  std::vector<double> values;
  std::optional<DType> dtype = std::nullopt;

  Tensor as(DType tested) const;
};

/// An application whose results were worked out by hand.
struct Example {
  ir::Op op;
  std::vector<Given> operands;
  std::vector<Given> results;
  ir::Attributes attributes = {};
  /// If empty, all that the primitive takes.
  std::vector<DType> dtypes = {};
};

/// An operand of random values. Unless it names a type, it has the one under test, and the range is only for floats.
struct Drawn {
  Shape shape;
  double low = -1;
  double high = 1;
  std::optional<DType> dtype = std::nullopt;
};

/// An application to random operands.
struct Sample {
  ir::Op op;
  std::vector<Drawn> operands;
  ir::Attributes attributes = {};
  /// The length of the longest sum with mixed signs in the results or gradients. Rounding grows with its root.
  int64_t terms = 1;

  Tensors draw(DType tested) const;
  /// Whether it is big enough to be tiled and shared between threads.
  bool is_large() const;
};

const std::vector<Example>& examples();
const std::vector<Sample>& samples();

/// The types that a primitive computes in.
std::vector<DType> dtypes_of(ir::Op op);
/// The number of operands of an elementwise primitive, or 0 for any other.
int elementwise_arity(ir::Op op);
/// Every primitive.
std::vector<ir::Op> all_ops();
/// The primitive's name, for a test's.
std::string op_label(const ::testing::TestParamInfo<ir::Op>& info);

/// The attributes with the type under test, where they hold one.
ir::Attributes retyped(ir::Op op, ir::Attributes attributes, DType tested);
/// Such as "add(float32(2,), float32())", with the attributes.
std::string describe_call(ir::Op op, const Tensors& operands, const ir::Attributes& attributes);

/// A loop over (total, xs[length]) that gives the last total, and the totals after and before each step.
ir::attr::Scan running_sum(const TensorSpec& row, int64_t length, bool reverse);
/// A choice between a * b and a - b.
ir::attr::Cond product_or_difference(const TensorSpec& spec);

}  // namespace cornu::testing
