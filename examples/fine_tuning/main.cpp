// Trains a convnet on five classes of Fashion-MNIST (Xiao, Rasul and Vollgraf, Zalando Research, 2017), and then
// fine-tunes it on a folder of PNG files of the other five.
// Usage: fine_tuning FOLDER [FILES [DATA]]. It writes FILES pictures (5,000) and two models to FOLDER. DATA holds the
// data set's gzipped IDX files.

#include <cornu/cornu.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>

using namespace cornu;

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: fine_tuning FOLDER [FILES [DATA]]");
  const std::string folder = argv[1];
  const int64_t files = argc > 2 ? std::stoll(argv[2]) : 5000;
  const std::string source = argc > 3 ? argv[3] : "/usr/share/datasets/fashion-mnist";
  const Tensor images = ops::expand_dims(data::load_idx(source + "/train-images-idx3-ubyte.gz"), -1);
  const Tensor labels = data::load_idx(source + "/train-labels-idx1-ubyte.gz");

  // Classes 0 to 4 stay in memory, with six times as many pictures. Classes 5 to 9 become files.
  const std::array names{"sandal", "shirt", "sneaker", "bag", "ankle_boot"};
  Ints first_five;
  for (int64_t row = 0, written = 0; const int64_t label : labels.to_vector<int64_t>()) {
    if (label < 5 && std::ssize(first_five) < 6 * files) first_five.push_back(row);
    if (label >= 5 && written++ < files) {
      const std::string subfolder = folder + "/pictures/" + names.at(label - 5);
      std::filesystem::create_directories(subfolder);
      data::save_img(subfolder + "/" + std::to_string(row) + ".png", images[row], {.scale = false});
    }
    ++row;
  }

  set_random_seed(1);
  Sequential model{
      Input({28, 28, 1}),
      layers::Rescaling(1.0 / 255),
      layers::Conv2D(16, 3, {.activation = "relu"}),
      layers::MaxPooling2D(),
      layers::Conv2D(32, 3, {.activation = "relu"}),
      layers::MaxPooling2D(),
      layers::Flatten(),
      layers::Dense(5, {.activation = "softmax"}),
  };
  const auto compile = [&](double learning_rate) {
    model.compile({.optimizer = optimizers::Adam(learning_rate),
                   .loss = "sparse_categorical_crossentropy",
                   .metrics = {"accuracy"}});
  };
  compile(1e-3);
  const Tensor rows(first_five, {std::ssize(first_five)});
  model.fit(ops::take(images, rows, 0), ops::take(labels, rows, 0), {.epochs = 3, .verbose = 2});
  model.save(folder + "/base.keras");

  const auto pictures = [&](const std::string& subset) {
    return data::image_dataset_from_directory(
        folder + "/pictures",
        {.color_mode = "grayscale", .image_size = {28, 28}, .seed = 1, .validation_split = 0.2, .subset = subset});
  };
  const data::ImageDataset training = pictures("training");
  const data::ImageDataset validation = pictures("validation");

  // A new head learns on the frozen base. Then all layers do, in smaller steps.
  model.pop();
  for (const Ref<Layer>& layer : model.layers()) layer->set_trainable(false);
  model.add(layers::Dense(std::ssize(training.class_names()), {.activation = "softmax"}));
  compile(3e-3);
  const History frozen = model.fit(training, {.epochs = 5, .verbose = 2, .validation_data = validation});

  model.set_trainable(true);
  compile(3e-4);
  const History thawed = model.fit(training, {.epochs = 5, .verbose = 2, .validation_data = validation});
  model.save(folder + "/tuned.keras");
  std::printf("validation accuracy: %.3f with a new head, %.3f after fine-tuning\n", frozen["val_accuracy"].back(),
              thawed["val_accuracy"].back());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "fine_tuning: %s\n", error.what());
  return 1;
}
