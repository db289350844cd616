#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/losses/ctc.h>
#include <cornu/trainer/losses/pairing.h>

namespace cornu::losses {
namespace {

const Registration kCtcLosses([] { register_builtin<CTC>("keras.losses", "CTC"); });

/// Stands for the logarithm of zero, and keeps sums and gradients finite.
constexpr double kImpossible = -1e5;

/// Each row moved some places to the right.
Tensor moved_right(const Tensor& rows, int64_t places, const Tensor& fill) {
  return ops::pad(rows, {{0, 0}, {places, 0}}, "constant", fill)[{Slice{}, Slice{0, rows.dim(1)}}];
}

}  // namespace

// The forward algorithm. Its states are the labels, with a blank before each and one at the end.
Tensor ctc(const Tensor& y_true, const Tensor& y_pred) {
  if (y_true.rank() != 2 || y_pred.rank() != 3 || y_true.dim(0) != y_pred.dim(0)) {
    fail("ctc: expected targets of shape (batch, length) and logits of shape (batch, steps, classes), got {} and {}",
         y_true.shape(), y_pred.shape());
  }
  const int64_t batch = y_true.dim(0);
  const int64_t classes = y_pred.dim(2);
  const Tensor labels = ops::cast(y_true, DType::Int32);
  ops::check((labels >= 0) & (labels < classes), labels,
             strformat("ctc: label {{}} is out of range for {} classes", classes));
  const Tensor pairs = ops::reshape(ops::stack({ops::zeros_like(labels), labels}, 2), {batch, 2 * labels.dim(1)});
  const Tensor states = ops::pad(pairs, {{0, 0}, {0, 1}});

  const Tensor log_p = ops::log_softmax(y_pred);
  const Tensor emitted = ops::transpose(ops::take_along_axis(log_p, ops::expand_dims(states, 1), 2), {1, 0, 2});
  const auto open_if = [&](const Tensor& allowed) { return ops::cast(~allowed, log_p.dtype()) * kImpossible; };
  // The blank between two labels can be left out if they differ.
  const Tensor skip = open_if(ops::not_equal(states, moved_right(states, 2, 0)));
  const Tensor place = ops::arange(states.dim(1));
  const auto advance = [&](const TensorTree& carry, const TensorTree& step) {
    const Tensor& before = carry.leaf();
    const Tensor ways =
        ops::stack({before, moved_right(before, 1, kImpossible), moved_right(before, 2, kImpossible) + skip});
    return ops::ScanResult{ops::logsumexp(ways, 0) + step.leaf()};
  };
  const Tensor start = ops::broadcast_to(open_if(ops::equal(place, 0)), states.shape());
  const Tensor reached = ops::scan(advance, start, emitted).carry.leaf();

  const Tensor last = 2 * ops::sum(ops::not_equal(labels, 0), 1, true);
  const Tensor ends = ops::equal(place, last) | ops::equal(place, last - 1);
  return -ops::logsumexp(ops::where(ends, reached, -1e30), 1);
}

CTC::CTC(const Options& options) : LossFunctionWrapper("CTC", options, ctc) {}

}  // namespace cornu::losses
