#include <cornu/core/ops/creation.h>
#include <cornu/trainer/optimizers/learning_rate.h>

namespace cornu {

Tensor LearningRateSchedule::operator()(const Tensor& step) const {
  return ops::cast(call(ops::cast(step, DType::Float64)), DType::Float32);
}

Config ConfigTraits<LearningRate>::write(const LearningRate& rate) {
  return rate.schedule ? write_config(rate.schedule) : Config(rate.value);
}

LearningRate ConfigTraits<LearningRate>::read(const Config& config) {
  return config.is_dict() ? LearningRate(read_config<Ref<LearningRateSchedule>>(config)) : config.as_real();
}

}  // namespace cornu
