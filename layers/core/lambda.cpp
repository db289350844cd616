#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/lasting.h>
#include <cornu/layers/core/lambda.h>

#include <mutex>
#include <unordered_map>

namespace cornu {
namespace {

const Registration kLambda([] { register_builtin<layers::Lambda>("keras.layers", "Lambda"); });

class LambdaTable {
 public:
  struct Entry {
    LambdaFunction function;
    MaskFunction mask;
  };

  static LambdaTable& instance() { return lasting<LambdaTable>(); }

  void set(std::string name, Entry entry) {
    const Lock lock(mutex_);
    entries_.insert_or_assign(std::move(name), std::move(entry));
  }

  Entry get(const std::string& name) {
    const Lock lock(mutex_);
    const auto found = entries_.find(name);
    if (found == entries_.end()) {
      fail(R"(the Lambda layer "{0}" holds code, which is never run from a file. )"
           R"(A C++ program can give it a function with register_lambda("{0}", function))",
           name);
    }
    return found->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
};

/// Keras looks such a function up among its custom objects.
Config function_by_name(const std::string& name) {
  return Config::dict(
      {{"module", "builtins"}, {"class_name", "function"}, {"config", name}, {"registered_name", "function"}});
}

}  // namespace

void register_lambda(std::string layer_name, LambdaFunction function, MaskFunction mask) {
  LambdaTable::instance().set(std::move(layer_name), {std::move(function), std::move(mask)});
}

namespace layers {

Lambda::Lambda(LambdaFunction function, const LambdaOptions& options)
    : Layer(options), function_(std::move(function)), options_(options) {
  if (!options.arguments.is_dict()) fail("Lambda: arguments must be a dict, got {}", options.arguments);
  set_supports_masking(options.mask != nullptr);
}

Lambda Lambda::from_config(const Config& config) {
  ConfigReader reader(config);
  Config saved_mask;
  reader.take_into("mask", saved_mask);
  auto options = reader.ignore({"function", "output_shape"}).finish<LambdaOptions>();
  auto [function, mask] = LambdaTable::instance().get(options.name);
  if (!saved_mask.is_null() && !mask) {
    fail(R"(the Lambda layer "{}" computes a mask, but has no function for that. )"
         "A C++ program can give register_lambda one",
         options.name);
  }
  options.mask = std::move(mask);
  return Lambda(std::move(function), options);
}

Config Lambda::get_config() const {
  Config config = Layer::get_config();
  config.set("function", function_by_name(name()));
  if (options_.mask) config.set("mask", function_by_name(name() + "_mask"));
  return write_options(options_, std::move(config));
}

TensorTree Lambda::call(const TensorTree& inputs, const CallOptions& options) {
  return function_(inputs, {.training = options.training, .mask = options.mask, .settings = options_.arguments});
}

TensorTree Lambda::compute_mask(const TensorTree& inputs, const TensorTree& mask) {
  return options_.mask ? options_.mask(inputs, mask) : TensorTree();
}

}  // namespace layers
}  // namespace cornu
