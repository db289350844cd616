#include <cornu/core/backend.h>
#include <cornu/core/format.h>
#include <cornu/core/module.h>

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <mutex>

namespace cornu {
namespace {

constexpr std::array<std::string_view, 2> kBackendNames = {"cpu", "reference"};

/// Found when the library is loaded, since its path may be relative to a working folder that changes later.
const std::array<char, PATH_MAX> kLibraryPath = []() noexcept {
  std::array<char, PATH_MAX> path{};
  Dl_info info{};
  if (dladdr(&kBackendNames, &info) == 0 || realpath(info.dli_fname, path.data()) == nullptr) path[0] = '\0';
  return path;
}();

}  // namespace

std::string module_path(std::string_view name) {
  const std::string_view library = kLibraryPath.data();
  return strformat("{}libcornu-{}.so", library.substr(0, library.rfind('/') + 1), name);
}

void* module_symbol(std::string_view name, const char* symbol) {
  void* module = dlopen(module_path(name).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  void* address = module == nullptr ? nullptr : dlsym(module, symbol);
  if (address == nullptr) fail<BackendError>("can't load Cornu's {} module: {}", name, dlerror());
  return address;
}

std::span<const std::string_view> backend_names() { return kBackendNames; }

const Backend& find_backend(std::string_view name) {
  const auto* known = std::ranges::find(kBackendNames, name);
  if (known == kBackendNames.end()) {
    fail<BackendError>("unknown backend \"{}\"; expected {} or auto", name, join(kBackendNames));
  }
  static std::mutex mutex;
  static std::array<const Backend*, kBackendNames.size()> started{};
  const std::scoped_lock lock(mutex);
  const Backend*& backend = started[known - kBackendNames.begin()];
  if (backend == nullptr) {
    backend = reinterpret_cast<decltype(&cornu_create_backend)>(module_symbol(name, "cornu_create_backend"))();
  }
  return *backend;
}

}  // namespace cornu
