#pragma once
// Opaque handles that are checked at each use.

#include "tests/cuda_standin/driver/call.h"

#include <bit>
#include <unordered_map>

namespace cornu::standin {

/// No handle is given twice, nor points to anything.
uintptr_t next_handle();

/// The live objects of one kind. It is never destroyed, since destructors of other libraries may use it.
template <class Handle, class Object>
class Handles {
 public:
  explicit Handles(const char* kind) : kind_(kind) {}

  Handle add(Object object = {}) {
    const auto handle = std::bit_cast<Handle>(next_handle());
    objects_->emplace(handle, std::move(object));
    return handle;
  }

  Object& operator[](Handle handle) {
    const auto found = objects_->find(handle);
    if (found == objects_->end()) {
      violate(CUDA_ERROR_INVALID_HANDLE, "the {} {}", kind_, handle ? "was destroyed or never created" : "is null");
    }
    return found->second;
  }

  Object remove(Handle handle) {
    Object object = std::move((*this)[handle]);
    objects_->erase(handle);
    return object;
  }

 private:
  const char* kind_;
  std::unordered_map<Handle, Object>* objects_ = new std::unordered_map<Handle, Object>;
};

}  // namespace cornu::standin
