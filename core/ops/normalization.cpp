#include <cornu/core/ops/composites.h>
#include <cornu/core/ops/elementwise.h>
#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

namespace cornu::ops {
namespace {

double checked_epsilon(std::optional<double> given) {
  const double epsilon = given.value_or(kEpsilon);
  if (!(epsilon >= 0)) fail("epsilon can't be negative, got {}", epsilon);
  return epsilon;
}

/// A parameter with the sizes of x's `axes`, given x's type and rank. An undefined one has the value `absent`.
Tensor along(const Tensor& x, const Ints& axes, std::string_view name, const Tensor& parameter, double absent = 0) {
  Shape spread(Ints(x.rank(), 1));
  if (!parameter.defined()) return prim::full({spread, x.dtype()}, absent);
  if (parameter.rank() != 0) {
    Ints sizes;
    for (const int64_t axis : axes) {
      sizes.push_back(x.dim(axis));
      spread = spread.with(axis, x.dim(axis));
    }
    if (parameter.shape() != sizes && parameter.shape() != spread) {
      fail("for an input of shape {}, expected {} of shape {}, got {}", x.shape(), name, Shape(sizes),
           parameter.shape());
    }
  }
  return prim::reshape(convert(parameter, x.dtype()), spread);
}

void fill_parameters(std::span<Shape> operands, const Config& values) {
  const Ints axes = read_config<Axes>(values["axis"]).sorted(operands[0].rank());
  for (int round = 0; round < 2; ++round) {
    for (Shape& parameter : operands.subspan(1)) {
      if (parameter.rank() != std::ssize(axes)) continue;
      for (int64_t i = 0; i < parameter.rank(); ++i) unify(operands[0], axes[i], parameter, i);
    }
  }
}

Tensor lower_normalize(const Tensor& input, const Axes& axis, int64_t order, std::optional<double> given) {
  if (order < 1) fail("order must be at least 1, got {}", order);
  const double epsilon = checked_epsilon(given);
  const Tensor x = to_float(input.rank() == 0 ? prim::reshape(input, {1}) : input);
  const Tensor powers = power(order % 2 == 0 ? x : ir::apply(ir::Op::Abs, {x}), order);
  const Tensor total = prim::reduce(ir::Op::ReduceSum, powers, axis.sorted(x.rank()));
  // The root's derivative is infinite at 0, so a row of zeros goes round it.
  const Tensor is_zero = apply_with(ir::Op::Equal, total, 0);
  const Tensor safe = prim::select(is_zero, prim::scalar(1, x), total);
  const Tensor root = order == 2 ? ir::apply(ir::Op::Sqrt, {safe}) : power(safe, 1 / static_cast<double>(order));
  return prim::div(x, apply_with(ir::Op::Max, prim::select(is_zero, prim::scalar(0, x), root), epsilon));
}

Tensor lower_layer_norm(const Tensor& input, const Tensor& gamma, const Tensor& beta, const Axes& axis,
                        std::optional<double> epsilon) {
  const Tensor x = to_float(input);
  const Ints axes = axis.sorted(x.rank());
  return composite::standardize(x, along(x, axes, "gamma", gamma, 1), along(x, axes, "beta", beta), axes,
                                checked_epsilon(epsilon))[0];
}

Tensor lower_batch_norm(const Tensor& input, const Tensor& mean, const Tensor& variance, int64_t axis,
                        const Tensor& offset, const Tensor& scale, double epsilon) {
  if (!mean.defined() || !variance.defined()) fail("needs a mean and a variance");
  const Tensor x = to_float(input);
  const Ints axes{normalize_axis(axis, x.rank())};
  Tensor gain = inverse_root(apply_with(ir::Op::Add, along(x, axes, "variance", variance), checked_epsilon(epsilon)));
  if (scale.defined()) gain = prim::mul(gain, along(x, axes, "scale", scale));
  const Tensor y = prim::mul(prim::sub(x, along(x, axes, "mean", mean)), gain);
  return offset.defined() ? prim::add(y, along(x, axes, "offset", offset)) : y;
}

Tensor lower_rms_norm(const Tensor& input, const Tensor& scale, const Axes& axis, std::optional<double> epsilon) {
  const Tensor x = to_float(input.rank() == 0 ? prim::reshape(input, {1}) : input);
  const Tensor y = x * inverse_root(kept_mean(x * x, axis.sorted(x.rank())) + checked_epsilon(epsilon));
  return scale.defined() ? y * convert(scale, x.dtype()) : y;
}

const Op kNormalize{{"nn", "Normalize", "normalize"}, {"x", "axis", "order", "epsilon"}, lower_normalize};
const Op kLayerNorm{{"nn", "LayerNorm", "layer_normalization"},
                    {"x", "gamma", "beta", "axis", "epsilon"},
                    lower_layer_norm,
                    {.fill = fill_parameters, .fixed = {{"rms_scaling", false}}}};
const Op kBatchNorm{{"nn", "BatchNorm", "batch_normalization"},
                    {"x", "mean", "variance", "axis", "offset", "scale", "epsilon"},
                    lower_batch_norm,
                    {.fill = fill_parameters}};
const Op kRmsNorm{{"nn", "RMSNorm", "rms_normalization"},
                  {"x", keyword("scale"), "axis", "epsilon"},
                  lower_rms_norm,
                  {.fill = fill_broadcast}};

}  // namespace

Tensor normalize(const Tensor& x, const Axes& axis, int64_t order, std::optional<double> epsilon) {
  return kNormalize(x, axis, order, epsilon);
}

Tensor layer_normalization(const Tensor& x, const Tensor& gamma, const Tensor& beta, const Axes& axis,
                           std::optional<double> epsilon) {
  return kLayerNorm(x, gamma, beta, axis, epsilon);
}

Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance, int64_t axis,
                           const Tensor& offset, const Tensor& scale, double epsilon) {
  return kBatchNorm(x, mean, variance, axis, offset, scale, epsilon);
}

BatchNormalized batch_normalization_training(const Tensor& x, int64_t axis, const Tensor& offset, const Tensor& scale,
                                             double epsilon, bool synchronized) {
  return named("batch_normalization_training", [&] {
    const Tensor real = to_float(x);
    const Ints kept{normalize_axis(axis, x.rank())};
    const Tensors results = composite::standardize(
        real, along(real, kept, "scale", scale, 1), along(real, kept, "offset", offset),
        drop_axes(Axes().resolve(x.rank()), kept).dims(), checked_epsilon(epsilon), !synchronized && kept[0] != 0);
    const auto as_vector = [&](const Tensor& statistic) {
      return prim::reshape(statistic.numel() == x.dim(axis) ? statistic : kept_mean(statistic, {0}), {x.dim(axis)});
    };
    return BatchNormalized{results[0], as_vector(results[1]), as_vector(results[2])};
  });
}

Tensor rms_normalization(const Tensor& x, const Tensor& scale, const Axes& axis, std::optional<double> epsilon) {
  return kRmsNorm(x, scale, axis, epsilon);
}

}  // namespace cornu::ops
