// Trains a small transformer to predict the next character of a text, and then lets it write.
// Usage: char_transformer [EPOCHS [FILE]]. Without a file it learns a few sentences by heart.

#include <cornu/cornu.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>

using namespace cornu;

namespace {

constexpr int64_t kBytes = 256;
constexpr int64_t kContext = 16;
constexpr int64_t kWidth = 48;

/// Lets each character look back at those before it, and then passes it through a perceptron.
class Block : public Layer {
  TensorTree call(const TensorTree& inputs, const CallOptions& /*options*/) override {
    const Tensor normalized = first_norm_(inputs);
    const Tensor x = inputs + attention_(normalized, normalized, {.use_causal_mask = true});
    return x + narrow_(widen_(second_norm_(x)));
  }

  Ref<Layer> first_norm_ = add_layer(layers::LayerNormalization());
  Ref<layers::MultiHeadAttention> attention_ = add_layer(layers::MultiHeadAttention(4, kWidth / 4));
  Ref<Layer> second_norm_ = add_layer(layers::LayerNormalization());
  Ref<Layer> widen_ = add_layer(layers::Dense(4 * kWidth, {.activation = "gelu"}));
  Ref<Layer> narrow_ = add_layer(layers::Dense(kWidth));
};

/// A vector for each character, plus one for its place.
class PlacedEmbedding : public Layer {
  TensorTree call(const TensorTree& ids, const CallOptions& /*options*/) override {
    return characters_(ids) + places_(ops::arange(ids.leaf().dim(1)));
  }

  Ref<Layer> characters_ = add_layer(layers::Embedding(kBytes, kWidth));
  Ref<Layer> places_ = add_layer(layers::Embedding(kContext, kWidth));
};

std::string read_text(const char* path) {
  if (path == nullptr) {
    return "a river begins as rain on a hill. it gathers in a ditch, runs past the mill and under the bridge, "
           "slows down among the reeds, and ends in the sea, where the sun lifts it up again.";
  }
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(std::string("can't read ") + path);
  return (std::ostringstream() << file.rdbuf()).str();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string text = read_text(argc > 2 ? argv[2] : nullptr);
  if (std::ssize(text) <= kContext) throw std::runtime_error("the text is too short");
  const Tensor bytes(std::vector<uint8_t>(text.begin(), text.end()), {std::ssize(text)});
  // Row i numbers the characters from i on, and each one's target is the next.
  const Tensor places = ops::expand_dims(ops::arange(bytes.dim(0) - kContext), 1) + ops::arange(kContext);
  const Tensor x = ops::take(bytes, places);
  const Tensor y = ops::take(bytes, places + 1);

  set_random_seed(1);
  Sequential model{Input({kContext}, {.dtype = DType::Int32}),
                   PlacedEmbedding(),
                   Block(),
                   Block(),
                   layers::LayerNormalization(),
                   layers::Dense(kBytes)};
  model.compile(
      {.optimizer = optimizers::Adam(3e-3), .loss = losses::SparseCategoricalCrossentropy({.from_logits = true})});
  model.fit(x, y, {.batch_size = 16, .epochs = argc > 1 ? std::stoi(argv[1]) : 40, .verbose = 2});

  // One compiled step draws a character and moves the window on.
  constexpr double kTemperature = 0.3;
  const auto write = jit([&](const Tensor& window) {
    const Tensor logits = model(window).leaf()[{Slice{}, -1}];
    return ops::concatenate({window[{Slice{}, Slice{1}}], random::categorical(logits / kTemperature, 1)}, 1);
  });
  std::string written = text.substr(0, kContext);
  Tensor window = ops::cast(x[Slice{0, 1}], DType::Int32);
  for (int i = 0; i < 160; ++i) {
    window = write(window);
    written += static_cast<char>(window.data<int32_t>().back());
  }
  std::printf("it writes: %s\n", written.c_str());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "char_transformer: %s\n", error.what());
  return 1;
}
