#include <cornu/core/format.h>
#include <cornu/core/scope.h>
#include <cornu/layers/weights.h>

namespace cornu {
namespace {
thread_local const UninitializedWeights* innermost_uninitialized = nullptr;
}

UninitializedWeights::UninitializedWeights(Admit admit) : admit_(std::move(admit)), outer_(innermost_uninitialized) {
  innermost_uninitialized = this;
}

UninitializedWeights::~UninitializedWeights() { innermost_uninitialized = outer_; }

bool UninitializedWeights::active() { return innermost_uninitialized != nullptr; }

Variable make_weight(std::string path, const TensorSpec& spec, const WeightOptions& options) {
  if (!spec.shape.is_known()) fail(R"(the shape of weight "{}" must be known, got {})", path, spec.shape);
  VariableOptions settings{.name = std::move(path),
                           .trainable = options.trainable,
                           .autocast = options.autocast.value_or(options.trainable)};
  if (options.regularizer) settings.regularizer = options.regularizer;
  if (options.constraint) settings.constraint = options.constraint;

  if (const UninitializedWeights* scope = innermost_uninitialized) {
    if (scope->admit_) scope->admit_(settings.name, spec);
    return Variable::zeros(spec, std::move(settings));
  }
  Ref<Initializer> initializer = options.initializer;
  if (!initializer) initializer = is_floating(spec.dtype) ? "glorot_uniform" : "zeros";
  const OutsideTrace outside;
  const Tensor value = initializer(spec.shape, spec.dtype);
  if (value.spec() != spec) {
    fail(R"(the initializer of weight "{}" must give {}, got {})", settings.name, spec, value.spec());
  }
  return Variable(value, std::move(settings));
}

}  // namespace cornu
