#include <cornu/core/ops/attention.h>
#include <cornu/core/ops/composites.h>
#include <cornu/core/ops/lowering.h>

#include <cmath>

namespace cornu::ops {
namespace {

Tensor lower_attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias,
                       const Tensor& mask, std::optional<double> scale, bool is_causal) {
  if (query.rank() != 4 || key.rank() != 4 || value.rank() != 4 || query.dim(0) != key.dim(0) ||
      query.dim(3) != key.dim(3) || key.shape().with(3, 0) != value.shape().with(3, 0)) {
    fail(
        "expected a query (batch, T, heads, depth), and a key and a value (batch, S, key heads, depth); got {}, {} and "
        "{}",
        query.shape(), key.shape(), value.shape());
  }
  if (key.dim(2) == 0 || query.dim(2) % key.dim(2) != 0) {
    fail("the query's {} heads must be a multiple of the key's {}", query.dim(2), key.dim(2));
  }
  const Shape scores{query.dim(0), query.dim(2), query.dim(1), key.dim(1)};
  if (bias.defined()) require_broadcast("bias", bias.shape(), scores);
  if (mask.defined()) require_broadcast("mask", mask.shape(), scores);
  const Widening widening(query, key, value, bias);
  const DType given = float_type({query, key, value});
  const DType type = arithmetic_type(given);
  const Tensor result = composite::attention({.query = convert(query, type),
                                              .key = convert(key, type),
                                              .value = convert(value, type),
                                              .bias = bias.defined() ? convert(bias, type) : bias,
                                              .mask = mask.defined() ? truth(mask) : mask,
                                              .scale = scale.value_or(1 / std::sqrt(static_cast<double>(query.dim(3)))),
                                              .is_causal = is_causal,
                                              .in_bfloat16 = widening.is_needed() && given == DType::BFloat16});
  return widening.is_needed() ? widening.narrow(result) : result;
}

void fill_attention(std::span<Shape> operands, const Config& /*values*/) {
  if (operands.size() < 3) return;
  Shape& query = operands[0];
  Shape& key = operands[1];
  for (int round = 0; round < 3; ++round) {
    unify(query, 0, key, 0);
    unify(query, 3, key, 3);
    for (int64_t axis = 0; axis < 3; ++axis) unify(key, axis, operands[2], axis);
    for (Shape& scores : operands.subspan(3)) {
      const auto tie = [&](int64_t axis, Shape& source, int64_t source_axis) {
        if (scores.rank() >= -axis && scores[axis] != 1) unify(scores, axis, source, source_axis);
      };
      tie(-4, query, 0);
      tie(-3, query, 2);
      tie(-2, query, 1);
      tie(-1, key, 1);
    }
  }
}

const Op kAttention{{"nn", "DotProductAttention", "dot_product_attention"},
                    {"query", "key", "value", keyword("bias"), keyword("mask"), keyword("scale"), "is_causal"},
                    lower_attention,
                    {.fill = fill_attention,
                     .fixed = {{.name = "flash_attention", .harmless = true}, {.name = "attn_logits_soft_cap"}},
                     .sees_halves = true}};

}  // namespace

Tensor dot_product_attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias,
                             const Tensor& mask, std::optional<double> scale, bool is_causal) {
  return kAttention(query, key, value, bias, mask, scale, is_causal);
}

}  // namespace cornu::ops
