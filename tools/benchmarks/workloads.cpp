#include <cornu/core/format.h>
#include <cornu/cornu.h>
#include <cornu/tools/benchmarks/workloads.h>

#include <array>
#include <cstdlib>

namespace cornu::benchmarks {
namespace {

using namespace layers;

Shape batch_of(int64_t count, const Shape& sample) {
  Ints dims = sample.dims();
  dims.insert(dims.begin(), count);
  return dims;
}

/// From the folder CORNU_FASHION_MNIST, or else from Debian's dataset-fashion-mnist.
Samples fashion_mnist(int64_t count, const Shape& sample) {
  const char* given = std::getenv("CORNU_FASHION_MNIST");
  const std::string_view folder = given != nullptr ? given : "/usr/share/datasets/fashion-mnist";
  const auto first_rows = [&](std::string_view file) {
    return data::load_idx(strformat("{}/train-{}-ubyte.gz", folder, file))[Slice{0, count}];
  };
  return {ops::reshape(ops::cast(first_rows("images-idx3"), DType::Float32) / 255, batch_of(count, sample)),
          ops::cast(first_rows("labels-idx1"), DType::Int32)};
}

Samples noise(int64_t count, const Shape& sample, int64_t classes) {
  // Compiled, since op by op the draw holds several temporaries of the data's size.
  const auto draw =
      jit([&] { return random::normal(batch_of(count, sample), 0.0, 1.0, DType::Float32, 1); }, {.mode = Mode::Graph});
  return {draw(), random::randint({count}, 0, classes, DType::Int32, 2)};
}

/// The class is the parity of the last token.
Samples tokens(int64_t count, int64_t length, int64_t vocabulary) {
  const Tensor x = random::randint({count, length}, 0, vocabulary, DType::Int32, 1);
  return {x, ops::mod(x[{Slice{}, -1}], 2)};
}

Samples linear(int64_t count) {
  const Tensor x = noise(count, {4}, 2).x;
  return {x, ops::matmul(x, ops::reshape(ops::arange(12) / 12, {4, 3}))};
}

Ref<Model> perceptron(int64_t features, const Ints& hidden, int64_t outputs) {
  Sequential model{Input({features})};
  for (const int64_t units : hidden) model.add(Dense(units, {.activation = "relu"}));
  model.add(Dense(outputs));
  return {std::move(model)};
}

Ref<Model> convnet() {
  return Sequential{Input({28, 28, 1}), Conv2D(32, 3, {.activation = "relu"}),
                    MaxPooling2D(),     Conv2D(64, 3, {.activation = "relu"}),
                    MaxPooling2D(),     Flatten(),
                    Dropout(0.5),       Dense(10)};
}

Ref<Model> resnet() {
  const auto conv = [](const Tensor& x, int64_t filters, int64_t size, int64_t stride) -> Tensor {
    return BatchNormalization()(Conv2D(filters, size, {.strides = stride, .padding = "same", .use_bias = false})(x));
  };
  const auto block = [&](const Tensor& x, int64_t filters, int64_t stride) -> Tensor {
    const Tensor y = conv(ReLU()(conv(x, filters, 3, stride)), filters, 3, 1);
    return ReLU()(Add()({y, stride == 1 ? x : conv(x, filters, 1, stride)}));
  };
  const Tensor images = Input({32, 32, 3});
  const Tensor stem = ReLU()(conv(images, 16, 3, 1));
  const Tensor features = block(block(block(stem, 16, 1), 32, 2), 64, 2);
  return Functional(images, Dense(10)(GlobalAveragePooling2D()(features)));
}

Ref<Model> transformer() {
  const auto residual = [](const Tensor& x, const Tensor& branch) -> Tensor {
    return LayerNormalization()(Add()({x, Dropout(0.1)(branch)}));
  };
  const Tensor ids = Input({128}, {.dtype = DType::Int32});
  Tensor x = Embedding(8000, 128)(ids);
  for (int block = 0; block < 2; ++block) {
    x = residual(x, MultiHeadAttention(4, 32)(x, x));
    x = residual(x, Dense(128)(Dense(512, {.activation = "gelu"})(x)));
  }
  return Functional(ids, Dense(2)(GlobalAveragePooling1D()(x)));
}

Ref<Model> lstm() { return Sequential{Input({80}, {.dtype = DType::Int32}), Embedding(5000, 64), LSTM(128), Dense(2)}; }

/// From multiply-adds: the first layer does two products a step, and the others three.
constexpr double flops(int64_t first_layer, int64_t other_layers) {
  return static_cast<double>((4 * first_layer) + (6 * other_layers));
}

// Each term is positions times filters times the inputs of a filter.
constexpr int kResnetBlocks =
    (1024 * 16 * 2 * 9 * 16) + (256 * 32 * ((9 * 16) + (9 * 32) + 16)) + (64 * 64 * ((9 * 32) + (9 * 64) + 32));
// Each token of each block has four projections, scores and their use, and two dense layers.
constexpr int kTransformerBlocks = 2 * 128 * ((4 * 128 * 128) + (2 * 128 * 128) + (2 * 128 * 512));
constexpr int kWideInput = 8192 * 64;
constexpr int kMlpInput = 784 * 256;
constexpr int kConvnetInput = 26 * 26 * 32 * 9;
constexpr int kResnetStem = 1024 * 16 * 27;
constexpr int kLstmSteps = 80 * 4 * 128 * (64 + 128);

constexpr std::array kWorkloads{
    Workload{.name = "tiny",
             .batch_size = 16,
             .steps_per_epoch = 4096,
             .flops_per_sample = flops(12, 0),
             .optimizer = "sgd",
             .make_model = [] { return perceptron(4, {}, 3); },
             .make_data = linear,
             .regression = true},
    Workload{.name = "wide_mlp",
             .batch_size = 4096,
             .steps_per_epoch = 8,
             .flops_per_sample = flops(kWideInput, (64 * 8) + (8 * 2)),
             .optimizer = "adam",
             .make_model = [] { return perceptron(8192, {64, 8}, 2); },
             .make_data = [](int64_t count) { return noise(count, {8192}, 2); },
             .shuffle = false},
    Workload{.name = "mlp",
             .batch_size = 32,
             .steps_per_epoch = 1024,
             .flops_per_sample = flops(kMlpInput, (256 * 128) + (128 * 10)),
             .optimizer = "adam",
             .make_model = [] { return perceptron(784, {256, 128}, 10); },
             .make_data = [](int64_t count) { return fashion_mnist(count, {784}); }},
    Workload{.name = "convnet",
             .batch_size = 128,
             .steps_per_epoch = 48,
             .flops_per_sample = flops(kConvnetInput, (11 * 11 * 64 * 9 * 32) + (1600 * 10)),
             .optimizer = "adam",
             .make_model = convnet,
             .make_data = [](int64_t count) { return fashion_mnist(count, {28, 28, 1}); }},
    Workload{.name = "resnet",
             .batch_size = 64,
             .steps_per_epoch = 16,
             .flops_per_sample = flops(kResnetStem, kResnetBlocks),
             .optimizer = "sgd",
             .make_model = resnet,
             .make_data = [](int64_t count) { return noise(count, {32, 32, 3}, 10); }},
    Workload{.name = "transformer",
             .batch_size = 32,
             .steps_per_epoch = 8,
             .flops_per_sample = flops(0, kTransformerBlocks),
             .optimizer = "adamw",
             .make_model = transformer,
             .make_data = [](int64_t count) { return tokens(count, 128, 8000); }},
    Workload{.name = "lstm",
             .batch_size = 32,
             .steps_per_epoch = 32,
             .flops_per_sample = flops(0, kLstmSteps),
             .optimizer = "adam",
             .make_model = lstm,
             .make_data = [](int64_t count) { return tokens(count, 80, 5000); }},
};

}  // namespace

CompileOptions Workload::compile_options() const {
  if (regression) return {.optimizer = optimizer, .loss = "mse", .metrics = {"mae"}};
  return {.optimizer = optimizer,
          .loss = losses::SparseCategoricalCrossentropy({.from_logits = true}),
          .metrics = {"accuracy"}};
}

std::span<const Workload> workloads() { return kWorkloads; }

const Workload& find_workload(std::string_view name) {
  std::vector<std::string_view> known;
  for (const Workload& workload : kWorkloads) {
    if (workload.name == name) return workload;
    known.push_back(workload.name);
  }
  fail(R"(unknown workload "{}"; the known ones are {})", name, join(known));
}

}  // namespace cornu::benchmarks
