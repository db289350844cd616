#pragma once

#include <cornu/core/function_ref.h>

#include <cstddef>
#include <string>

namespace cornu {

/// When the cache folder grows past this, the entries that were used longest ago are removed.
inline constexpr size_t kCodeCacheBytes = size_t{256} << 20U;

/// The machine code for `key`, which must hold all that the code depends on: from `cache_directory()`, or else from
/// `compile`, and then stored there. An entry that is damaged, or that another user could have written, is compiled
/// again. A folder that can't be used costs only time.
std::string cached_code(const std::string& key, FunctionRef<std::string()> compile, size_t limit = kCodeCacheBytes);

}  // namespace cornu
