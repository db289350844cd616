#pragma once

#include <cornu/core/function_ref.h>

#include <string>
#include <string_view>

namespace cornu::callbacks {

/// The pattern with each `{name}` or `{name:format}` filled in, as by Python's `str.format`. "{{" and "}}" stand for
/// braces. `epoch` and `batch` are whole numbers. A bad pattern is an ArgumentError.
std::string fill_pattern(std::string_view pattern, FunctionRef<double(std::string_view name)> value_of);

}  // namespace cornu::callbacks
