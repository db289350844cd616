// Saves models that are built in C++, with inputs and predictions, for compare.py to open in Keras.

#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/core/random/random.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/rnn/lstm.h>
#include <cornu/tools/benchmarks/workloads.h>
#include <cornu/trainer/data/arrays.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>

#include <cstdio>

namespace cornu {
namespace {

constexpr int64_t kRows = 4;

/// A step of training comes first, so that no weight is left at a value that it shares with another.
void train_and_save(Model& model, const TensorTree& x, const TensorTree& y, const std::string& stem) {
  model.train_on_batch(x, y);
  model.save(stem + ".keras");
  const TensorTree outputs = model.predict_on_batch(x);
  std::vector<TensorTree::Entry> arrays{{"x", x}};
  if (outputs.is_leaf()) arrays.emplace_back("y", outputs);
  for (const std::string& key : outputs.keys()) arrays.emplace_back("y_" + key, outputs[key]);
  data::save_npz(stem + ".npz", TensorTree::dict(std::move(arrays)));
}

/// Only their order tells the two heads' weights apart, and their names and keys sort in opposite ways.
void save_dict_outputs(const std::string& folder) {
  const Tensor x = Input({5});
  const Tensor hidden = layers::Dense(4, {.activation = "tanh"})(x);
  const Tensor price = layers::Dense(3, {.name = "a_head"})(hidden);
  const Tensor grade = layers::Dense(3, {.name = "z_head"})(hidden);
  Functional model(x, {{"price", price}, {"grade", grade}});
  model.compile({.optimizer = "adam", .loss = {{"price", "mse"}, {"grade", "mae"}}});
  train_and_save(model, random::normal({kRows, 5}),
                 {{"price", random::normal({kRows, 3})}, {"grade", random::normal({kRows, 3})}},
                 folder + "/dict_outputs");
}

/// A mask, ops, a constant, a shared layer, and nested models of both kinds.
void save_mixed_graph(const std::string& folder) {
  const Tensor inner = Input({3});
  const Ref tower = Functional(inner, layers::Dense(3)(inner));
  const Ref stack = Sequential{layers::Dense(3), layers::Dense(3)};
  const Ref shared = layers::Dense(3);
  const Tensor ids = Input({3}, {.dtype = DType::Int32});
  const Tensor code = layers::LSTM(3)(layers::Embedding(4, 2, {.mask_zero = true})(ids));
  const Tensor mixed = (Tensor(shared(shared(code))) * Tensor({1.F, 2.F, 3.F}, {3})) + stack(tower(code)).leaf();
  Functional model(ids, tower(ops::maximum(mixed, -0.5)));
  model.compile({.optimizer = "rmsprop", .loss = "mse"});
  train_and_save(model, Tensor({1, 2, 0, 3, 0, 0, 2, 2, 1, 1, 0, 3}, {kRows, 3}), random::normal({kRows, 3}),
                 folder + "/mixed_graph");
}

/// Two branches alike but for a mask, read by each kind of layer. Their weights change places if Keras counts the
/// mask's ops as part of the graph.
void save_masked_branches(const std::string& folder) {
  const auto save = [&](const Tensor& input, const Tensor& output, const Tensor& x, std::string_view name) {
    Functional model(input, output);
    model.compile({.optimizer = "sgd", .loss = "mse"});
    train_and_save(model, x, random::normal({kRows, 3}), strformat("{}/masked_{}", folder, name));
  };
  const Tensor tokens({1, 2, 0, 3, 0, 0, 2, 2, 1, 1, 0, 3}, {kRows, 3});
  const Tensor ids = Input({3}, {.dtype = DType::Int32});
  const Tensor both =
      layers::Concatenate()({layers::Embedding(4, 2)(ids), layers::Embedding(4, 2, {.mask_zero = true})(ids)});
  save(ids, layers::LSTM(3)(both), tokens, "embeddings");

  const Tensor inner = Input({3, 2});
  const std::vector<std::pair<std::string_view, Ref<Layer>>> readers{
      {"layer", layers::LSTM(3)},
      {"sequential", Sequential{layers::LSTM(3)}},
      {"functional", Functional(inner, layers::LSTM(3)(inner))}};
  for (const auto& [name, reader] : readers) {
    const Tensor x = Input({3, 1});
    const Tensor plain = layers::LSTM(3)(layers::Identity()(layers::Dense(2, {.use_bias = false})(x)));
    const Tensor masked = reader(layers::Masking()(layers::Dense(2, {.use_bias = false})(x)));
    save(x, plain - masked, ops::cast(ops::expand_dims(tokens, -1), DType::Float32), name);
  }
}

void save_all(const std::string& folder) {
  set_random_seed(0);
  for (const benchmarks::Workload& workload : benchmarks::workloads()) {
    const Ref<Model> model = workload.make_model();
    model->compile(workload.compile_options());
    const benchmarks::Samples samples = workload.make_data(kRows);
    train_and_save(*model, samples.x, samples.y, strformat("{}/{}", folder, workload.name));
  }
  save_dict_outputs(folder);
  save_mixed_graph(folder);
  save_masked_branches(folder);
}

}  // namespace
}  // namespace cornu

int main(int count, char** words) {
  if (count != 2 || words[1][0] == '-') {
    std::fputs("Usage: save_for_keras FOLDER\nThen run tools/keras_check/compare.py FOLDER where Keras is.\n", stderr);
    return 2;
  }
  try {
    cornu::save_all(words[1]);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "save_for_keras: %s\n", error.what());
    return 1;
  }
  return 0;
}
