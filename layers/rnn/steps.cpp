#include <cornu/core/format.h>
#include <cornu/core/ops/shaping.h>
#include <cornu/layers/rnn/steps.h>

namespace cornu::detail {

Shape without_steps(const Shape& sequences) {
  Ints dims = sequences.dims();
  dims.erase(dims.begin() + 1);
  return dims;
}

Tensor mask_by_step(const Tensor& mask, const Shape& sequences) {
  if (mask.rank() < 2 || mask.dim(0) != sequences[0] || mask.dim(1) != sequences[1]) {
    fail("expected a mask of shape {}, got {}", Shape{sequences[0], sequences[1]}, mask.shape());
  }
  return ops::swapaxes(mask, 0, 1);
}

}  // namespace cornu::detail
