#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/indexing.h>
#include <cornu/core/ops/logic.h>
#include <cornu/core/ops/operators.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/positional.h>

namespace cornu::layers {
namespace {
const Registration kEmbedding([] { register_builtin<Embedding>("keras.layers", "Embedding"); });
}  // namespace

Embedding::Embedding(int64_t input_dim, int64_t output_dim, const EmbeddingOptions& options)
    : Layer(options),
      input_dim_(checked("Embedding", "input_dim", input_dim, rules::kPositive)),
      output_dim_(checked("Embedding", "output_dim", output_dim, rules::kPositive)),
      options_(options) {
  const Shape table{input_dim, output_dim};
  if (options.weights.defined() && options.weights.shape() != table) {
    fail("Embedding: weights must have shape {}, got {}", table, options.weights.shape());
  }
  set_supports_masking(options.mask_zero);
  set_autocast(false);
  set_input_spec({});
}

ConfigReader Embedding::table_reader(const Config& config) {
  return ConfigReader(config).allow({{"quantization_config", {}}, {"lora_rank", {}}, {"lora_alpha", {}}});
}

Embedding Embedding::from_config(const Config& config) {
  return from_positional<Embedding, Options, int64_t, int64_t>(table_reader(config), {"input_dim", "output_dim"});
}

Config Embedding::get_config() const {
  Config config = Layer::get_config();
  config.set("input_dim", input_dim_);
  config.set("output_dim", output_dim_);
  config = write_options(options_, std::move(config));
  config.set("activity_regularizer", write_config(activity_regularizer()));
  config.set("quantization_config", {});
  return config;
}

void Embedding::build(const SpecTree& /*inputs*/) {
  const bool given = options_.weights.defined();
  embeddings_ = add_weight("embeddings", {input_dim_, output_dim_},
                           {.initializer = given ? Ref<Initializer>("zeros") : options_.embeddings_initializer,
                            .regularizer = options_.embeddings_regularizer,
                            .constraint = options_.embeddings_constraint});
  if (given) embeddings_.assign(options_.weights);
}

TensorTree Embedding::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  // Floats are checked as they came, so that a NaN or a huge value is reported as itself.
  const Tensor given = ops::cast(inputs, promote(inputs.leaf().dtype(), DType::Int32));
  ops::check((given >= 0) & (given < input_dim_), given,
             strformat("index {{}} is outside [0, {}), the range that the Embedding's input_dim allows", input_dim_));
  return ops::take(embeddings_, is_floating(given.dtype()) ? ops::cast(given, DType::Int32) : given, 0);
}

TensorTree Embedding::compute_mask(const TensorTree& inputs, const TensorTree& /*mask*/) {
  return options_.mask_zero ? TensorTree(ops::not_equal(inputs, 0)) : TensorTree();
}

}  // namespace cornu::layers
