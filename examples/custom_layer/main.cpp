// Writes a layer with an argument and a weight, trains a model that holds it, saves that, and loads it again.
// Usage: custom_layer [FILE.keras]

#include <cornu/cornu.h>

#include <cstdio>
#include <string>

using namespace cornu;

namespace {

struct WavesOptions {
  // The type, the name, the default and what is allowed. The saved form and the check both come from this list.
  CORNU_LAYER_OPTIONS((int64_t, count, 8, rules::kPositive), (double, spread, 1.0, rules::kPositive))
};

/// The sine and the cosine of the input at each of `count` trained frequencies.
class Waves : public Layer {
 public:
  using Options = WavesOptions;
  explicit Waves(const Options& options = {}) : Layer(options), options_(checked("Waves", options)) {}
  Config get_config() const override { return write_options(options_, Layer::get_config()); }

 private:
  void build(const SpecTree& inputs) override {
    frequencies_ = add_weight("frequencies", {inputs.leaf().shape[-1], options_.count},
                              {.initializer = initializers::RandomNormal({.stddev = options_.spread})});
  }
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override {
    const Tensor angles = ops::matmul(x, frequencies_);
    return ops::concatenate({ops::sin(angles), ops::cos(angles)}, -1);
  }

  Options options_;
  Variable frequencies_;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "waves.keras";
  register_class<Waves>("example>Waves");  // Once, before saving or loading.

  set_random_seed(1);
  const Tensor x = random::uniform({512, 1}, -2, 2);
  const Tensor y = ops::sin(5 * x) * ops::exp(-x * x);
  Sequential model{Input({1}), Waves({.count = 16, .spread = 4}), layers::Dense(1)};
  model.compile({.optimizer = optimizers::Adam(0.02), .loss = "mse"});
  model.fit(x, y, {.epochs = 20, .verbose = 0});
  model.save(path);

  const Ref<Model> loaded = load_model(path);
  loaded->summary();
  const Tensor change = loaded->predict(x, {.verbose = 0}) - model.predict(x, {.verbose = 0});
  std::printf("loss after loading: %.4f, largest change of a prediction: %g\n",
              loaded->evaluate(x, y, {.verbose = 0})["loss"], ops::max(ops::abs(change)).item());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "custom_layer: %s\n", error.what());
  return 1;
}
