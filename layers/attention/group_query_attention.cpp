#include <cornu/core/format.h>
#include <cornu/layers/attention/group_query_attention.h>
#include <cornu/layers/shared_fields.h>

namespace cornu::layers {
namespace {

constexpr const char* kGroupQuery = "GroupQueryAttention";

const Registration kGroupQueryAttention([] {
  detail::add_class<GroupQueryAttention>(
      {.module = "keras.layers", .class_name = kGroupQuery, .internal_name = "GroupedQueryAttention"});
});

}  // namespace

// As in Keras, the activity regularizer is for the layer's own output and for each projection's.
GroupQueryAttention::GroupQueryAttention(int64_t head_dim, int64_t num_query_heads, int64_t num_key_value_heads,
                                         const Options& options)
    : MultiHeadAttention(options,
                         {checked(kGroupQuery, "num_query_heads", num_query_heads, rules::kPositive),
                          checked(kGroupQuery, "num_key_value_heads", num_key_value_heads, rules::kPositive),
                          checked(kGroupQuery, "head_dim", head_dim, rules::kPositive)},
                         detail::shared_fields<MultiHeadAttentionOptions>(checked(kGroupQuery, options)), "_"),
      own_options_(options) {
  if (num_query_heads % num_key_value_heads != 0) {
    fail("{}: num_query_heads must be a multiple of num_key_value_heads, got {} and {}", kGroupQuery, num_query_heads,
         num_key_value_heads);
  }
  set_input_spec({.rank = 3});
}

GroupQueryAttention GroupQueryAttention::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto head_dim = reader.take<int64_t>("head_dim");
  const auto query_heads = reader.take<int64_t>("num_query_heads");
  const auto key_heads = reader.take<int64_t>("num_key_value_heads");
  return {head_dim, query_heads, key_heads, reader.ignore({"flash_attention"}).finish<Options>()};
}

Config GroupQueryAttention::get_config() const {
  Config config = Layer::get_config();  // NOLINT(bugprone-parent-virtual-call): the parent's arguments are others.
  config.set("head_dim", heads().key_dim);
  config.set("num_query_heads", heads().of_query);
  config.set("num_key_value_heads", heads().of_key_and_value);
  config.set("activity_regularizer", write_config(activity_regularizer()));
  return write_options(own_options_, std::move(config));
}

}  // namespace cornu::layers
