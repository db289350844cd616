// The loss and its gradient are one compiled function of all weights as one vector. The rest runs on the host, in
// double.

#include <cornu/core/autodiff.h>
#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/core/ops/joining.h>
#include <cornu/core/ops/shaping.h>
#include <cornu/core/options.h>
#include <cornu/core/scope.h>
#include <cornu/trainer/optimizers/lbfgs.h>
#include <cornu/trainer/optimizers/lbfgs/line_search.h>

#include <Eigen/Core>

#include <algorithm>
#include <deque>
#include <limits>

namespace cornu::optimizers {
namespace {

using Vector = Eigen::VectorXd;

Tensor flat_tensor(const Tensors& parts) {
  Tensors flat;
  for (const Tensor& part : parts) flat.push_back(ops::ravel(ops::cast(part, DType::Float64)));
  return ops::concatenate(flat);
}

Vector as_vector(const Tensor& flat) { return Eigen::Map<const Vector>(flat.data<double>().data(), flat.numel()); }

Tensor as_tensor(const Vector& vector) { return {vector.data(), {vector.size()}}; }

void assign_flat(const Variables& variables, const Tensor& flat) {
  int64_t first = 0;
  for (const Variable& variable : variables) {
    const int64_t end = first + variable.shape().numel();
    variable.assign(ops::reshape(flat[Slice{first, end}], variable.shape()));
    first = end;
  }
}

struct Evaluated {
  Vector weights;
  double loss = 0;
  Vector gradient;
};

using Evaluate = FunctionRef<Evaluated(Vector weights)>;

/// The inverse Hessian, as estimated from the last steps and the changes of the gradient over them.
class InverseHessian {
 public:
  explicit InverseHessian(int64_t capacity) : capacity_(capacity) {}

  bool empty() const { return pairs_.empty(); }
  void clear() { pairs_.clear(); }

  void learn(Vector step, Vector change) {
    const double curvature = step.dot(change);
    // Any other pair would leave the estimate indefinite.
    if (curvature <= std::numeric_limits<double>::epsilon() * step.norm() * change.norm()) return;
    if (std::ssize(pairs_) == capacity_) pairs_.pop_front();
    pairs_.push_back({std::move(step), std::move(change), curvature});
  }

  /// The two-loop recursion.
  Vector times(Vector vector) const {
    std::vector<double> shares(pairs_.size());
    for (size_t i = pairs_.size(); i-- > 0;) {
      shares[i] = pairs_[i].step.dot(vector) / pairs_[i].curvature;
      vector -= shares[i] * pairs_[i].change;
    }
    if (!empty()) vector *= pairs_.back().curvature / pairs_.back().change.squaredNorm();
    for (size_t i = 0; i < pairs_.size(); ++i) {
      vector += (shares[i] - (pairs_[i].change.dot(vector) / pairs_[i].curvature)) * pairs_[i].step;
    }
    return vector;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double curvature;
  };

  int64_t capacity_;
  std::deque<Pair> pairs_;
};

/// A lower point in the direction that the estimate gives, if there is one. It is the last to have been evaluated.
std::optional<Evaluated> descend(Evaluate evaluate, const Evaluated& from, const InverseHessian& estimate,
                                 int64_t most_probes) {
  const Vector direction = -estimate.times(from.gradient);
  const LinePoint origin{0, from.loss, from.gradient.dot(direction)};
  if (!std::isfinite(origin.slope) || origin.slope >= 0) return std::nullopt;
  Evaluated last;
  double last_step = 0;
  const auto probe = [&](double step) {
    last = evaluate(from.weights + (step * direction));
    last_step = step;
    return LinePoint{step, last.loss, last.gradient.dot(direction)};
  };
  const std::optional<LinePoint> found =
      search_line(probe, origin, estimate.empty() ? 1 / direction.norm() : 1, most_probes);
  if (!found) return std::nullopt;
  if (found->step != last_step) probe(found->step);
  return last;
}

/// Moves `best` downhill, and counts in `iterations`.
LbfgsEnd iterate(Evaluate evaluate, const LbfgsOptions& options, Evaluated& best, int64_t& iterations) {
  InverseHessian estimate(options.history_size);
  while (best.gradient.lpNorm<Eigen::Infinity>() > options.gradient_tolerance) {
    if (iterations == options.max_iterations) return LbfgsEnd::MaxIterations;
    std::optional<Evaluated> next = descend(evaluate, best, estimate, options.max_line_search);
    if (!next) {
      if (estimate.empty()) return LbfgsEnd::NoDescent;
      estimate.clear();
      continue;
    }
    estimate.learn(next->weights - best.weights, next->gradient - best.gradient);
    const double gain = best.loss - next->loss;
    best = *std::move(next);
    ++iterations;
    if (options.callback && !options.callback(iterations, best.loss)) return LbfgsEnd::Stopped;
    if (gain <= options.loss_tolerance * std::abs(best.loss)) break;
  }
  return LbfgsEnd::Converged;
}

void check_problem(const Variables& variables, const LbfgsOptions& options) {
  constexpr std::string_view kOwner = "lbfgs_minimize";
  check_argument(kOwner, "max_iterations", options.max_iterations, rules::kNonNegative);
  check_argument(kOwner, "history_size", options.history_size, rules::kPositive);
  check_argument(kOwner, "gradient_tolerance", options.gradient_tolerance, rules::kNonNegative);
  check_argument(kOwner, "loss_tolerance", options.loss_tolerance, rules::kNonNegative);
  check_argument(kOwner, "max_line_search", options.max_line_search, rules::kPositive);
  if (is_tracing()) fail<StateError>("{}: it branches on values, so it can't be part of a compiled step", kOwner);
  if (variables.empty()) fail("{}: there are no variables. A model has no weights until it is built", kOwner);
  for (const Variable& variable : variables) {
    if (!is_floating(variable.dtype())) {
      fail("{}: variable \"{}\" is {}, but only floats have gradients", kOwner, variable.name(), variable.spec());
    }
    if (variable.constraint())
      fail("{}: variable \"{}\" has a constraint, which it can't keep", kOwner, variable.name());
    if (std::ranges::count(variables, variable) > 1)
      fail("{}: variable \"{}\" is given twice", kOwner, variable.name());
  }
}

}  // namespace

LbfgsResult lbfgs_minimize(FunctionRef<Tensor()> loss, const Variables& variables, const LbfgsOptions& options) {
  check_problem(variables, options);
  const auto step = jit(
      [&](const Tensor& weights) {
        assign_flat(variables, weights);
        const auto [value, gradients] = value_and_grad(loss, variables);
        return std::pair(ops::cast(value, DType::Float64), flat_tensor(gradients));
      },
      options.jit);
  LbfgsResult result;
  const auto evaluate = [&](Vector weights) {
    const auto [value, gradient] = step(as_tensor(weights));
    ++result.evaluations;
    return Evaluated{std::move(weights), value.item(), as_vector(gradient)};
  };

  Evaluated best = evaluate(as_vector(flat_tensor({variables.begin(), variables.end()})));
  if (!std::isfinite(best.loss) || !best.gradient.allFinite()) {
    fail("lbfgs_minimize: expected a finite loss and gradient at the start, got a loss of {} and a gradient of norm {}",
         best.loss, best.gradient.norm());
  }
  try {
    result.end = iterate(evaluate, options, best, result.iterations);
  } catch (...) {
    assign_flat(variables, as_tensor(best.weights));
    throw;
  }
  assign_flat(variables, as_tensor(best.weights));
  result.loss = best.loss;
  return result;
}

}  // namespace cornu::optimizers
