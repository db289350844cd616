#include <cornu/core/fork.h>
#include <cornu/core/recycler.h>
#include <cornu/core/storage.h>

#include <algorithm>
#include <cstring>

namespace cornu {

Storage::Storage(Buffer memory, const Device* place) : size_(memory.size()), has_left_host_(place != nullptr) {
  if (place == nullptr) {
    host_ = {nullptr, std::move(memory), true};
  } else {
    on_devices_.push_back(std::make_unique<Copy>(Copy{place, std::move(memory), true}));
  }
}

const Buffer& Storage::read(const Device* place) {
  if (stays_on_host(place)) return host_.memory;
  const Lock lock(mutex_);
  return current_copy(place).memory;
}

const Buffer& Storage::write(const Device* place) {
  set_mark(0);
  if (stays_on_host(place)) return host_.memory;
  const Lock lock(mutex_);
  return keep_only(current_copy(place));
}

const Buffer& Storage::overwrite(const Device* place) {
  set_mark(0);
  if (stays_on_host(place)) return host_.memory;
  const Lock lock(mutex_);
  return keep_only(any_copy(place));
}

Storage::Copy& Storage::any_copy(const Device* place) {
  if (place == nullptr) {
    if (host_.memory.size() != size_) host_.memory = Buffer::allocate(size_);
    return host_;
  }
  for (const std::unique_ptr<Copy>& copy : on_devices_) {
    if (copy->device == place) return *copy;
  }
  has_left_host_ = true;
  return *on_devices_.emplace_back(std::make_unique<Copy>(Copy{place, place->allocate(size_)}));
}

Storage::Copy& Storage::current_copy(const Device* place) {
  Copy& copy = any_copy(place);
  if (copy.current) return copy;
  if (place == nullptr) {
    const Copy& source = **std::ranges::find_if(on_devices_, [](const auto& other) { return other->current; });
    source.device->download(source.memory, copy.memory);
  } else {
    place->upload(current_copy(nullptr).memory, copy.memory);
  }
  copy.current = true;
  return copy;
}

const Buffer& Storage::keep_only(Copy& copy) {
  host_.current = false;
  for (const std::unique_ptr<Copy>& other : on_devices_) other->current = false;
  copy.current = true;
  return copy.memory;
}

Buffer allocate_at(const Device* place, size_t size) {
  return place == nullptr ? recycled_buffer(size) : place->allocate(size);
}

void copy_at(const Device* place, const Buffer& from, const Buffer& to) {
  if (place != nullptr) {
    place->copy(from, to);
  } else if (to.size() != 0) {
    std::memcpy(to.data(), from.data(), to.size());
  }
}

}  // namespace cornu
