#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/program.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/trainer/benchmark/samples.h>

#include <algorithm>

namespace cornu {
namespace {

/// The size of the smallest Embedding in the layer.
std::optional<int64_t> index_limit(const Layer& layer) {
  std::optional<int64_t> limit;
  for (const Layer* part : layer.flatten_layers()) {
    if (dynamic_cast<const layers::Embedding*>(part) == nullptr) continue;
    const int64_t size = part->get_config()["input_dim"].as_int();
    limit = std::min(size, limit.value_or(size));
  }
  return limit;
}

}  // namespace

Tensor random_batches(const TensorSpec& batch, int64_t batches, std::optional<int64_t> limit, int64_t seed) {
  if (batch.shape.rank() == 0 || !batch.shape.is_known()) {
    fail("random_batches needs a batch axis and known sizes, got shape {}", batch.shape);
  }
  check_argument("random_batches", "batches", batches, rules::kPositive);
  check_argument("random_batches", "limit", write_config(limit), rules::kPositive);
  const TensorSpec all{batch.shape.with(0, Shape{batches, batch.shape[0]}.numel()), batch.dtype};
  const Buffer memory = Buffer::allocate(all.bytes());
  // A batch at a time, so that the temporaries stay small beside the result.
  const random::SeedGenerator generator(seed);
  const Program draw(Mode::Graph, {}, [&](const TensorTree&) -> TensorTree {
    if (is_floating(batch.dtype) && !limit) return random::normal(batch.shape, 0.0, 1.0, batch.dtype, generator);
    return ops::cast(random::randint(batch.shape, 0, limit.value_or(2), DType::Int64, generator), batch.dtype);
  });
  draw.run({}, {.steps = batches, .append_outputs = true}, {&memory, 1});
  return Tensor::adopt(memory, all);
}

TensorTree random_inputs(const Layer& layer, const SpecTree& batch, int64_t batches) {
  const std::optional<int64_t> limit = index_limit(layer);
  const bool takes_integers = std::ranges::any_of(batch.flatten(), is_integer, &TensorSpec::dtype);
  int64_t seed = 0;
  return batch.map([&](const TensorSpec& spec) {
    const bool indexes = is_integer(spec.dtype) || !takes_integers;
    return random_batches(spec, batches, indexes ? limit : std::nullopt, seed++);
  });
}

TensorTree batch_at(const TensorTree& data, int64_t index, int64_t batch_size) {
  return data.map([&](const Tensor& all) {
    if (all.rank() == 0 || batch_size < 1 || index < 0 || index >= all.dim(0) / batch_size) {
      fail("data of shape {} has no batch number {} of {} rows", all.shape(), index, batch_size);
    }
    const TensorSpec spec{all.shape().with(0, batch_size), all.dtype()};
    return Tensor::adopt(all.buffer().slice(static_cast<size_t>(index) * spec.bytes(), spec.bytes()), spec);
  });
}

}  // namespace cornu
