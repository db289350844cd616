#pragma once
// A product leaves the way to memory idle, and what follows it often waits for memory: the next layer's weights, or an
// optimizer's moments. So where a step's data outgrows the cache, a product fetches those while it multiplies.

#include <cornu/core/plan/plan.h>

namespace cornu::cpu {

/// Tells each routine that can fetch ahead which operands to fetch.
void plan_lookahead(const plan::Plan& plan, size_t cache_bytes);

}  // namespace cornu::cpu
