#pragma once
// Saving and loading a layer whose constructor takes positional arguments, and then options.
// For Cornu's own code.

#include <cornu/core/options.h>

#include <array>
#include <tuple>

namespace cornu {

/// `L(arguments..., options)`, with the arguments that are saved under `keys`, and the rest as the options.
template <class L, class Options, class... Arguments>
L from_positional(ConfigReader reader, const std::array<std::string_view, sizeof...(Arguments)>& keys) {
  return [&]<size_t... I>(std::index_sequence<I...>) {
    std::tuple<Arguments...> arguments{reader.take<Arguments>(keys[I])...};
    return L(std::move(std::get<I>(arguments))..., reader.finish<Options>());
  }(std::index_sequence_for<Arguments...>());
}

/// The same for one argument, which has a default.
template <class L, class Options, class Argument>
L from_defaulted(ConfigReader reader, std::string_view key, Argument argument) {
  reader.take_into(key, argument);
  return L(std::move(argument), reader.finish<Options>());
}

/// `config` with these entries too.
inline Config with_entries(Config config, std::initializer_list<Config::Entry> entries) {
  for (const auto& [key, value] : entries) config.set(key, value);
  return config;
}

}  // namespace cornu
