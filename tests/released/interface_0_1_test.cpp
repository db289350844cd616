// Programs written against version 0.1. Every later version must build and pass them as they are, so new calls go in a
// file of their own.

#include <cornu/cornu.h>

#include "tests/support/support.h"

#include <array>

namespace release_0_1 {

using namespace cornu;
using cornu::testing::all_close;
using cornu::testing::has_values;

namespace {

struct ScaleOptions {
  CORNU_LAYER_OPTIONS((double, penalty, 0.0, rules::kNonNegative))
};

class Scale : public Layer {
 public:
  using Options = ScaleOptions;
  explicit Scale(const Options& options = {}) : Layer(options), options_(checked("Scale", options)) {
    set_supports_masking(true);
  }
  Config get_config() const override { return write_options(options_, Layer::get_config()); }

 private:
  void build(const SpecTree& inputs) override {
    factor_ = add_weight("factor", {inputs.leaf().shape[-1]}, {.initializer = "ones"});
  }
  TensorTree call(const TensorTree& x, const CallOptions& options) override {
    if (options.training) add_loss(options_.penalty * ops::sum(ops::square(factor_)));
    return inner_(x) * factor_;
  }

  Options options_;
  Ref<layers::Activation> inner_ = add_layer("inner", layers::Activation("tanh"));
  Variable factor_;
};

class OwnStep : public layers::Dense, public Trainer {
 public:
  OwnStep() : Dense(1) {}
  TensorTree train_step(const Batch& data) override {
    const auto [loss, gradients] = value_and_grad(
        [&] { return compute_loss(data.x, data.y, (*this)(data.x, {.training = true}), data.sample_weight, true); },
        trainable_variables());
    optimizer()->apply(gradients, trainable_variables());
    loss_tracker()->update_state(loss);
    return get_metrics_result();
  }
};

struct CountEpochs : Callback {
  void on_epoch_end(int64_t /*epoch*/, Logs& logs) override { logs.set("count", static_cast<double>(++count)); }
  CallbackState get_state() const override { return {.config = count}; }
  void set_state(const CallbackState& state) override { count = state.config.as_int(); }
  int64_t count = 0;
};

class Release01 : public ::testing::Test {
 protected:
  Release01() { set_random_seed(1); }

  cornu::testing::TemporaryFolder folder;
  cornu::testing::CapturedLog log;
};

TEST_F(Release01, TensorsGradientsAndCompiledFunctions) {
  const Tensor x({1.0F, 2.0F, 3.0F, 4.0F}, {2, 2});
  EXPECT_TRUE(has_values(ops::matmul(x, ops::transpose(x))[{Slice{}, -1}], {11, 25}));
  EXPECT_TRUE(has_values(ops::where(x > 2, x - ops::mean(x, -1, true), 0), {0, 0, -0.5, 0.5}));
  EXPECT_EQ(ops::cast(x, DType::Int32).to_vector<int32_t>().back(), 4);
  const auto slope =
      jit([](const Tensor& at) { return value_and_grad([&] { return ops::sum(at * at); }, {at}).gradients[0]; });
  EXPECT_TRUE(all_close(slope(x), 2 * x));
  EXPECT_TRUE(has_values(batch_jacobian([&] { return ops::sum(x * x, 1); }, x), {2, 4, 6, 8}));
  EXPECT_THROW(ops::reshape(x, {3}), ArgumentError);
}

TEST_F(Release01, AConvnetWithCallbacksIsSavedAndServed) {
  const Tensor x = random::uniform({64, 6, 6, 1}, 0, 255);
  const Tensor y = ops::cast(x[{Slice{}, 2, 2, 0}] > 128, DType::Int32);
  Sequential model{
      Input({6, 6, 1}),
      layers::Rescaling(1.0 / 255),
      layers::RandomFlip("horizontal"),
      layers::Conv2D(4, 3, {.padding = "same", .activation = "relu", .kernel_regularizer = regularizers::L2(1e-4)}),
      layers::BatchNormalization(),
      layers::MaxPooling2D(),
      layers::Flatten(),
      layers::Dropout(0.1),
      layers::Dense(2, {.kernel_initializer = "he_normal", .name = "head"})};
  model.compile(
      {.optimizer = optimizers::AdamW(optimizers::schedules::CosineDecay(0.01, 100), {.global_clipnorm = 1.0}),
       .loss = losses::SparseCategoricalCrossentropy({.from_logits = true}),
       .metrics = {"accuracy"},
       .steps_per_execution = 2});
  const History history = model.fit(
      x, y,
      {.batch_size = 16,
       .epochs = 6,
       .verbose = 2,
       .callbacks = {CountEpochs(), callbacks::EarlyStopping({.patience = 9, .restore_best_weights = true}),
                     callbacks::ModelCheckpoint(folder.file("best.keras"), {.save_best_only = true}),
                     callbacks::CSVLogger(folder.file("log.csv")), callbacks::BackupAndRestore(folder.file("backup")),
                     callbacks::TensorBoard({.log_dir = folder.file("logs")}), callbacks::TerminateOnNaN()},
       .validation_split = 0.25,
       .class_weight = {{1, 2.0}}});
  EXPECT_EQ(history["count"].back(), 6);
  EXPECT_LT(history["loss"].back(), history["loss"].front());

  const Ref<Model> best = load_model(folder.file("best.keras"));
  EXPECT_EQ(best->evaluate(x, y, {.verbose = 0})["accuracy"], model.evaluate(x, y, {.verbose = 0})["accuracy"]);
  EXPECT_EQ(best->get_layer("head").as<layers::Dense>()->kernel().shape(), Shape({36, 2}));
  Predictor predictor(*best, {1, 6, 6, 1});
  const std::vector<float> first = x[{0}].to_vector();
  std::array<float, 2> logits{};
  predictor.predict(first, logits);
  EXPECT_TRUE(has_values(Tensor(model.predict(x, {.verbose = 0}))[{0}], {logits[0], logits[1]}));
}

TEST_F(Release01, AGraphOfSequencesWithALayerOfOnesOwn) {
  register_class<Scale>("release>Scale");
  const Tensor ids = Input({kUnknown}, {.dtype = DType::Int32, .name = "ids"});
  Tensor h = Scale({.penalty = 0.01})(layers::Embedding(9, 4, {.mask_zero = true})(ids));
  h = layers::LayerNormalization()(
      layers::Add()({h, layers::MultiHeadAttention(2, 2)(h, h, {.use_causal_mask = true})}));
  h = layers::Bidirectional(layers::LSTM(3))(h);
  Functional model(ids, {{"odd", layers::Dense(1, {.activation = "sigmoid"})(h)}, {"size", layers::Dense(1)(h)}});
  model.compile({.optimizer = "adam",
                 .loss = {{"odd", "binary_crossentropy"}, {"size", losses::Huber()}},
                 .loss_weights = {{"size", 0.5}},
                 .metrics = {{"odd", {metrics::AUC()}}, {"size", {"mae"}}},
                 .jit_compile = false});
  const Tensor x({1, 2, 0, 4, 5, 6}, {2, 3});
  const Tensor y({1.0F, 0.0F}, {2, 1});
  model.fit(Dataset::from_tensors(x, {{"odd", y}, {"size", y}}).shuffle().batch(2).prefetch(),
            {.epochs = 2, .verbose = 0});

  const Ref<Model> copy = clone_model(model);
  model.save_weights(folder.file("model.weights.h5"));
  load_weights(*copy, folder.file("model.weights.h5"));
  EXPECT_TRUE(
      all_close(copy->predict_on_batch(x)["odd"], load_model(model_to_bytes(model))->predict_on_batch(x)["odd"]));
}

TEST_F(Release01, FilesOwnStepsAndCheckpoints) {
  data::save_csv(folder.file("line.csv"), Tensor({0.0F, 1.0F, 1.0F, 3.0F, 2.0F, 5.0F}, {3, 2}), {.header = {"x", "y"}});
  const data::Table table = data::load_csv(folder.file("line.csv"), {.target = {"y"}});
  data::save_npy(folder.file("x.npy"), table.x);
  OwnStep model;
  model.build_for({kUnknown, 1});
  model.compile({.optimizer = optimizers::SGD(0.1, {.momentum = 0.5}), .loss = "mse", .run_eagerly = true});
  model.fit(data::load_npy(folder.file("x.npy")), table.y, {.epochs = 100, .verbose = 0});
  EXPECT_TRUE(has_values(model.predict_on_batch(data::encode_row(table.schema, {{"x", "3"}})), {7}, 1e-3));

  const CheckpointManager manager(folder.file("checkpoints"), {.max_to_keep = 2});
  manager.save(model);
  EXPECT_EQ(manager.restore_latest(model), 100);
  EXPECT_THROW(load_model(folder.file("absent.keras")), FileError);
}

}  // namespace
}  // namespace release_0_1
