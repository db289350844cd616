#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/positional.h>
#include <cornu/layers/preprocessing/category_encoding.h>

namespace cornu::layers {
namespace {
const Registration kCategoryEncoding([] { register_builtin<CategoryEncoding>("keras.layers", "CategoryEncoding"); });
}  // namespace

Tensor encode_categories(const Tensor& tokens, int64_t depth, std::string_view output_mode, DType dtype,
                         const Tensor& count_weights) {
  Tensor x = tokens.rank() == 0 ? ops::reshape(tokens, {1}) : tokens;
  if (is_floating(x.dtype())) x = ops::cast(x, DType::Int32);
  if (output_mode == "one_hot") {
    return ops::one_hot(x.rank() > 1 && x.dim(-1) == 1 ? ops::squeeze(x, -1) : x, depth, -1, dtype);
  }
  const int64_t row_axis = x.rank() > 1 ? 1 : 0;
  const Tensor hot = ops::one_hot(x, depth, -1, dtype);
  if (output_mode == "multi_hot") return ops::max(hot, row_axis, false, 0.0);
  if (!count_weights.defined()) return ops::sum(hot, row_axis);
  return ops::sum(hot * ops::expand_dims(ops::broadcast_to(ops::cast(count_weights, dtype), x.shape()), -1), row_axis);
}

CategoryEncoding::CategoryEncoding(int64_t num_tokens, const CategoryEncodingOptions& options)
    : Layer(options),
      num_tokens_(checked("CategoryEncoding", "num_tokens", num_tokens, rules::kPositive)),
      options_(checked("CategoryEncoding", options)) {
  if (options.output_mode == "binary") options_.output_mode = "multi_hot";
  set_autocast(false);
  set_input_spec({});
}

CategoryEncoding CategoryEncoding::from_config(const Config& config) {
  return from_positional<CategoryEncoding, CategoryEncodingOptions, int64_t>(
      ConfigReader(config).allow({{"sparse", false}}), {"num_tokens"});
}

Config CategoryEncoding::get_config() const {
  return write_options(options_, with_entries(Layer::get_config(), {{"num_tokens", num_tokens_}}));
}

TensorTree CategoryEncoding::call(const TensorTree& inputs, const CallOptions& options) {
  const TensorTree& weights = options.tensor("count_weights");
  if (!weights.is_none() && options_.output_mode != "count") {
    fail(R"(count_weights needs the output_mode "count", got "{}")", options_.output_mode);
  }
  return encode_categories(inputs, num_tokens_, options_.output_mode, compute_dtype(),
                           weights.is_none() ? Tensor() : weights.leaf());
}

}  // namespace cornu::layers
