// In tf.keras a call is its inputs, each as `[layer, call, output, keyword arguments]`. TensorFlow's functions are
// layers there, which name the function.

#include <cornu/core/format.h>
#include <cornu/trainer/saving/errors.h>
#include <cornu/trainer/saving/tf_keras_graph.h>
#include <cornu/trainer/tree_config.h>

#include <algorithm>
#include <unordered_map>

namespace cornu::saving {
namespace {

/// A function of TensorFlow that one of Keras's ops computes.
struct TfFunction {
  struct Setting {
    std::string_view tf_name;
    std::string_view name;
    Config usual = {};
  };

  std::string_view symbol;
  std::string_view op;
  /// The keyword of its second operand, if it has one.
  std::string_view second = {};
  std::vector<Setting> settings = {};
  std::string_view module = "numpy";
};

const std::vector<TfFunction>& tf_functions() {
  const std::vector<TfFunction::Setting> reducing{{"axis", "axis"}, {"keepdims", "keepdims", false}};
  static const auto& table = *new std::vector<TfFunction>{
      {"__operators__.add", "Add", "y"},
      {"math.add", "Add", "y"},
      {"math.subtract", "Subtract", "y"},
      {"math.multiply", "Multiply", "y"},
      {"math.truediv", "TrueDivide", "y"},
      {"math.divide", "TrueDivide", "y"},
      {"math.maximum", "Maximum", "y"},
      {"math.minimum", "Minimum", "y"},
      {"math.pow", "Power", "y"},
      {"linalg.matmul", "Matmul", "b"},
      {"__operators__.getitem", "GetItem", "slice_spec"},
      {"math.negative", "Negative"},
      {"math.abs", "Absolute"},
      {"math.square", "Square"},
      {"math.sqrt", "Sqrt"},
      {"math.exp", "Exp"},
      {"math.log", "Log"},
      {"math.tanh", "Tanh"},
      {"math.sigmoid", "Sigmoid", {}, {}, "nn"},
      {"nn.relu", "Relu", {}, {}, "nn"},
      {"nn.softmax", "Softmax", {}, {{"axis", "axis", -1}}, "nn"},
      {"math.reduce_sum", "Sum", {}, reducing},
      {"math.reduce_mean", "Mean", {}, reducing},
      {"concat", "Concatenate", {}, {{"axis", "axis"}}},
      {"stack", "Stack", {}, {{"axis", "axis", 0}}},
      {"reshape", "Reshape", {}, {{"shape", "newshape"}}},
      {"expand_dims", "ExpandDims", {}, {{"axis", "axis"}}},
      {"compat.v1.squeeze", "Squeeze", {}, {{"axis", "axis"}}},
      {"compat.v1.transpose", "Transpose", {}, {{"perm", "axes"}}},
      {"cast", "Cast", {}, {{"dtype", "dtype"}}, "core"},
  };
  return table;
}

/// A subscript, whose slices tf.keras saves as plain dicts.
Config with_tagged_slices(const Config& key) {
  const auto is_dict = [](const Config& item) { return item.is_dict(); };
  return write_tree(read_tree<Config>(key, is_dict, std::identity()), [](const Config& item) {
    const bool slice = item.is_dict() && item.find("start") != nullptr;
    return slice ? Config::dict({{"class_name", "__slice__"}, {"config", item}}) : item;
  });
}

bool is_recurrent(const std::string& kind) {
  return kind.ends_with("RNN") || kind.ends_with("GRU") || kind.find("LSTM") != std::string::npos ||
         kind == "Bidirectional";
}

class GraphUpgrade {
 public:
  explicit GraphUpgrade(const Config& entries) {
    for (const Config& entry : entries.items()) by_name_.emplace(entry["name"].as_string(), &entry);
  }

  Config entry(Config object) const {
    const std::string kind = object["class_name"].as_string();
    const Config saved_nodes = object["inbound_nodes"];
    const Config function = kind.ends_with("OpLambda") ? object["config"]["function"] : Config();
    Config nodes = Config::list();
    for (const Config& node : saved_nodes.items()) {
      // Every input has a copy of the keyword arguments.
      const auto inputs = read_tree<Config>(node, starts_with_string, std::identity());
      const std::vector<Config> leaves = inputs.flatten();
      if (leaves.empty()) fail("it has a call with no input");
      Config kwargs = leaves[0].items().size() > 3 ? with_tensors(leaves[0].items()[3]) : Config::dict();
      Config first = write_tree(inputs, [&](const Config& input) { return tensor(input); });
      if (inputs.is_list() && function.is_null() && (inputs.size() == 1 || is_recurrent(kind))) {
        const std::vector<Config> all = first.items();
        if (all.size() > 1) kwargs.set("initial_state", Config::list({all.begin() + 1, all.end()}));
        first = all[0];
      }
      Config args = Config::list({first});
      if (!function.is_null()) make_op(function, object, args, kwargs);
      nodes.push_back(Config::dict({{"args", args}, {"kwargs", kwargs}}));
    }
    object.set("inbound_nodes", std::move(nodes));
    return object;
  }

  /// There Keras 3 too counts a Functional's calls from 1.
  Config outputs(const Config& histories) const {
    return write_tree(read_tree<Config>(histories, starts_with_string, std::identity()), [&](const Config& history) {
      return is_tagged(source_of(history), "Functional") ? history : counted_from_zero(history);
    });
  }

 private:
  const Config& source_of(const Config& history) const {
    const bool whole = starts_with_string(history) && history.items().size() >= 3;
    const auto found = whole ? by_name_.find(history.items()[0].as_string()) : by_name_.end();
    if (found == by_name_.end()) fail("the tensor {} is from a layer that the model lacks", history);
    return *found->second;
  }

  /// A model that has its own input counts that as its first call.
  Config counted_from_zero(const Config& history) const {
    const Config& source = source_of(history);
    bool has_input = is_tagged(source, "Functional");
    if (is_tagged(source, "Sequential")) {
      const std::vector<Config>& layers = source["config"]["layers"].items();
      has_input = !layers.empty() && is_tagged(layers[0], "InputLayer");
    }
    const std::vector<Config>& parts = history.items();
    return Config::list({parts[0], int64_t{read_config<int32_t>(parts[1])} - (has_input ? 1 : 0), parts[2]});
  }

  Config tensor(const Config& input) const {
    if (input.items().size() >= 3 && input.items()[0] == "_CONSTANT_VALUE") return input.items()[2];
    const Config config = Config::dict({{"keras_history", counted_from_zero(input)}});
    return Config::dict({{"class_name", "__keras_tensor__"}, {"config", config}});
  }

  Config with_tensors(const Config& value) const {
    const auto is_history = [](const Config& item) {
      return starts_with_string(item) && item.items().size() == 3 && item.items()[1].is_number();
    };
    return write_tree(read_tree<Config>(value, is_history, std::identity()),
                      [&](const Config& leaf) { return leaf.is_list() ? tensor(leaf) : leaf; });
  }

  static void make_op(const Config& function, Config& object, Config& args, Config& kwargs) {
    const auto found = std::ranges::find(tf_functions(), function.as_string(), &TfFunction::symbol);
    if (found == tf_functions().end()) fail("TensorFlow's function tf.{} is not supported", function.as_string());
    ConfigReader reader(kwargs);
    if (!found->second.empty()) {
      const auto second = reader.take<Config>(found->second);
      args.push_back(found->op == "GetItem" ? with_tagged_slices(second) : second);
    }
    Config config = Config::dict();
    for (const auto& [tf_name, name, usual] : found->settings) {
      Config value;
      reader.take_into(tf_name, value);
      config.set(name, value.is_null() ? usual : value);
    }
    reader.ignore({"name"}).allow({{"transpose_a", false}, {"transpose_b", false}, {"conjugate", false}}).finish();
    kwargs = Config::dict();
    object.set("module", strformat("keras.src.ops.{}", found->module));
    object.set("class_name", found->op);
    object.set("config", std::move(config));
  }

  std::unordered_map<std::string_view, const Config*> by_name_;
};

}  // namespace

Config with_upgraded_graph(Config config) {
  const Config saved = config["layers"];
  const GraphUpgrade upgrade(saved);
  Config entries = Config::list();
  for (const Config& entry : saved.items()) {
    entries.push_back(about(strformat("the layer {}", entry["name"]), [&] { return upgrade.entry(entry); }));
  }
  config.set("output_layers", upgrade.outputs(config["output_layers"]));
  config.set("layers", std::move(entries));
  return config;
}

}  // namespace cornu::saving
