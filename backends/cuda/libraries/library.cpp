#include <cornu/backends/cuda/libraries/library.h>
#include <cornu/core/format.h>

#include <dlfcn.h>

namespace cornu::cuda {

Library::Library(std::string soname)
    : soname_(std::move(soname)), handle_(dlopen(soname_.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
  if (handle_ == nullptr) fail<BackendError>("{}", dlerror());
}

void* Library::find(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail<BackendError>("{} has no {}", soname_, name);
  return address;
}

}  // namespace cornu::cuda
