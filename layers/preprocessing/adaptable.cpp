#include <cornu/core/format.h>
#include <cornu/core/scope.h>
#include <cornu/layers/preprocessing/adaptable.h>

namespace cornu::layers {

void Adaptable::adapt(const Tensor& data) {
  Tensor rest = data;
  learn_checked([&] { return std::exchange(rest, {}); });
}

void Adaptable::adapt(const DataSource& data, std::optional<int64_t> steps) {
  check_argument(describe(), "steps", write_config(steps), rules::kPositive);
  if (data.is_infinite() && !steps) fail("{}: adapt needs `steps` for a source that never ends", describe());
  const std::unique_ptr<BatchIterator> batches = data.iterate(0);
  int64_t taken = 0;
  learn_checked([&] {
    const std::optional<Batch> batch = steps && taken++ == *steps ? std::nullopt : batches->next();
    if (batch && !batch->x.is_leaf()) fail("{}: adapt expected one input, got {}", describe(), specs_of(batch->x));
    return batch ? batch->x.leaf() : Tensor();
  });
}

void Adaptable::learn_checked(NextBatch next) {
  const OutsideTrace outside;
  bool any = false;
  learn_from([&] {
    Tensor batch = next();
    while (batch.defined() && batch.is_concrete() && batch.numel() == 0) batch = next();
    if (batch.defined() && !batch.is_concrete()) fail("{}: adapt needs a tensor with values", describe());
    any = any || batch.defined();
    if (!any) fail("{}: adapt got no data", describe());
    return batch;
  });
}

}  // namespace cornu::layers
