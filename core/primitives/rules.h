#pragma once
// What the files that define primitives share.

#include <cornu/core/format.h>
#include <cornu/core/primitives/build.h>

namespace cornu::ir {

using Specs = std::vector<TensorSpec>;
using Operands = std::span<const TensorSpec>;

/// The records of each family.
std::vector<Primitive> elementwise_primitives();
std::vector<Primitive> layout_primitives();
std::vector<Primitive> reduction_primitives();
std::vector<Primitive> indexing_primitives();
std::vector<Primitive> matmul_primitives();
std::vector<Primitive> window_primitives();
std::vector<Primitive> control_primitives();
std::vector<Primitive> collective_primitives();

void expect_count(Operands operands, size_t count);
void expect_float(const TensorSpec& spec);
void expect_rank(const TensorSpec& spec, int64_t rank);
void expect_same_type(const TensorSpec& a, const TensorSpec& b);
void expect_shape(const TensorSpec& spec, const Shape& shape);
/// Throws unless the axes are in range and strictly increasing.
void expect_sorted_axes(const Ints& axes, int64_t rank);

/// The attributes, which must be of that kind.
template <class A>
const A& settings(const Attributes& attributes) {
  const A* found = std::get_if<A>(&attributes);
  if (found == nullptr) fail("got the wrong kind of attributes");
  return *found;
}

}  // namespace cornu::ir
