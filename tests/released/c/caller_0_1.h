#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// Trains the archive `line`, saves it as `trained`, and predicts with that. Returns the first condition that does not
/// hold, or an empty string.
const char* call_from_c_0_1(const char* line, const char* trained);

#ifdef __cplusplus
}
#endif
