#include "tests/support/classifier.h"

#include <cornu/core/ops/ops.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/input.h>
#include <cornu/layers/regularization/dropout.h>
#include <cornu/layers/reshaping/flatten.h>
#include <cornu/trainer/saving/saving.h>

#include "tests/support/support.h"

namespace cornu::testing {

Sequential classifier() {
  Sequential model{Input({6, 6, 16}),
                   layers::Conv2D(32, 2, {.groups = 2, .activation = "relu"}),
                   layers::Flatten(),
                   layers::Dropout(0.125),
                   layers::Dense(64, {.activation = "tanh"}),
                   layers::Dense(2, {.activation = "softmax"})};
  model.compile({.optimizer = "adam", .loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}});
  return model;
}

Batch classifier_data(int64_t rows) {
  const Tensor x = random_tensor({rows, 6, 6, 16}, 1);
  return {x, ops::cast(ops::sum(x, {1, 2, 3}) > 0, DType::Int32)};
}

bool trains_and_reloads(Sequential& model, const std::string& path) {
  const Batch data = classifier_data();
  const History history = model.fit(data.x, data.y, {.epochs = 8, .verbose = 0});
  model.save(path);
  return history["loss"].back() < history["loss"].front() &&
         same_bits(load_model(path)->predict_on_batch(data.x), model.predict_on_batch(data.x));
}

}  // namespace cornu::testing
