#pragma once

#include <cornu/core/ir/attributes.h>

#include <string>

namespace cornu::ir {

/// What a failed check says: its text, with each "{}" replaced by the element at this address.
std::string check_message(const attr::Message& message, DType dtype, const void* element);

}  // namespace cornu::ir
