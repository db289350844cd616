#include <cornu/core/format.h>
#include <cornu/core/ops/creation.h>
#include <cornu/layers/numbers.h>
#include <cornu/layers/stft_initializer.h>

#include <cmath>
#include <map>
#include <numbers>

namespace cornu::initializers {
namespace {

const Registration kStft([] { register_builtin<STFT>("keras.initializers", "STFT", {"STFTInitializer"}); });

/// A symmetric window's weight at one of `length` places.
double window_weight(const std::string& name, double place, double length) {
  // Sums of cosines of 0, 1, 2... periods, which all peak in the middle.
  static const auto& amplitudes = *new std::map<std::string, std::vector<double>>{
      {"boxcar", {1}},
      {"hann", {0.5, 0.5}},
      {"hamming", {0.54, 0.46}},
      {"blackman", {0.42, 0.5, 0.08}},
      {"blackmanharris", {0.35875, 0.48829, 0.14128, 0.01168}},
      {"nuttall", {0.3635819, 0.4891775, 0.1365995, 0.0106411}},
      {"flattop", {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368}}};
  const double off_centre = std::abs((2 * place) - (length - 1));
  if (name == "bartlett") return 1 - (off_centre / (length - 1));
  if (name == "triang") return 1 - (off_centre / (length + std::fmod(length, 2)));
  if (name == "cosine") return std::cos(std::numbers::pi * off_centre / (2 * length));
  const auto found = amplitudes.find(name);
  if (found == amplitudes.end()) {
    fail(R"(STFT: window must be a list of numbers, or one of bartlett, blackman, blackmanharris, boxcar, cosine, )"
         R"(flattop, hamming, hann, nuttall and triang, got "{}")",
         name);
  }
  double weight = 0;
  double periods = 0;
  for (const double amplitude : found->second) {
    weight += amplitude * std::cos(periods++ * std::numbers::pi * off_centre / (length - 1));
  }
  return weight;
}

std::vector<double> scaled_window(const STFTOptions& options, int64_t length) {
  std::vector<double> weights(length, 1.0);
  if (options.window.is_null()) return weights;
  if (!options.window.is_string()) {
    const auto given = read_config<Numbers>(options.window);
    if (given.shape() != Shape{length}) fail("STFT: the window must have shape ({},), got {}", length, given.shape());
    weights = given.as(DType::Float64).to_vector<double>();
  } else if (length > 1) {
    // A periodic window is a symmetric one without its last place.
    const auto places = static_cast<double>(options.periodic ? length + 1 : length);
    for (int64_t i = 0; i < length; ++i)
      weights[i] = window_weight(options.window.as_string(), static_cast<double>(i), places);
  }
  if (!options.scaling) return weights;
  const bool density = options.scaling == "density";
  double total = 0;
  for (const double weight : weights) total += density ? weight * weight : std::abs(weight);
  for (double& weight : weights) weight /= density ? std::sqrt(total) : total;
  return weights;
}

}  // namespace

STFT::STFT(const Options& options) : Configured("STFT", options) {
  if (options.window.is_string()) window_weight(options.window.as_string(), 0, 2);
}

Tensor STFT::call(const Shape& shape, DType dtype) const {
  if (shape.rank() != 3 || shape[1] != 1 || shape[2] < 2) {
    fail("STFT: expected a shape of (frame length, 1, 2 or more frequencies), got {}", shape);
  }
  const std::vector<double> window = scaled_window(options(), shape[0]);
  const bool real = options().side == "real";
  std::vector<double> values;
  for (int64_t time = 0; time < shape[0]; ++time) {
    for (int64_t bin = 0; bin < shape[2]; ++bin) {
      const double angle = -std::numbers::pi * static_cast<double>(time * bin) / static_cast<double>(shape[2] - 1);
      values.push_back(window[time] * (real ? std::cos(angle) : std::sin(angle)));
    }
  }
  return ops::cast(Tensor(values, shape), dtype);
}

}  // namespace cornu::initializers
