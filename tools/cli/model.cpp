#include <cornu/core/format.h>
#include <cornu/tools/cli/model.h>
#include <cornu/trainer/models/functional.h>
#include <cornu/trainer/models/sequential.h>
#include <cornu/trainer/saving/saving.h>

namespace cornu::cli {
namespace {

constexpr std::string_view kSchemaKey = "csv_schema";
constexpr std::string_view kClassesKey = "image_classes";
constexpr int64_t kClassesVersion = 1;

/// The symbolic inputs and outputs, if the model has them.
std::pair<TensorTree, TensorTree> symbols_of(const Model& model) {
  if (const auto* graph = dynamic_cast<const Functional*>(&model)) return {graph->inputs(), graph->outputs()};
  const auto* stack = dynamic_cast<const Sequential*>(&model);
  if (stack != nullptr && stack->built()) return {stack->inputs(), stack->outputs()};
  return {};
}

Ports make_ports(std::string_view kind, const TensorTree& symbols, std::vector<std::string> names) {
  const size_t count = std::max<size_t>(symbols.flatten().size(), 1);
  if (symbols.keys().size() == count) names = symbols.keys();
  if (names.size() != count) {
    names.clear();
    for (size_t i = 0; i < count; ++i) names.push_back(count == 1 ? std::string(kind) : strformat("{}_{}", kind, i));
  }
  return {kind, specs_of(symbols), std::move(names)};
}

/// Empty if the output has none.
Ref<Loss> loss_of(const Model& model, size_t output) {
  const Tree<Choice<Loss>> losses = model.compile_options().loss.tree();
  const Tree<Choice<Loss>>* own = &losses;
  if (losses.is_dict()) own = losses.find(outputs_of(model).names[output]);
  if (losses.is_list()) own = output < losses.size() ? &losses[output] : nullptr;
  if (own == nullptr || !own->is_leaf()) return {};
  const Choice<Loss>& choice = own->leaf();
  return choice.object ? choice.object : Ref<Loss>(choice.name);
}

std::string class_of(const Ref<Loss>& held) {
  if (!held) return {};
  const Loss& loss = *held;
  return std::string(class_name_of(typeid(loss)));
}

}  // namespace

Ref<Model> open_model(const Request& request) {
  if (request.seed) set_random_seed(*request.seed);
  if (request.threads) set_thread_count(static_cast<int>(*request.threads));
  set_backend(request.backend.empty() ? backend_name() : request.backend);
  if (!request.mode.empty()) set_default_mode(parse_mode(request.mode));
  return load_model(request.model);
}

Ports inputs_of(const Model& model) { return make_ports("input", symbols_of(model).first, model.input_names()); }

Ports outputs_of(const Model& model) { return make_ports("output", symbols_of(model).second, model.output_names()); }

bool has_loss(const Model& model) { return !model.compile_options().loss.tree().flatten().empty(); }

bool takes_class_numbers(const Model& model, size_t output) {
  return class_of(loss_of(model, output)).starts_with("Sparse");
}

std::optional<double> binary_threshold(const Model& model) {
  const Ref<Loss> loss = model.compiled() ? loss_of(model, 0) : Ref<Loss>();
  if (!class_of(loss).starts_with("Binary")) return std::nullopt;
  return loss->get_config()["from_logits"].as_bool() ? 0 : 0.5;
}

std::optional<data::CsvSchema> remembered_schema(const Model& model, const Request& request) {
  const Config* saved = model.metadata.is_dict() ? model.metadata.find(kSchemaKey) : nullptr;
  if (saved == nullptr || request.forget_columns) return std::nullopt;
  try {
    return data::CsvSchema::from_config(*saved);
  } catch (Error& error) {
    error.add_subject(strformat("{}: the saved columns are damaged (--forget-columns ignores them)", request.model));
    throw;
  }
}

void remember_schema(Model& model, const std::optional<data::CsvSchema>& schema) {
  if (schema) {
    model.metadata.set(kSchemaKey, schema->get_config());
  } else if (model.metadata.is_dict()) {
    model.metadata.take(kSchemaKey);
  }
}

std::vector<std::string> remembered_classes(const Model& model, const Request& request) {
  const Config* saved = model.metadata.is_dict() ? model.metadata.find(kClassesKey) : nullptr;
  if (saved == nullptr || request.forget_columns) return {};
  try {
    if (const int64_t version = (*saved)["version"].as_int(); version != kClassesVersion) {
      fail("they are in format version {}, and this release reads version {}", version, kClassesVersion);
    }
    return read_config<std::vector<std::string>>((*saved)["names"]);
  } catch (Error& error) {
    error.add_subject(strformat("{}: the saved classes can't be read (--forget-columns ignores them)", request.model));
    throw;
  }
}

void remember_classes(Model& model, const std::vector<std::string>& classes) {
  if (!classes.empty()) {
    model.metadata.set(kClassesKey, Config::dict({{"version", kClassesVersion}, {"names", write_config(classes)}}));
  } else if (model.metadata.is_dict()) {
    model.metadata.take(kClassesKey);
  }
}

}  // namespace cornu::cli
