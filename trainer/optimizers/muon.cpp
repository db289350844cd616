#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/trainer/optimizers/muon.h>

#include <algorithm>
#include <cmath>

namespace cornu::optimizers {
namespace {

const Registration kMuon([] { register_builtin<Muon>("keras.optimizers", "Muon"); });

}  // namespace

Muon::Muon(const Options& options) : Optimizer("Muon", options), options_(options) {
  for (const std::string& pattern : options.exclude_layers) excluded_.emplace_back("Muon: exclude_layers", pattern);
}

bool Muon::uses_adam(const Variable& variable) const {
  const std::string lower = lower_case(variable.name());
  return variable.shape().rank() != 2 ||
         (options_.exclude_embeddings && lower.find("embedding") != std::string::npos) ||
         std::ranges::any_of(excluded_, [&](const NamePattern& pattern) { return pattern.found_in(variable.name()); });
}

std::optional<double> Muon::weight_decay_of(const Variable& variable) const {
  return uses_adam(variable) ? options_.adam_weight_decay : options_.weight_decay;
}

void Muon::build_slots(const Variables& variables) {
  for (const Variable& variable : variables) {
    add_slot(variable, {"momentum"});
    if (uses_adam(variable)) add_slot(variable, {"velocity"});
  }
}

// A Newton-Schulz iteration, which takes each singular value s to a s + b s^3 + c s^5, and so towards 1.
Tensor Muon::orthogonalized(const Tensor& matrix) const {
  if (matrix.dim(0) > matrix.dim(1)) return ops::transpose(orthogonalized(ops::transpose(matrix)));
  Tensor x = matrix / (ops::sqrt(ops::sum(ops::square(matrix))) + 1e-7);
  for (int64_t i = 0; i < options_.ns_steps; ++i) {
    const Tensor gram = ops::matmul(x, ops::transpose(x));
    x = (options_.muon_a * x) + ops::matmul((options_.muon_b * gram) + (options_.muon_c * ops::matmul(gram, gram)), x);
  }
  return x;
}

void Muon::update(const Tensors& gradients, const Variables& variables, const Tensor& learning_rate) {
  const Tensor step = update_number(learning_rate.dtype());
  const Tensor adam_rate = learning_rate * options_.adam_lr_ratio *
                           ops::sqrt(1.0 - ops::power(options_.adam_beta_2, step)) /
                           (1.0 - ops::power(options_.adam_beta_1, step));
  for (size_t i = 0; i < variables.size(); ++i) {
    const Variable& variable = variables[i];
    const Variable momentum = slot(variable, "momentum");
    if (uses_adam(variable)) {
      const Tensor mean = track(momentum, gradients[i], options_.adam_beta_1);
      const Tensor velocity = track(slot(variable, "velocity"), ops::square(gradients[i]), options_.adam_beta_2);
      variable.assign_sub(mean * ops::cast(adam_rate, variable.dtype()) / (ops::sqrt(velocity) + options_.epsilon));
      continue;
    }
    const Tensor sum = (momentum * options_.momentum) + gradients[i];
    momentum.assign(sum);
    const auto side = static_cast<double>(std::max(sum.dim(0), sum.dim(1)));
    const Tensor rate = options_.rms_rate ? learning_rate * (*options_.rms_rate * std::sqrt(side)) : learning_rate;
    variable.assign_sub(orthogonalized(options_.nesterov ? (sum * options_.momentum) + gradients[i] : sum) *
                        ops::cast(rate, variable.dtype()));
  }
}

}  // namespace cornu::optimizers
