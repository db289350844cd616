#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/lasting.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/activations.h>

#include <map>
#include <mutex>

namespace cornu {
namespace {

using PlainActivation = Tensor (*)(const Tensor&);

std::string_view canonical_activation(std::string_view name) {
  return name == "swish" ? "silu" : name == "hard_swish" ? "hard_silu" : name;
}

struct ActivationTable {
  struct Entry {
    ActivationFunction::Function function;
    bool builtin = true;
  };

  std::mutex mutex;
  std::map<std::string, Entry, std::less<>> entries{
      {"celu", {[](const Tensor& x) { return ops::celu(x); }}},
      {"elu", {[](const Tensor& x) { return ops::elu(x); }}},
      {"exponential", {ops::exp}},
      {"gelu", {[](const Tensor& x) { return ops::gelu(x, false); }}},
      {"glu", {[](const Tensor& x) { return ops::glu(x); }}},
      {"hard_shrink", {[](const Tensor& x) { return ops::hard_shrink(x); }}},
      {"hard_sigmoid", {ops::hard_sigmoid}},
      {"hard_silu", {ops::hard_silu}},
      {"hard_tanh", {ops::hard_tanh}},
      {"leaky_relu", {[](const Tensor& x) { return ops::leaky_relu(x); }}},
      {"linear", {}},
      {"log_sigmoid", {ops::log_sigmoid}},
      {"log_softmax", {[](const Tensor& x) { return ops::log_softmax(x); }}},
      {"mish", {[](const Tensor& x) { return x * ops::tanh(ops::softplus(x)); }}},
      {"relu", {ops::relu}},
      {"relu6", {ops::relu6}},
      {"selu", {ops::selu}},
      {"sigmoid", {ops::sigmoid}},
      {"silu", {ops::silu}},
      {"soft_shrink", {[](const Tensor& x) { return ops::soft_shrink(x); }}},
      {"softmax", {[](const Tensor& x) { return ops::softmax(x); }}},
      {"softplus", {ops::softplus}},
      {"softsign", {ops::softsign}},
      {"sparse_plus", {ops::sparse_plus}},
      {"sparse_sigmoid", {ops::sparse_sigmoid}},
      {"sparsemax", {[](const Tensor& x) { return ops::sparsemax(x); }}},
      {"squareplus", {[](const Tensor& x) { return ops::squareplus(x); }}},
      {"tanh", {ops::tanh}},
      {"tanh_shrink", {ops::tanh_shrink}},
  };
};

ActivationTable& activation_table() { return lasting<ActivationTable>(); }

}  // namespace

ActivationFunction::ActivationFunction(std::string_view name) : name_(canonical_activation(name)) {
  ActivationTable& table = activation_table();
  const Lock lock(table.mutex);
  const auto found = table.entries.find(name_);
  if (found == table.entries.end()) {
    std::vector<std::string_view> known;
    known.reserve(table.entries.size());
    for (const auto& entry : table.entries) known.emplace_back(entry.first);
    fail(R"(unknown activation "{}"; the known ones are: {}. A C++ program can add its own with )"
         "register_activation",
         name, join(known));
  }
  function_ = found->second.function;
}

bool ActivationFunction::is_builtin() const {
  ActivationTable& table = activation_table();
  const Lock lock(table.mutex);
  const auto found = table.entries.find(name_);
  return found != table.entries.end() && found->second.builtin;
}

void ActivationFunction::adopt(const Ref<Layer>& layer) {
  if (!layer) fail("an activation can't be an empty Ref");
  layer_ = layer;
  name_.clear();
  function_ = [layer](const Tensor& x) -> Tensor {
    const TensorTree y = layer(x);
    if (!layer->weights().empty())
      fail("{} has weights, so it can't be an activation: use it as a layer", layer->describe());
    return y;
  };
}

std::string ActivationFunction::name_of(const Function& function) {
  const auto* plain = function.target<PlainActivation>();
  if (plain == nullptr) return function ? "" : "linear";
  ActivationTable& table = activation_table();
  const Lock lock(table.mutex);
  for (const auto& [name, entry] : table.entries) {
    const auto* other = entry.function.target<PlainActivation>();
    if (other != nullptr && *other == *plain) return name;
  }
  return {};
}

void register_activation(std::string name, ActivationFunction::Function function) {
  if (name.empty() || !function) fail("register_activation needs a name and a function");
  ActivationTable& table = activation_table();
  const Lock lock(table.mutex);
  const auto found = table.entries.find(name);
  if (found != table.entries.end() && found->second.builtin) fail(R"(the activation "{}" is built in)", name);
  table.entries[std::move(name)] = {std::move(function), false};
}

Config ConfigTraits<ActivationFunction>::write(const ActivationFunction& activation) {
  if (activation.layer()) return write_config(activation.layer());
  const std::string& name = activation.name();
  if (name.empty()) {
    fail<StateError>("an activation can't be saved without a name: call register_activation, and give it by that name");
  }
  if (activation.is_builtin()) return name;
  return Config::dict(
      {{"module", "builtins"}, {"class_name", "function"}, {"config", name}, {"registered_name", "function"}});
}

ActivationFunction ConfigTraits<ActivationFunction>::read(const Config& config) {
  if (config.is_null()) return {};
  if (!config.is_dict()) return config.as_string();
  if (config["class_name"] != "function") return read_config<Ref<Layer>>(config);
  return config["config"].as_string();
}

}  // namespace cornu
