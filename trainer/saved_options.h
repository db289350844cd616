#pragma once

#include <cornu/core/options.h>

namespace cornu {

/// For loading a loss or an optimizer whose default constructor fixes its arguments. Returns the base's options as
/// `present` has them, but for the `adjustable` ones, which come from `saved`. Any other difference is an error.
template <class Options>
Options restored_options(Config present, Config saved, std::initializer_list<std::string_view> adjustable) {
  for (const std::string_view key : adjustable) {
    if (std::optional<Config> value = saved.take(key)) present.set(key, *std::move(value));
  }
  ConfigReader rest(std::move(saved));
  for (const std::string& key : present.keys()) rest.allow({{key, present[key]}});
  rest.finish();
  Options options;
  ConfigReader reader(std::move(present));
  Options::visit_fields(
      options, [&](std::string_view name, auto& value, const auto&... /*rule*/) { reader.take_into(name, value); });
  return options;
}

}  // namespace cornu
