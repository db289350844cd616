#pragma once
// Compiles CUDA source with the host's compiler, and with the real NVRTC as a check. Both remember their results.

#include <optional>
#include <string>
#include <vector>

namespace cornu::standin {

/// An object file in which every access to memory calls a hook first; or nothing, and the reasons in `log`.
std::optional<std::string> compile_for_host(const std::string& source, std::string& log);

/// Whether the real NVRTC makes a cubin of the source for each of the stand-in's devices. If not, `log` says why.
bool passes_real_nvrtc(const std::string& source, const std::vector<std::string>& options, std::string& log);

}  // namespace cornu::standin
