#pragma once

#include <string_view>
#include <type_traits>

namespace cornu::detail {

/// A layer's options as those of another, with the fields that have the same name in both copied.
template <class To, class From>
To shared_fields(const From& from) {
  To to{.name = from.name,
        .dtype = from.dtype,
        .trainable = from.trainable,
        .activity_regularizer = from.activity_regularizer};
  To::visit_fields(to, [&]<class Field>(std::string_view name, Field& field, const auto&... /*rule*/) {
    From::visit_fields(from, [&]<class Other>(std::string_view other, const Other& value, const auto&... /*rule*/) {
      if constexpr (std::is_same_v<Field, Other>) {
        if (name == other) field = value;
      }
    });
  });
  return to;
}

}  // namespace cornu::detail
