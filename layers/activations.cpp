#include <cornu/core/format.h>
#include <cornu/core/ops/ops.h>
#include <cornu/layers/activations.h>

#include <map>
#include <mutex>

namespace cornu {
namespace {

using PlainActivation = Tensor (*)(const Tensor&);

Tensor selu(const Tensor& x) {
  // The fixed point of mean 0 and variance 1, from Klambauer et al. (2017).
  constexpr double kAlpha = 1.6732632423543772848;
  constexpr double kScale = 1.0507009873554804934;
  return kScale * ops::elu(x, kAlpha);
}

Tensor relu6(const Tensor& x) { return ops::where(x >= 6.0, 6.0, ops::relu(x)); }

struct ActivationTable {
  struct Entry {
    ActivationFunction::Function function;
    bool builtin = true;
  };

  std::mutex mutex;
  std::map<std::string, Entry, std::less<>> entries{
      {"elu", {[](const Tensor& x) { return ops::elu(x); }}},
      {"exponential", {ops::exp}},
      {"gelu", {[](const Tensor& x) { return ops::gelu(x, false); }}},
      {"hard_sigmoid", {[](const Tensor& x) { return relu6(x + 3.0) / 6.0; }}},
      {"leaky_relu", {[](const Tensor& x) { return ops::leaky_relu(x); }}},
      {"linear", {}},
      {"log_softmax", {[](const Tensor& x) { return ops::log_softmax(x); }}},
      {"relu", {ops::relu}},
      {"relu6", {relu6}},
      {"selu", {selu}},
      {"sigmoid", {ops::sigmoid}},
      {"silu", {ops::silu}},
      {"softmax", {[](const Tensor& x) { return ops::softmax(x); }}},
      {"softplus", {ops::softplus}},
      {"softsign", {[](const Tensor& x) { return x / (ops::abs(x) + 1.0); }}},
      {"tanh", {ops::tanh}},
  };
};

ActivationTable& activation_table() {
  static ActivationTable table;
  return table;
}

}  // namespace

ActivationFunction::ActivationFunction(std::string_view name) : name_(name == "swish" ? "silu" : name) {
  ActivationTable& table = activation_table();
  const std::lock_guard lock(table.mutex);
  const auto found = table.entries.find(name_);
  if (found == table.entries.end()) {
    std::vector<std::string_view> known;
    known.reserve(table.entries.size());
    for (const auto& entry : table.entries) known.emplace_back(entry.first);
    fail(R"(unknown activation "{}". Add your own with register_activation; the known ones are: {})", name,
         join(known));
  }
  function_ = found->second.function;
}

std::string ActivationFunction::name_of(const Function& function) {
  const auto* plain = function.target<PlainActivation>();
  if (plain == nullptr) return function ? "" : "linear";
  ActivationTable& table = activation_table();
  const std::lock_guard lock(table.mutex);
  for (const auto& [name, entry] : table.entries) {
    const auto* other = entry.function.target<PlainActivation>();
    if (other != nullptr && *other == *plain) return name;
  }
  return {};
}

void register_activation(std::string name, ActivationFunction::Function function) {
  if (name.empty() || !function) fail("register_activation needs a name and a function");
  ActivationTable& table = activation_table();
  const std::lock_guard lock(table.mutex);
  const auto found = table.entries.find(name);
  if (found != table.entries.end() && found->second.builtin) fail(R"(the activation "{}" is built in)", name);
  table.entries[std::move(name)] = {std::move(function), false};
}

Config ConfigTraits<ActivationFunction>::write(const ActivationFunction& activation) {
  const std::string& name = activation.name();
  if (name.empty()) {
    fail<StateError>("an activation can't be saved without a name: call register_activation, and give it by that name");
  }
  ActivationTable& table = activation_table();
  const std::lock_guard lock(table.mutex);
  if (table.entries.at(name).builtin) return name;
  return Config::dict(
      {{"module", "builtins"}, {"class_name", "function"}, {"config", name}, {"registered_name", "function"}});
}

ActivationFunction ConfigTraits<ActivationFunction>::read(const Config& config) {
  if (config.is_null()) return {};
  if (!config.is_dict()) return config.as_string();
  if (config["class_name"] != "function") {
    fail("expected the name of a function, got an object of class {}", config["class_name"]);
  }
  return config["config"].as_string();
}

}  // namespace cornu
