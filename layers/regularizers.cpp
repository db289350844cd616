#include <cornu/core/ops/elementwise.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/ops/reduction.h>
#include <cornu/layers/regularizers.h>

namespace cornu::regularizers {
namespace {

const Registration kRegularizers([] {
  register_builtin<L1>("keras.regularizers", "L1");
  register_builtin<L2>("keras.regularizers", "L2");
  register_builtin<L1L2>("keras.regularizers", "L1L2", {"l1_l2"});
});

}  // namespace

L1::L1(const Options& options) : Configured("L1", options) {}
Tensor L1::operator()(const Tensor& x) const { return options().l1 * ops::sum(ops::abs(x)); }

L2::L2(const Options& options) : Configured("L2", options) {}
Tensor L2::operator()(const Tensor& x) const { return options().l2 * ops::sum(ops::square(x)); }

L1L2::L1L2(const Options& options) : Configured("L1L2", options) {}
Tensor L1L2::operator()(const Tensor& x) const { return L1(options().l1)(x) + L2(options().l2)(x); }

}  // namespace cornu::regularizers
