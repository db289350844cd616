#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/regularizers.h>

namespace cornu::regularizers {
namespace {

const Registration kRegularizers([] {
  register_builtin<L1>("keras.regularizers", "L1");
  register_builtin<L2>("keras.regularizers", "L2");
  register_builtin<L1L2>("keras.regularizers", "L1L2", {"l1_l2"});
  register_builtin<OrthogonalRegularizer>("keras.regularizers", "OrthogonalRegularizer");
});

}  // namespace

L1::L1(const Options& options) : Configured("L1", options) {}
Tensor L1::operator()(const Tensor& x) const { return options().l1 * ops::sum(ops::abs(x)); }

L2::L2(const Options& options) : Configured("L2", options) {}
Tensor L2::operator()(const Tensor& x) const { return options().l2 * ops::sum(ops::square(x)); }

L1L2::L1L2(const Options& options) : Configured("L1L2", options) {}
Tensor L1L2::operator()(const Tensor& x) const { return L1(options().l1)(x) + L2(options().l2)(x); }

OrthogonalRegularizer::OrthogonalRegularizer(const Options& options) : Configured("OrthogonalRegularizer", options) {}

Tensor OrthogonalRegularizer::operator()(const Tensor& x) const {
  if (x.rank() != 2) fail("OrthogonalRegularizer: expected a matrix, got shape {}", x.shape());
  const Tensor units = ops::normalize(options().mode == "rows" ? x : ops::transpose(x), 1);
  const auto count = static_cast<double>(units.dim(0));
  const Tensor cosines = ops::triu(ops::matmul(units, ops::transpose(units)), 1);
  return ops::sum(ops::abs(cosines)) * (count < 2 ? 0.0 : 2 * options().factor / (count * (count - 1)));
}

}  // namespace cornu::regularizers
