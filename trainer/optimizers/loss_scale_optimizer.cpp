#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/loss_scale_optimizer.h>

namespace cornu::optimizers {
namespace {

const Registration kLossScale([] { register_builtin<LossScaleOptimizer>("keras.optimizers", "LossScaleOptimizer"); });

}  // namespace

LossScaleOptimizer::LossScaleOptimizer(const Ref<Optimizer>& inner_optimizer, const Options& options)
    : Optimizer({.learning_rate = 0.0, .name = options.name}), options_(checked("LossScaleOptimizer", options)) {
  if (!inner_optimizer || inner_optimizer.as<LossScaleOptimizer>()) {
    fail("LossScaleOptimizer: inner_optimizer must be an optimizer of another class");
  }
  add_inner("inner_optimizer", inner_optimizer);
  // A step scales its loss before the first `apply` builds the optimizer.
  add_scale();
}

LossScaleOptimizer LossScaleOptimizer::from_config(const Config& config) {
  ConfigReader reader(config);
  const auto inner = reader.take<Ref<Optimizer>>("inner_optimizer");
  // Earlier versions of Keras write the options of all optimizers too.
  const Config defaults = write_options(OptimizerOptions());
  for (const std::string& key : defaults.keys()) {
    if (key != "name") reader.allow({{key, defaults[key]}});
  }
  return LossScaleOptimizer(inner, reader.finish<Options>());
}

Config LossScaleOptimizer::get_config() const {
  Config config = write_options(options_, Config::dict({{"inner_optimizer", write_config(inner_optimizer())}}));
  config.set("name", name());
  return config;
}

void LossScaleOptimizer::add_scale() {
  good_steps_ = add_state("step_counter", 0, DType::Int64);
  scale_ = add_state("dynamic_scale", options_.initial_scale, DType::Float32);
}

void LossScaleOptimizer::build_slots(const Variables& variables) {
  add_scale();
  inner_optimizer()->build(variables);
}

Tensor LossScaleOptimizer::scale_loss(const Tensor& loss) const { return loss * ops::stop_gradient(scale_); }

void LossScaleOptimizer::update(const Tensors& gradients, const Variables& variables, const Tensor& /*learning_rate*/) {
  const Tensor scale = scale_.value();
  Tensor finite = true;
  Tensors unscaled;
  for (const Tensor& gradient : gradients) {
    finite = finite & ops::all(ops::isfinite(gradient));
    unscaled.push_back(gradient / scale);
  }
  Variables written = inner_optimizer()->variables();
  written.insert(written.end(), variables.begin(), variables.end());
  keep_if(finite, written, [&] { inner_optimizer()->apply(unscaled, variables); });

  const Tensor streak = good_steps_ + 1;
  const Tensor due = streak >= options_.dynamic_growth_steps;
  good_steps_.assign(ops::where(finite & ~due, streak, 0));
  // A scale that overflowed could never come back by halving.
  const Tensor grown = ops::where(due & ops::isfinite(scale * 2.0), scale * 2.0, scale);
  scale_.assign(ops::where(finite, grown, scale * 0.5));
}

}  // namespace cornu::optimizers
