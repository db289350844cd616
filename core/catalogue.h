#pragma once
// The classes that Keras 3.15 exports, and which of them Cornu has.

#include <string>
#include <string_view>

namespace cornu {

/// A page of Markdown that lists each of them as supported or not, as the registry has it.
std::string catalogue_text();

namespace detail {

/// Whether the registry has Keras's class of that family and name.
bool has_builtin(std::string_view family, std::string_view class_name);
/// For a class that the registry lacks: if it is one of Keras's, throws an error that says so.
void refuse_if_catalogued(std::string_view family, std::string_view class_name);

}  // namespace detail
}  // namespace cornu
