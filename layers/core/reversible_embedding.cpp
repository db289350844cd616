#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/reversible_embedding.h>
#include <cornu/layers/positional.h>

namespace cornu::layers {
namespace {

const Registration kReversibleEmbedding([] {
  register_builtin<ReversibleEmbedding>("keras.layers", "ReversibleEmbedding");
});

EmbeddingOptions forward_options(const ReversibleEmbeddingOptions& options) {
  return {.embeddings_initializer = options.embeddings_initializer,
          .embeddings_regularizer = options.embeddings_regularizer,
          .embeddings_constraint = options.embeddings_constraint,
          .mask_zero = options.mask_zero,
          .name = options.name,
          .dtype = options.dtype,
          .trainable = options.trainable,
          .activity_regularizer = options.activity_regularizer};
}

}  // namespace

ReversibleEmbedding::ReversibleEmbedding(int64_t input_dim, int64_t output_dim, const Options& options)
    : Embedding(checked("ReversibleEmbedding", "input_dim", input_dim, rules::kPositive),
                checked("ReversibleEmbedding", "output_dim", output_dim, rules::kPositive), forward_options(options)),
      own_options_(checked("ReversibleEmbedding", options)) {
  if (options.reverse_dtype && !is_floating(*options.reverse_dtype)) {
    fail("ReversibleEmbedding: reverse_dtype must be a floating-point type, got {}", to_string(*options.reverse_dtype));
  }
}

ReversibleEmbedding ReversibleEmbedding::from_config(const Config& config) {
  return from_positional<ReversibleEmbedding, Options, int64_t, int64_t>(table_reader(config),
                                                                         {"input_dim", "output_dim"});
}

Config ReversibleEmbedding::get_config() const { return write_options(own_options_, Embedding::get_config()); }

void ReversibleEmbedding::build(const SpecTree& inputs) {
  Embedding::build(inputs);
  if (own_options_.tie_weights) return;
  const Shape& table = embeddings().shape();
  reverse_embeddings_ =
      add_weight("reverse_embeddings", {table[1], table[0]}, {.initializer = own_options_.embeddings_initializer});
}

TensorTree ReversibleEmbedding::call(const TensorTree& inputs, const CallOptions& options) {
  if (!read_config<std::optional<bool>>(options.setting("reverse")).value_or(false)) {
    const TensorTree mask = Embedding::compute_mask(inputs, {});
    return Embedding::call(inputs, options).leaf().with_mask(mask.is_none() ? Tensor() : mask.leaf());
  }
  InputSpec{.min_rank = 1, .axes = {{-1, embeddings().shape()[1]}}}.check(specs_of(inputs));
  const Tensor kernel = own_options_.tie_weights ? ops::transpose(embeddings()) : reverse_embeddings_.value();
  const DType dtype = own_options_.reverse_dtype.value_or(compute_dtype());
  Tensor logits = ops::matmul(ops::cast(inputs, dtype), ops::cast(kernel, dtype));
  if (const std::optional<double> cap = own_options_.logit_soft_cap) logits = ops::tanh(logits / *cap) * *cap;
  return logits;
}

/// Only `call` knows the direction, so it gives the mask, and logits have none.
TensorTree ReversibleEmbedding::compute_mask(const TensorTree& /*inputs*/, const TensorTree& /*mask*/) { return {}; }

}  // namespace cornu::layers
