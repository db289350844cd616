#include <cornu/core/backend.h>
#include <cornu/core/fork.h>
#include <cornu/core/format.h>
#include <cornu/core/module.h>

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdlib>
#include <map>
#include <mutex>

namespace cornu {
namespace {

constexpr std::array<std::string_view, 3> kBackendNames = {"cpu", "cuda", "reference"};

/// Found when the library is loaded, since its path may be relative to a working folder that changes later.
const std::array<char, PATH_MAX> kLibraryPath = []() noexcept {
  std::array<char, PATH_MAX> path{};
  Dl_info info{};
  if (dladdr(&kBackendNames, &info) == 0 || realpath(info.dli_fname, path.data()) == nullptr) path[0] = '\0';
  return path;
}();

/// The module and the device's number.
std::pair<std::string_view, int> parse_backend_name(std::string_view name) {
  if (const auto* known = std::ranges::find(kBackendNames, name); known != kBackendNames.end()) return {*known, 0};
  if (constexpr std::string_view kPrefix = "cuda:"; name.starts_with(kPrefix)) {
    int device = -1;
    const auto [end, problem] = std::from_chars(name.begin() + kPrefix.size(), name.end(), device);
    if (problem == std::errc() && end == name.end() && device >= 0) return {"cuda", device};
  }
  fail<BackendError>("unknown backend \"{}\"; expected {}, cuda:NUMBER or auto", name, join(kBackendNames));
}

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

int count_gpus() {
  if (access(module_path("cuda").c_str(), F_OK) != 0) return 0;
  return reinterpret_cast<decltype(&cornu_count_devices)>(module_symbol("cuda", "cornu_count_devices"))();
}

std::span<const std::string_view> backend_names() { return kBackendNames; }

const Backend& find_backend(std::string_view name) {
  const auto [module, device] = parse_backend_name(name);
  static std::mutex mutex;
  static auto* const started = new std::map<std::pair<std::string_view, int>, const Backend*>;  // Never destroyed.
  const Lock lock(mutex);
  const Backend*& backend = (*started)[{module, device}];
  if (backend != nullptr) return *backend;
  if (module == "cuda" && access(module_path(module).c_str(), F_OK) != 0) {
    fail<BackendError>("the cuda backend can't start: {} is not installed; it is built where the CUDA toolkit is found",
                       module_path(module));
  }
  backend = reinterpret_cast<decltype(&cornu_create_backend)>(module_symbol(module, "cornu_create_backend"))(device);
  return *backend;
}

}  // namespace cornu
