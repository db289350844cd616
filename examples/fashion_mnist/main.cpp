// Trains a small convnet on Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research, 2017).
// Usage: fashion_mnist [FOLDER], where the folder holds the data set's four gzipped IDX files.

#include <cornu/cornu.h>

#include <cstdio>
#include <string>

using namespace cornu;

int main(int argc, char** argv) try {
  const std::string folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
  const auto images = [&](const std::string& part) {
    return ops::expand_dims(data::load_idx(folder + "/" + part + "-images-idx3-ubyte.gz"), -1);
  };
  const auto labels = [&](const std::string& part) {
    return data::load_idx(folder + "/" + part + "-labels-idx1-ubyte.gz");
  };

  set_random_seed(1);
  Sequential model{
      Input({28, 28, 1}),
      layers::Rescaling(1.0 / 255),
      layers::Conv2D(32, 3, {.activation = "relu"}),
      layers::MaxPooling2D(),
      layers::Conv2D(64, 3, {.activation = "relu"}),
      layers::MaxPooling2D(),
      layers::Flatten(),
      layers::Dropout(0.25),
      layers::Dense(10, {.activation = "softmax"}),
  };
  model.summary();
  model.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
  std::printf("training on the %s backend in %s mode\n", backend_name().c_str(),
              std::string(to_string(model.mode())).c_str());
  std::fflush(stdout);

  model.fit(images("train"), labels("train"), {.batch_size = 64, .epochs = 4, .validation_split = 0.1});
  const Logs result = model.evaluate(images("t10k"), labels("t10k"), {.batch_size = 500, .verbose = 0});
  std::printf("test accuracy: %.4f\n", result["accuracy"]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fashion_mnist: %s\n", error.what());
  return 1;
}
