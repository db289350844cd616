#pragma once

#include <string>
#include <string_view>

namespace cornu {

/// The path of `libcornu-NAME.so`, which lies beside libcornu wherever that has been installed or moved.
std::string module_path(std::string_view name);

/// Opens that module for good and returns one of its symbols. Failure is a BackendError that says why.
void* module_symbol(std::string_view name, const char* symbol);

/// The number of GPUs, none of which it starts. Without a driver it is 0.
int count_gpus();

}  // namespace cornu
