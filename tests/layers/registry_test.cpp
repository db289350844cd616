// Config, options and the registry, as layers use them.

#include <cornu/core/ops/operators.h>
#include <cornu/layers/core/dense.h>

#include "tests/support/layer_check.h"

#include <limits>

namespace cornu::testing {
namespace {

struct ShiftOptions {
  CORNU_LAYER_OPTIONS((double, by, 1.0, rules::kPositive))
};

class Shift : public Layer {
 public:
  using Options = ShiftOptions;
  explicit Shift(const Options& options = {}) : Layer(options), options_(checked("Shift", options)) {}
  Config get_config() const override { return write_options(options_, Layer::get_config()); }

 private:
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x + options_.by; }
  Options options_;
};

class Plain : public Layer {
  TensorTree call(const TensorTree& x, const CallOptions& /*options*/) override { return x; }
};

/// It inherits a `from_config` that would make a Dense.
class Wide : public layers::Dense {
 public:
  explicit Wide(int64_t width) : Dense(2 * width) {}
};

Ref<Layer> reloaded(const Ref<Layer>& layer) { return read_config<Ref<Layer>>(write_config(layer)); }

TEST(Config, ComparesAndPrintsAsJsonDoes) {
  const double infinity = std::numeric_limits<double>::infinity();
  Config config = Config::dict({{"b", Config::list({1, 2.0, -infinity, {}})}, {"a", "x"}});
  EXPECT_EQ(to_string(config), R"({"b": [1, 2.0, -Infinity, null], "a": "x"})");
  EXPECT_TRUE(config == Config::dict({{"a", "x"}, {"b", Config::list({1.0, 2, -infinity, {}})}}));
  EXPECT_FALSE(Config(1) == Config(true));
  EXPECT_TRUE(throws_with([&] { config["c"]; }, {"\"c\" is missing", "b, a"}));
  EXPECT_TRUE(throws_with([] { Config(1.5).as_int(); }, {"expected an integer, got 1.5"}));
  EXPECT_TRUE(throws_with([] { Config(1e300).as_int(); }, {"expected an integer"}));
  config = config["b"];
  EXPECT_EQ(config.items().size(), 4);
}

TEST(Registry, SnakeCaseIsKerass) {
  for (const auto& [name, snake] : {std::pair{"Conv2DTranspose", "conv2d_transpose"},
                                    {"PReLU", "p_re_lu"},
                                    {"ConvLSTM2D", "conv_lstm2d"},
                                    {"LSTMCell", "lstm_cell"}}) {
    EXPECT_EQ(snake_case(name), snake);
  }
}

TEST(Registry, UsersClassesSaveAndLoad) {
  register_class<Shift>("test>Shift");
  register_class<Plain>("test>Plain");
  const Ref<Layer> shift = reloaded(Shift({.by = 3, .name = "s", .dtype = "float64", .trainable = false}));
  EXPECT_TRUE(write_config(shift)["registered_name"] == "test>Shift");
  EXPECT_TRUE(shift.as<Shift>() && !shift.as<Plain>() && !shift->trainable());
  EXPECT_TRUE(same_bits(shift(Tensor(1.0)), Tensor::scalar(4, DType::Float64)));
  const Ref<Layer> plain = Plain();
  EXPECT_EQ(reloaded(plain)->name(), plain->name());
  EXPECT_TRUE(throws_with([] { Shift({.by = -1}); }, {"Shift: by must be positive, got -1"}));
  EXPECT_TRUE(throws_with([] { register_class<Wide>("test>Plain"); }, {"already registered"}));
}

TEST(Registry, ASubclassNeverLoadsAsItsBase) {
  class Unknown : public Plain {};
  EXPECT_TRUE(throws_with([] { reloaded(Unknown()); }, {"register_class<Unknown>"}));
  register_class<Wide>("test>Wide");
  EXPECT_TRUE(throws_with([] { reloaded(Wide(1)); }, {"static Wide from_config"}));
}

TEST(Registry, RefusesConfigsThatItCannotHonour) {
  const auto dense = [](const char* key, const Config& value) {
    return saved("keras.layers", "Dense", Config::dict({{"name", "head"}, {"units", 2}, {key, value}}));
  };
  Config foreign = dense("use_bias", true);
  foreign.set("registered_name", "Custom>Dense");
  const std::vector<std::pair<Config, std::vector<std::string>>> cases = {
      {saved("keras.layers", "Dense"), {"Dense", "\"units\" is missing"}},
      {dense("units", "two"), {"Dense: units: expected an integer, got \"two\"", "\"head\""}},
      {dense("units", -1), {"Dense: units must be positive"}},
      {dense("lora_rank", 4), {"lora_rank is supported only as null"}},
      {dense("dtype", saved("keras", "DTypePolicy", Config::dict({{"name", "int8_from_float32"}}))),
       {"int8_from_float32"}},
      {saved("keras.layers", "Dens"), {"unknown layer \"Dens\"", "Dense"}},
      {saved("keras.src.ops.nn", "Softmax"), {"unknown layer", "keras.src.ops.nn"}},
      {saved("my_code", "Dense"), {"unknown layer", "my_code"}},
      {foreign, {"unknown layer \"Custom>Dense\""}},
  };
  for (const auto& test : cases) EXPECT_TRUE(throws_with([&] { read_config<Ref<Layer>>(test.first); }, test.second));
}

}  // namespace
}  // namespace cornu::testing
