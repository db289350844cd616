// Random choices among given things.

#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/draw.h>
#include <cornu/core/random/random.h>

namespace cornu::random {

// The largest of the logits plus Gumbel noise falls on each class with its softmax probability.
Tensor categorical(const Tensor& logits, int64_t num_samples, DType dtype, const Seed& seed) {
  return ops::named("categorical", [&] {
    if (logits.is_symbolic()) fail("a Functional graph can hold it only inside a layer");
    if (logits.rank() != 2 || logits.dim(1) == 0)
      fail("expected logits of shape (batch, classes), got {}", logits.shape());
    if (num_samples < 0) fail("num_samples can't be negative, got {}", num_samples);
    if (!is_integer(dtype)) fail("dtype must be an integer type, got {}", dtype);
    literal_as(logits.dim(1) - 1, dtype);  // Throws if the type can't hold it.
    const Tensor scores = ops::expand_dims(ops::cast(logits, arithmetic_type(ops::float_type({logits}))), 1);
    // Above 0, so that the noise is finite and a class of probability 0 can't win.
    const Tensor u = ops::maximum(Draw(scores.shape().with(1, num_samples), seed).unit(scores.dtype()), 0x1p-64);
    return ops::cast(ops::argmax(scores - ops::log(-ops::log(u)), -1), dtype);
  });
}

Tensor shuffle(const Tensor& x, int64_t axis, const Seed& seed) {
  return ops::named("shuffle", [&] {
    if (x.is_symbolic()) fail("a Functional graph can hold it only inside a layer");
    const Tensor keys = Draw({x.dim(axis)}, seed).unit(DType::Float64);
    return ops::without_mask(ops::gather_axis(x, ops::argsort(keys), normalize_axis(axis, x.rank())));
  });
}

}  // namespace cornu::random
