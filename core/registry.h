#pragma once
// Classes by name. A base class starts a family, whose members can be named by a string, saved and loaded, with:
//
//     using Family = Initializer;
//     static constexpr std::string_view kFamily = "initializer";
//     virtual Config get_config() const;

#include <cornu/core/options.h>
#include <cornu/core/ref.h>

#include <string>
#include <vector>

namespace cornu {

/// The name in the registry, or else the C++ name without its namespaces.
std::string class_name_of(const std::type_info& type);
/// Keras's snake case: "MaxPooling2D" gives "max_pooling2d", and "PReLU" gives "p_re_lu".
std::string snake_case(std::string_view name);
/// What Keras calls an object of the class in automatic names and in weights files: the snake case of its class.
std::string snake_name_of(const std::type_info& type);
/// Keras's automatic names: "dense", then "dense_1" and so on.
std::string unique_name(std::string_view prefix);
/// Starts the automatic names afresh, as Keras's `clear_session` does.
void reset_unique_names();

namespace detail {

/// What the registry knows of a class. Its untyped pointers point to the family's base class.
struct ClassInfo {
  std::string family = {};
  /// Keras's module, such as "keras.layers"; empty for a user's class.
  std::string module = {};
  std::string class_name = {};
  /// "package>Name" for a user's class; empty for most of Keras's.
  std::string registered_name = {};
  /// The strings that stand for an object of default settings, beside the class name and its snake case.
  std::vector<std::string> aliases = {};
  /// The name of Keras's Python class, if that is exported as another. Automatic names and weight paths follow it.
  std::string internal_name = {};
  const std::type_info* type = nullptr;
  std::shared_ptr<void> (*from_config)(const Config& config) = nullptr;
  /// Null if the class can't be moved.
  std::shared_ptr<void> (*move_to_heap)(void* object) = nullptr;
};

/// The entry of a class, or null. Entries last as long as the process.
const ClassInfo* find_class(const std::type_info& type);
/// Whether it is one of Cornu's own classes, and not derived from one.
bool is_builtin_class(const std::type_info& type);
/// The entry that Keras's `{module, class_name, registered_name}` stands for. An unknown class is an error.
const ClassInfo& class_of_config(std::string_view family, const Config& object);

void add_class(ClassInfo info);
Config object_to_config(const std::type_info& type, Config config);
std::shared_ptr<void> object_from_config(std::string_view family, const Config& object);
[[noreturn]] void throw_not_loadable(const std::type_info& type);

/// An inherited `from_config` makes the base class, and so does not count.
template <class T>
concept HasFromConfig =
    std::is_same_v<decltype(T::from_config(Config())), T> || std::is_same_v<decltype(T::from_config(Config())), Ref<T>>;

template <class T>
std::shared_ptr<void> construct(const Config& config) {
  Ref<T> object;
  if constexpr (HasFromConfig<T>) {
    object = T::from_config(config);
  } else if constexpr (requires { requires std::is_constructible_v<T, typename T::Options>; }) {
    object = make<T>(ConfigReader(config).finish<typename T::Options>());
  } else if constexpr (std::is_default_constructible_v<T>) {
    object = make<T>();
    if constexpr (requires { object->restore_base_config(config); }) {
      object->restore_base_config(config);
    } else {
      ConfigReader(config).finish();
    }
  } else {
    throw_not_loadable(typeid(T));
  }
  return std::shared_ptr<typename T::Family>(object.shared());
}

template <class T>
void add_class(ClassInfo info) {
  using Family = typename T::Family;
  info.family = T::kFamily;
  info.type = &typeid(T);
  info.from_config = construct<T>;
  if constexpr (std::is_move_constructible_v<T>) {
    info.move_to_heap = [](void* object) -> std::shared_ptr<void> {
      return std::shared_ptr<Family>(moved_to_heap(dynamic_cast<T&>(*static_cast<Family*>(object))));
    };
  }
  add_class(std::move(info));
}

}  // namespace detail

/// Lets a user's class be saved and loaded under "package>Name", and a temporary of it be used in a Functional model.
/// It is made again by the first that it has of: `static T from_config(const Config&)`, a constructor from
/// `T::Options`, and a default constructor.
template <class T>
void register_class(const std::string& name) {
  detail::add_class<T>({.registered_name = name});
}

/// For Cornu's own code: the same for one of Keras's classes, as in `register_builtin<Dense>("keras.layers", "Dense")`.
template <class T>
void register_builtin(const std::string& module, const std::string& class_name,
                      const std::vector<std::string>& aliases = {}) {
  detail::add_class<T>({.module = module, .class_name = class_name, .aliases = aliases});
}

/// For Cornu's own code. As a constant beside a class's code, runs a function that registers it when the program
/// starts.
struct Registration {
  explicit Registration(void (*registers)()) { registers(); }
};

/// Written as Keras's `{module, class_name, config, registered_name}`, or null if empty. A name can be read too.
template <class T>
  requires std::is_same_v<T, typename T::Family>
struct ConfigTraits<Ref<T>> {
  static Config write(const Ref<T>& object) {
    const T* pointer = object.get();
    return pointer ? detail::object_to_config(typeid(*pointer), pointer->get_config()) : Config();
  }
  static Ref<T> read(const Config& config) {
    return Ref<T>(std::static_pointer_cast<T>(detail::object_from_config(T::kFamily, config)));
  }
};

}  // namespace cornu
