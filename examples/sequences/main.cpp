// Tells slow waves from fast ones, in noisy recordings of 500 different lengths.

#include <cornu/cornu.h>

#include <cmath>
#include <cstdio>
#include <random>

using namespace cornu;

namespace {

/// Two recordings of each length from 20 to 519: a slow one, class 0, and a fast one.
Dataset recordings(uint32_t seed) {
  std::mt19937 engine(seed);
  std::normal_distribution<float> noise(0, 0.2F);
  Tensors waves;
  std::vector<int32_t> labels;
  for (int64_t length = 20; length < 520; ++length) {
    for (const int32_t fast : {0, 1}) {
      std::vector<float> wave(length);
      for (float phase = 30 * noise(engine); float& value : wave) {
        value = std::sin(phase += fast == 1 ? 0.8F : 0.3F) + noise(engine);
      }
      waves.emplace_back(wave, Shape{length, 1});
      labels.push_back(fast);
    }
  }
  return Dataset::from_sequences(waves, Tensor(labels, {std::ssize(labels)}));
}

}  // namespace

int main() try {
  set_random_seed(1);
  Sequential model{
      Input({kUnknown, 1}),
      layers::GRU(16),
      layers::Dense(2, {.activation = "softmax"}),
  };
  model.compile(
      {.optimizer = optimizers::Adam(0.01), .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
  model.fit(recordings(1).shuffle().bucket_by_sequence_length(32), {.epochs = 6, .verbose = 2});
  const Logs result = model.evaluate(recordings(2).bucket_by_sequence_length(32), {.verbose = 0});
  std::printf("test accuracy: %.3f\n", result["accuracy"]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "sequences: %s\n", error.what());
  return 1;
}
