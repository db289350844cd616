#include <cornu/core/format.h>
#include <cornu/core/ops/operators.h>
#include <cornu/layers/attention/attend.h>
#include <cornu/layers/attention/multi_head_attention.h>

#include <algorithm>

namespace cornu::layers {
namespace {

const Registration kMultiHeadAttention([] {
  register_builtin<MultiHeadAttention>("keras.layers", "MultiHeadAttention");
});

/// As in Keras, the activity regularizer is for the projections, and not for the layer's own output.
LayerOptions without_regularizer(LayerOptions options) {
  options.activity_regularizer = {};
  return options;
}

CallOptions as_call_options(const Tensor& value, const AttentionArguments& arguments) {
  std::vector<TensorTree::Entry> tensors = {{"value", value}};
  const auto add = [&](const char* name, const Tensor& tensor) {
    if (tensor.defined()) tensors.emplace_back(name, tensor);
  };
  add("key", arguments.key);
  add("query_mask", arguments.query_mask);
  add("value_mask", arguments.value_mask);
  add("key_mask", arguments.key_mask);
  add("attention_mask", arguments.attention_mask);
  Config settings = Config::dict();
  if (arguments.return_attention_scores) settings.set("return_attention_scores", true);
  if (arguments.use_causal_mask) settings.set("use_causal_mask", true);
  return {.training = arguments.training,
          .tensors = TensorTree::dict(std::move(tensors)),
          .settings = std::move(settings),
          .positional = 1};
}

Tensor leaf_or(const TensorTree& tree, const Tensor& fallback = {}) {
  return tree.is_none() || !tree.leaf().defined() ? fallback : tree.leaf();
}

bool is_set(const Config& flag) { return !flag.is_null() && flag.as_bool(); }

void check_attention_shapes(const Shape& query, const Shape& key, const Shape& value) {
  if (query.rank() != value.rank() || key.rank() != value.rank() || !key.with(-1, 1).matches(value.with(-1, 1))) {
    fail(
        "expected one rank, and a key and a value that differ only in the last axis, got a query of shape {}, "
        "a key of shape {} and a value of shape {}",
        query, key, value);
  }
}

}  // namespace

MultiHeadAttention::MultiHeadAttention(int64_t num_heads, int64_t key_dim, const MultiHeadAttentionOptions& options)
    : MultiHeadAttention(without_regularizer(options),
                         {checked("MultiHeadAttention", "num_heads", num_heads, rules::kPositive), num_heads,
                          checked("MultiHeadAttention", "key_dim", key_dim, rules::kPositive)},
                         checked("MultiHeadAttention", options), "") {}

MultiHeadAttention::MultiHeadAttention(const LayerOptions& base, const Heads& heads,
                                       const MultiHeadAttentionOptions& options, std::string prefix)
    : Layer(base),
      heads_(heads),
      value_dim_(options.value_dim.value_or(heads.key_dim)),
      prefix_(std::move(prefix)),
      options_(options) {
  options_.value_dim = value_dim_;
  // Keras saves these as lists.
  if (options.output_shape.is_single()) options_.output_shape = options.output_shape.values();
  if (options.attention_axes.is_single()) options_.attention_axes = options.attention_axes.values();
  if (options.dropout > 0) generator_ = add_seed_generator(options.seed);
  set_supports_masking(true);
  set_input_spec({.min_rank = 2});
}

MultiHeadAttention MultiHeadAttention::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto num_heads = reader.take<int64_t>("num_heads");
  const auto key_dim = reader.take<int64_t>("key_dim");
  return {num_heads, key_dim, reader.ignore({"flash_attention"}).finish<MultiHeadAttentionOptions>()};
}

Config MultiHeadAttention::get_config() const {
  Config config = Layer::get_config();
  config.set("num_heads", heads_.of_query);
  config.set("key_dim", heads_.key_dim);
  config = write_options(options_, std::move(config));
  config.set("activity_regularizer", write_config(options_.activity_regularizer));
  return config;
}

std::vector<std::string_view> MultiHeadAttention::call_parameters() const {
  return {"query",
          "value",
          "key",
          "query_mask",
          "value_mask",
          "key_mask",
          "attention_mask",
          "return_attention_scores",
          "use_causal_mask"};
}

TensorTree MultiHeadAttention::operator()(const Tensor& query, const Tensor& value,
                                          const AttentionArguments& arguments) & {
  return Layer::operator()(query, as_call_options(value, arguments));
}

TensorTree MultiHeadAttention::operator()(const Tensor& query, const Tensor& value,
                                          const AttentionArguments& arguments) && {
  return std::move(*this).Layer::operator()(query, as_call_options(value, arguments));
}

/// A built sublayer that sums over the input's last axes, and puts axes of `sizes` in their place.
Ref<EinsumDense> MultiHeadAttention::add_projection(std::string attribute, std::string name, const Shape& input,
                                                    int64_t summed_axes, const Ints& sizes,
                                                    const ActivationFunction& activation) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  const auto rank = static_cast<size_t>(input.rank());
  const size_t kept = rank - static_cast<size_t>(summed_axes);
  if (rank + sizes.size() > kLetters.size()) fail("its input and output have more than {} axes", kLetters.size());
  const std::string_view added = kLetters.substr(rank, sizes.size());
  const std::string equation =
      strformat("{0}{1},{1}{2}->{0}{2}", kLetters.substr(0, kept), kLetters.substr(kept, rank - kept), added);
  Ints output_shape(kept - 1, kUnknown);
  output_shape.insert(output_shape.end(), sizes.begin(), sizes.end());

  Ref projection =
      add_layer(std::move(attribute),
                EinsumDense(equation, output_shape,
                            {.activation = activation,
                             .bias_axes = options_.use_bias ? std::optional<std::string>(added) : std::nullopt,
                             .kernel_initializer = options_.kernel_initializer,
                             .bias_initializer = options_.bias_initializer,
                             .kernel_regularizer = options_.kernel_regularizer,
                             .bias_regularizer = options_.bias_regularizer,
                             .kernel_constraint = options_.kernel_constraint,
                             .bias_constraint = options_.bias_constraint,
                             .name = std::move(name),
                             .dtype = dtype_policy(),
                             .activity_regularizer = options_.activity_regularizer}));
  projection->build_for(input);
  return projection;
}

void MultiHeadAttention::build_with_arguments(const SpecTree& inputs, const SpecTree& arguments) {
  const SpecTree* value_spec = arguments.find("value");
  if (value_spec == nullptr || !value_spec->is_leaf()) fail("expected a value beside the query");
  const SpecTree* key_spec = arguments.find("key");
  const Shape& query = inputs.leaf().shape;
  const Shape& value = value_spec->leaf().shape;
  const Shape& key = key_spec == nullptr || key_spec->is_none() ? value : key_spec->leaf().shape;
  check_attention_shapes(query, key, value);

  Ints axes;
  if (options_.attention_axes.is_none()) {
    for (int64_t axis = 1; axis < query.rank() - 1; ++axis) axes.push_back(axis);
  } else {
    axes = options_.attention_axes.resolve(query.rank());
    if (std::ranges::count(axes, query.rank() - 1) > 0) {
      fail("attention_axes can't name the last axis, got {} for shape {}", write_config(options_.attention_axes),
           query);
    }
  }

  query_dense_ = add_projection(prefix_ + "query_dense", "query", query, 1, {heads_.of_query, heads_.key_dim});
  key_dense_ = add_projection(prefix_ + "key_dense", "key", key, 1, {heads_.of_key_and_value, heads_.key_dim});
  if (options_.use_gate) {
    gate_dense_ = add_projection("_gate_dense", "gate", query, 1, {heads_.of_query, value_dim_}, "sigmoid");
  }
  value_dense_ = add_projection(prefix_ + "value_dense", "value", value, 1, {heads_.of_key_and_value, value_dim_});
  Ints attended = query.with(-1, heads_.of_query).dims();
  attended.push_back(value_dim_);
  const Ints& features = options_.output_shape.values();
  output_dense_ = add_projection(prefix_ + "output_dense", "attention_output", attended, 2,
                                 features.empty() ? Ints{query[-1]} : features);
  options_.attention_axes = std::move(axes);
}

TensorTree MultiHeadAttention::call(const TensorTree& inputs, const CallOptions& options) {
  const Tensor& query = inputs;
  const Tensor value = leaf_or(options.tensor("value"));
  if (!value.defined()) fail("expected a value beside the query");
  const Tensor key = leaf_or(options.tensor("key"));
  check_attention_shapes(query.shape(), (key.defined() ? key : value).shape(), value.shape());

  const bool drops = options.training && generator_;
  detail::AttendOptions how{.axes = options_.attention_axes.values(),
                            .visibility = {.query_mask = leaf_or(options.tensor("query_mask"), leaf_or(options.mask)),
                                           .pair_mask = leaf_or(options.tensor("attention_mask")),
                                           .causal = is_set(options.setting("use_causal_mask")),
                                           .window = options_.sliding_window},
                            .dropout = drops ? options_.dropout : 0,
                            .seed = generator_ ? random::Seed(*generator_) : random::Seed(),
                            .return_scores = is_set(options.setting("return_attention_scores")),
                            // Keras's choice, in inference too.
                            .zeros_if_blind = options_.dropout > 0 || query.rank() != 3};
  for (const Tensor& mask : {leaf_or(options.tensor("value_mask"), value.mask()),
                             leaf_or(options.tensor("key_mask"), key.defined() ? key.mask() : Tensor())}) {
    if (mask.defined()) how.visibility.key_masks.push_back(mask);
  }

  // The projections take no masks, and would warn of dropping them.
  const auto project = [](const Ref<EinsumDense>& dense, const Tensor& x) { return dense(x.with_mask({})).leaf(); };
  const Tensor queries = project(query_dense_, query);
  const Tensor keys = project(key_dense_, key.defined() ? key : value);
  const Tensor values = project(value_dense_, value);
  const auto [attended, scores] = detail::attend(queries, keys, values, how);
  const Tensor output = project(output_dense_, gate_dense_ ? attended * project(gate_dense_, query) : attended)
                            .with_mask(how.visibility.query_mask);
  return how.return_scores ? TensorTree{output, scores} : TensorTree(output);
}

// `call` masks the output itself, since the mask may be one of its arguments.
TensorTree MultiHeadAttention::compute_mask(const TensorTree& /*inputs*/, const TensorTree& /*mask*/) { return {}; }

}  // namespace cornu::layers
