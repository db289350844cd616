// Trains a variational autoencoder (Kingma and Welling, 2013), with a `train_step` of its own, on pictures of a disc.
// Usage: vae [EPOCHS]

#include <cornu/cornu.h>

#include <cstdio>
#include <string>

using namespace cornu;

namespace {

constexpr int64_t kSide = 12;
constexpr int64_t kPixels = kSide * kSide;
constexpr int64_t kLatent = 2;

class Autoencoder : public Model {
 public:
  Tensor decode(const Tensor& code) const { return decoder_(code); }

  TensorTree train_step(const Batch& data) override {
    const Tensor& x = data.x;
    const auto objective = [&] {
      const auto [mean, log_variance] = encode(x);
      const Tensor code = random::normal(mean.shape(), mean, ops::exp(log_variance / 2), mean.dtype(), noise_);
      // For each picture: what it costs to describe it given its code, and to describe the code.
      const Tensor reconstruction = ops::sum(ops::binary_crossentropy(x, decode(code)), -1);
      const Tensor divergence = ops::sum(mean * mean + ops::exp(log_variance) - log_variance - 1, -1) / 2;
      reconstruction_->update_state(reconstruction);
      divergence_->update_state(divergence);
      return ops::mean(reconstruction + divergence);
    };
    const auto [loss, gradients] = value_and_grad(objective, trainable_variables());
    optimizer()->apply(gradients, trainable_variables());
    loss_tracker()->update_state(loss, x.dim(0));
    return get_metrics_result();
  }

 private:
  /// The mean and the log of the variance of each picture's code.
  std::pair<Tensor, Tensor> encode(const Tensor& x) const {
    const Tensors halves = ops::split(encoder_(x), 2, -1);
    return {halves[0], halves[1]};
  }
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return decode(encode(x).first); }

  Ref<Layer> encoder_ = add_layer(
      "encoder", Sequential{Input({kPixels}), layers::Dense(64, {.activation = "relu"}), layers::Dense(2 * kLatent)});
  Ref<Layer> decoder_ = add_layer("decoder", Sequential{Input({kLatent}), layers::Dense(64, {.activation = "relu"}),
                                                        layers::Dense(kPixels, {.activation = "sigmoid"})});
  Ref<metrics::Mean> reconstruction_ = add_metric(metrics::Mean({.name = "reconstruction"}));
  Ref<metrics::Mean> divergence_ = add_metric(metrics::Mean({.name = "divergence"}));
  random::SeedGenerator noise_ = add_seed_generator();
};

/// Flat pictures, each of a disc in a random place.
Tensor discs(int64_t count) {
  const auto offsets = [&] { return ops::arange(kSide) - random::uniform({count, 1}, 2, kSide - 3); };
  const Tensor across = offsets();
  const Tensor distance = ops::hypot(ops::expand_dims(across, 1), ops::expand_dims(offsets(), 2));
  return ops::reshape(ops::cast(distance < 3, DType::Float32), {count, kPixels});
}

}  // namespace

int main(int argc, char** argv) try {
  set_random_seed(1);
  Autoencoder model;
  model.compile({.optimizer = optimizers::Adam(5e-3)});
  model.fit(discs(2048), {}, {.batch_size = 64, .epochs = argc > 1 ? std::stoi(argv[1]) : 50, .verbose = 2});

  std::puts("a picture that it makes up:");
  const std::vector<float> picture = model.decode(random::normal({1, kLatent})).to_vector();
  for (int64_t i = 0; i < kPixels; ++i)
    std::printf("%s%s", picture[i] > 0.5 ? "##" : ". ", (i + 1) % kSide == 0 ? "\n" : "");

  const Tensor unseen = discs(256);
  const Tensor right = ops::equal(model.predict(unseen, {.verbose = 0}) > 0.5, unseen > 0.5);
  std::printf("pixels restored: %.3f\n", ops::mean(right).item());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "vae: %s\n", error.what());
  return 1;
}
