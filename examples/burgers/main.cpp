// Solves Burgers' equation, u_t + u u_x = kViscosity u_xx, with a physics-informed network (Raissi et al., 2019).
// Usage: burgers MODEL.keras [POINTS [ITERATIONS [SEED]]]

#include <cornu/cornu.h>

#include "cole_hopf.h"

#include <chrono>
#include <cstdio>

using namespace cornu;

namespace {

constexpr DType kReal = DType::Float64;
constexpr int64_t kEdgePoints = 100;
constexpr double kEdgeWeight = 10;

Tensor column(const Tensor& rows, int64_t index) { return rows[{kEllipsis, index}]; }

/// By how much the model breaks the equation at each row (t, x).
Tensor residual(Sequential& model, const Tensor& points) {
  Tensor u;
  Tensor slopes;
  const auto u_x = [&] {
    slopes = batch_jacobian([&] { return u = column(model(points), 0); }, points);
    return column(slopes, 1);
  };
  const Tensor u_xx = column(batch_jacobian(u_x, points), 1);
  return column(slopes, 0) + (u * column(slopes, 1)) - (kViscosity * u_xx);
}

/// The relative L2 error on a grid of 101 times by 256 places.
double error_of(Sequential& model) {
  std::vector<double> grid;
  std::vector<double> values;
  for (int i = 0; i <= 100; ++i) {
    for (int j = 0; j <= 255; ++j) {
      grid.insert(grid.end(), {i / 100.0, (j / 127.5) - 1});
      values.push_back(cole_hopf(i / 100.0, grid.back()));
    }
  }
  const Tensor exact(values, {std::ssize(values), 1});
  const Tensor predicted = model.predict_on_batch(Tensor(grid, {std::ssize(values), 2}));
  return (ops::norm(predicted - exact) / ops::norm(exact)).item();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: burgers MODEL.keras [POINTS [ITERATIONS [SEED]]]");
  const int64_t count = argc > 2 ? std::stoll(argv[2]) : 5'000;
  const int64_t iterations = argc > 3 ? std::stoll(argv[3]) : 8'000;
  set_random_seed(argc > 4 ? std::stoll(argv[4]) : 1);

  set_dtype_policy("float64");
  Sequential model{Input({2}, {.dtype = kReal})};
  for (int i = 0; i < 4; ++i) model.add(layers::Dense(24, {.activation = "tanh"}));
  model.add(layers::Dense(1));

  // The points crowd towards x = 0, where the shock forms.
  const Tensor even = random::uniform({count}, -1, 1, kReal);
  const Tensor inside = ops::stack({random::uniform({count}, 0, 1, kReal), even * (0.2 + (0.8 * even * even))}, 1);
  // At t = 0 and on the walls at x = -1 and 1, u is -sin(pi x).
  const Tensor times = ops::linspace(0, 1, kEdgePoints, true, kReal);
  const Tensor one = ops::ones_like(times);
  const Tensor edge = ops::stack({ops::hstack({0 * one, times, times}), ops::hstack({(2 * times) - 1, -one, one})}, 1);
  const Tensor edge_values = -ops::sin(std::numbers::pi * column(edge, 1));
  const auto loss = [&] {
    return ops::mean(ops::square(residual(model, inside))) +
           (kEdgeWeight * ops::mean(ops::square(column(model(edge), 0) - edge_values)));
  };

  const auto start = std::chrono::steady_clock::now();
  const optimizers::LbfgsResult result = optimizers::lbfgs_minimize(
      loss, model.trainable_variables(), {.max_iterations = iterations, .history_size = 200});
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  std::printf("loss %.2e after %ld iterations, %ld evaluations and %.2f s: %.2f ms an evaluation\n", result.loss,
              result.iterations, result.evaluations, seconds, 1e3 * seconds / static_cast<double>(result.evaluations));
  std::printf("relative L2 error: %.4f\n", error_of(model));

  model.compile({.optimizer = optimizers::Adam(1e-4), .loss = "mse"});  // For a program that goes on with data.
  model.save(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "burgers: %s\n", error.what());
  return 1;
}
