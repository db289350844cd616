// Users' own classes in files.

#include <cornu/core/ops/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>

#include "tests/trainer/saving/helpers.h"

namespace cornu::testing {
namespace {

struct GainOptions {
  CORNU_LAYER_OPTIONS((double, offset, 0.0))
};

/// It has a weight of each kind of number, and an empty one.
class Gain : public Layer {
 public:
  using Options = GainOptions;
  explicit Gain(const Options& options = {}) : Layer(options), options_(options) {}
  Config get_config() const override { return write_options(options_, Layer::get_config()); }

 protected:
  void build(const SpecTree& inputs) override {
    gain_ = add_weight("gain", {inputs.leaf().shape[-1]});
    for (const DType dtype : {DType::Bool, DType::UInt8, DType::Int32, DType::Int64, DType::Float64}) {
      add_weight(to_string(dtype), {2}, {.initializer = "ones", .dtype = dtype, .trainable = false});
    }
    add_weight("empty", {0, 3}, {.initializer = "zeros", .trainable = false});
  }
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override {
    return (x.leaf() * gain_) + options_.offset;
  }

 private:
  Options options_;
  Variable gain_;
};

class FourthPower : public Loss {
 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return ops::mean(ops::square(ops::square(y_true - y_pred)), -1);
  }
};

class Rows : public Metric {
 public:
  void update_state(const Tensor& y_true, const Tensor& /*y_pred*/, const Tensor& /*sample_weight*/) override {
    count_.assign_add(y_true.dim(0));
  }
  Tensor result() const override { return count_; }

 private:
  Variable count_ = add_variable("count");
};

/// Its `call` leaves one sublayer out, as a generator's leaves out the critic.
class WithCritic : public Model {
 public:
  Ref<layers::Dense> maker = add_layer("maker", layers::Dense(2));
  Ref<layers::Dense> critic = add_layer("critic", layers::Dense(1));

 protected:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return maker(x); }
};

class OwnStack : public Sequential {
 public:
  OwnStack() : Sequential{Input({4}), layers::Dense(2)} {}
};

class Regressor : public layers::Dense, public Trainer {
 public:
  explicit Regressor(Dense base) : Dense(std::move(base)) {}
  static Regressor from_config(const Config& config) { return Regressor(Dense::from_config(config)); }
};

class Unregistered : public Layer {
 protected:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x; }
};

class CustomClasses : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    register_class<Gain>("tests>Gain");
    register_class<FourthPower>("tests>FourthPower");
    register_class<Rows>("tests>Rows");
    register_class<WithCritic>("tests>WithCritic");
    register_class<OwnStack>("tests>OwnStack");
    register_class<Regressor>("tests>Regressor");
  }
};

TEST_F(CustomClasses, ALayerALossAndAMetric) {
  Sequential model{Input({4}), layers::Dense(2), Gain({.offset = 0.25})};
  model.compile({.optimizer = "sgd", .loss = FourthPower(), .metrics = {Rows()}});
  const Ref<Model> copy = load_model(model_to_bytes(model));
  EXPECT_TRUE(copy->get_layer(1).as<Gain>());
  EXPECT_TRUE(same_values(copy->weights(), model.get_weights()));
  const Logs logs = copy->train_on_batch(small_x(), small_y());
  EXPECT_EQ(logs, model.train_on_batch(small_x(), small_y()));
  EXPECT_EQ(logs[1], 8);
}

TEST_F(CustomClasses, ASubclassedModelWithALayerThatItDoesNotCall) {
  WithCritic model;
  model.critic(model(small_x()));
  const Ref<WithCritic> copy = load_model(model_to_bytes(model)).as<WithCritic>();
  EXPECT_TRUE(same_values(copy->weights(), model.get_weights()));
  EXPECT_EQ(clone_model(model)->count_params(), (4 * 2) + 2 + 2 + 1);
}

TEST_F(CustomClasses, ASubclassOfSequential) {
  const OwnStack model;
  EXPECT_TRUE(same_values(load_model(model_to_bytes(model)).as<OwnStack>()->weights(), model.get_weights()));
}

TEST_F(CustomClasses, ALayerThatMixesInTrainer) {
  Regressor model(layers::Dense(2));
  model.compile({.optimizer = "adam", .loss = "mse"});
  model.train_on_batch(small_x(), small_y());
  const std::vector<std::byte> archive = model_to_bytes(model);
  EXPECT_EQ(load_layer(archive).as<Regressor>()->train_on_batch(small_x(), small_y()),
            model.train_on_batch(small_x(), small_y()));
  EXPECT_TRUE(throws_with([&] { load_model(archive); }, {"Regressor", "load_layer"}));
}

TEST_F(CustomClasses, WhatCannotBeSavedLeavesTheOldFile) {
  const TemporaryFolder folder;
  const std::string path = folder.file("model.keras");
  small_model()->save(path);
  const std::string before = content_of(path);

  const Sequential unknown{Input({4}), Unregistered()};
  EXPECT_TRUE(throws_with([&] { unknown.save(path); }, {path, "register_class<Unregistered>"}));

  const Ref<Model> model = small_model();
  model->metadata = "\xff";
  EXPECT_TRUE(throws_with([&] { model->save(path); }, {path, "UTF-8"}));
  model->metadata = {};
  model->compile({.loss = [](const Tensor& y_true, const Tensor& y_pred) { return y_true - y_pred; }});
  EXPECT_TRUE(throws_with([&] { model->save(path); }, {path, "compile settings"}));
  EXPECT_NO_THROW(model_to_bytes(*model, {.compile = false}));

  const Tensor ids = Input({3}, {.dtype = DType::Int32});
  const Functional mask_out(ids, layers::Embedding(5, 2, {.mask_zero = true})(ids).leaf().mask());
  EXPECT_TRUE(throws_with([&] { mask_out.save(path); }, {path, "the mask of Embedding"}));
  EXPECT_EQ(content_of(path), before);
}

}  // namespace
}  // namespace cornu::testing
