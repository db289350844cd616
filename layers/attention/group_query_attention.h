#pragma once

#include <cornu/layers/attention/multi_head_attention.h>

namespace cornu::layers {

struct GroupQueryAttentionOptions {
  CORNU_LAYER_OPTIONS((double, dropout, 0.0, rules::kBelowOne),  //
                      (bool, use_bias, true),                    //
                      CORNU_PROJECTION_FIELDS_)
};

/// A MultiHeadAttention over (batch, steps, features) in which each head of the key and the value serves a run of
/// `num_query_heads / num_key_value_heads` heads of the query. It is called in the same way.
class GroupQueryAttention : public MultiHeadAttention {
 public:
  using Options = GroupQueryAttentionOptions;

  GroupQueryAttention(int64_t head_dim, int64_t num_query_heads, int64_t num_key_value_heads,
                      const Options& options = {});
  static GroupQueryAttention from_config(const Config& config);
  Config get_config() const override;

 private:
  Options own_options_;
};

}  // namespace cornu::layers
