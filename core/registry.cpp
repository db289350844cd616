#include <cornu/core/catalogue.h>
#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/lasting.h>
#include <cornu/core/registry.h>

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <list>
#include <mutex>
#include <typeindex>
#include <unordered_map>

namespace cornu {
namespace {

using detail::ClassInfo;

struct ClassTable {
  std::mutex mutex;
  std::list<ClassInfo> classes;
  std::unordered_map<std::type_index, const ClassInfo*> by_type;
  std::unordered_map<std::string, int64_t> name_counts;
};

ClassTable& class_table() { return lasting<ClassTable>(); }

bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_small(char letter) { return letter >= 'a' && letter <= 'z'; }

std::string demangled(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> name(abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr),
                                                         &std::free);
  return name ? name.get() : type.name();
}

/// The name under which a file refers to the class.
const std::string& saved_name(const ClassInfo& info) {
  return info.registered_name.empty() ? info.class_name : info.registered_name;
}

/// The name by which people ask for the class: "rmsprop", not its snake case "rm_sprop".
std::string usual_name(const ClassInfo& info) {
  if (info.module.empty()) return info.registered_name;
  const std::string lower = lower_case(info.class_name);
  return std::ranges::count(info.aliases, lower) > 0 ? lower : snake_case(info.class_name);
}

/// The first class of the family that `matches` accepts. If there is none, the error lists what `shown` calls each.
const ClassInfo& find_in_family(std::string_view family, std::string_view wanted,
                                FunctionRef<bool(const ClassInfo&)> matches,
                                FunctionRef<std::string(const ClassInfo&)> shown) {
  ClassTable& table = class_table();
  const Lock lock(table.mutex);
  for (const ClassInfo& info : table.classes) {
    if (info.family == family && matches(info)) return info;
  }
  std::vector<std::string> known;
  for (const ClassInfo& info : table.classes) {
    if (info.family == family) known.push_back(shown(info));
  }
  std::ranges::sort(known);
  fail("unknown {} {}; the known ones are: {}. A C++ program can add its own with register_class", family, wanted,
       join(known));
}

std::shared_ptr<void> construct_named(const ClassInfo& info, const Config& config) {
  try {
    return info.from_config(config);
  } catch (Error& error) {
    if (!std::string_view(error.what()).starts_with(info.class_name)) error.add_subject(info.class_name);
    const Config* name = config.is_dict() ? config.find("name") : nullptr;
    if (name != nullptr) error.add_context(strformat("in the config of {} {}", info.class_name, *name));
    throw;
  }
}

std::string optional_text(const Config& object, std::string_view key) {
  const Config* value = object.find(key);
  return value == nullptr || value->is_null() ? std::string() : value->as_string();
}

}  // namespace

std::string class_name_of(const std::type_info& type) {
  if (const ClassInfo* info = detail::find_class(type)) return info->class_name;
  std::string name = demangled(type);
  // A class that is local to a function has that function's signature among its scopes.
  if (name.ends_with('>')) name.erase(name.find('<'));
  const size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

std::string snake_case(std::string_view name) {
  std::string snake;
  for (size_t i = 0; i < name.size(); ++i) {
    if (!is_capital(name[i])) {
      snake += name[i];
      continue;
    }
    if (i > 0 && (is_small(name[i - 1]) || (i + 1 < name.size() && is_small(name[i + 1])))) snake += '_';
    snake += static_cast<char>(name[i] - 'A' + 'a');
  }
  return snake;
}

std::string snake_name_of(const std::type_info& type) {
  const ClassInfo* info = detail::find_class(type);
  return snake_case(info != nullptr && !info->internal_name.empty() ? info->internal_name : class_name_of(type));
}

std::string unique_name(std::string_view prefix) {
  ClassTable& table = class_table();
  const Lock lock(table.mutex);
  const int64_t count = table.name_counts[std::string(prefix)]++;
  return count == 0 ? std::string(prefix) : strformat("{}_{}", prefix, count);
}

void reset_unique_names() {
  ClassTable& table = class_table();
  const Lock lock(table.mutex);
  table.name_counts.clear();
}

namespace detail {

const ClassInfo* find_class(const std::type_info& type) {
  ClassTable& table = class_table();
  const Lock lock(table.mutex);
  const auto found = table.by_type.find(type);
  return found == table.by_type.end() ? nullptr : found->second;
}

const ClassInfo& class_of_config(std::string_view family, const Config& object) {
  const std::string module = optional_text(object, "module");
  std::string name = optional_text(object, "registered_name");
  if (name.empty()) name = object["class_name"].as_string();
  // Keras has moved classes between its modules, so any will do but those of the ops, which reuse layers' names.
  const bool from_keras =
      module.empty() || module == "keras" || (module.starts_with("keras.") && module.find(".ops") == std::string::npos);
  try {
    return find_in_family(
        family, module.empty() ? strformat(R"("{}")", name) : strformat(R"("{}" of module "{}")", name, module),
        [&](const ClassInfo& info) {
          return saved_name(info) == name && (info.module.empty() || info.module == module || from_keras);
        },
        [](const ClassInfo& info) { return saved_name(info); });
  } catch (const ArgumentError&) {
    if (from_keras) refuse_if_catalogued(family, name);
    throw;
  }
}

bool is_builtin_class(const std::type_info& type) {
  const ClassInfo* info = find_class(type);
  return info != nullptr && !info->module.empty();
}

bool has_builtin(std::string_view family, std::string_view class_name) {
  ClassTable& table = class_table();
  const Lock lock(table.mutex);
  return std::ranges::any_of(table.classes, [&](const ClassInfo& info) {
    return info.family == family && info.class_name == class_name && !info.module.empty();
  });
}

void add_class(ClassInfo info) {
  if (info.class_name.empty()) info.class_name = info.registered_name.substr(info.registered_name.rfind('>') + 1);
  if (info.class_name.empty())
    fail(R"(register_class needs a name like "package>Name", got "{}")", info.registered_name);
  // Keras registers the classes that it does not export under their own names.
  if (info.module.starts_with("keras.src.")) info.registered_name = info.class_name;

  ClassTable& table = class_table();
  const Lock lock(table.mutex);
  for (const ClassInfo& other : table.classes) {
    const bool same_type = *other.type == *info.type;
    const bool same_name = other.family == info.family && saved_name(other) == saved_name(info);
    if (same_type && same_name) return;
    if (same_type || same_name) {
      fail(R"(can't register {} as "{}": {} is already registered as "{}")", demangled(*info.type), saved_name(info),
           demangled(*other.type), saved_name(other));
    }
  }
  const ClassInfo& added = table.classes.emplace_back(std::move(info));
  table.by_type.emplace(*added.type, &added);
}

Config object_to_config(const std::type_info& type, Config config) {
  const ClassInfo* info = find_class(type);
  if (info == nullptr) {
    fail<StateError>(R"({0} can't be saved until it is registered: call register_class<{0}>("package>{0}"))",
                     class_name_of(type));
  }
  const auto text_or_null = [](const std::string& text) { return text.empty() ? Config() : Config(text); };
  Config object = Config::dict({{"module", text_or_null(info->module)}, {"class_name", info->class_name}});
  object.set("config", std::move(config));
  object.set("registered_name", text_or_null(info->registered_name));
  return object;
}

std::shared_ptr<void> object_from_name(std::string_view family, std::string_view name) {
  const ClassInfo& found = find_in_family(
      family, strformat(R"("{}")", name),
      [&](const ClassInfo& info) {
        return saved_name(info) == name || snake_case(saved_name(info)) == name ||
               std::ranges::find(info.aliases, name) != info.aliases.end();
      },
      &usual_name);
  return construct_named(found, Config::dict());
}

std::shared_ptr<void> object_from_config(std::string_view family, const Config& object) {
  if (object.is_null()) return nullptr;
  if (object.is_string()) return object_from_name(family, object.as_string());
  if (object["class_name"] == "function") return object_from_name(family, object["config"].as_string());
  return construct_named(class_of_config(family, object), object["config"]);
}

void throw_not_loadable(const std::type_info& type) {
  fail("{0} can't be made from a config: give it `static {0} from_config(const Config&)`", class_name_of(type));
}

void throw_sliced(const std::type_info& actual, const std::type_info& declared) {
  fail("a {0} can't be moved into a Ref as a {1}: it would be sliced. Move it as a {0}, or use make<{0}>(...)",
       class_name_of(actual), class_name_of(declared));
}

void throw_empty_ref() { fail<StateError>("an empty Ref was used"); }

}  // namespace detail
}  // namespace cornu
