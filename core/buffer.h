#pragma once

#include <cstddef>
#include <memory>

namespace cornu {

/// A shared run of bytes. Copies refer to the same memory, which lives as long as any of them.
class Buffer {
 public:
  Buffer() = default;
  /// Memory that `owner` keeps alive, such as a mapped file. With no owner, the caller keeps it alive.
  Buffer(void* data, size_t size, std::shared_ptr<void> owner = nullptr)
      : data_(static_cast<std::byte*>(data)), size_(size), owner_(std::move(owner)) {}

  /// Uninitialised memory on a cache-line boundary. Running out is a BackendError that gives the size.
  static Buffer allocate(size_t size);

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  /// Whether it keeps its memory alive itself.
  bool is_owned() const { return owner_.use_count() != 0; }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data_);
  }
  /// A part of this buffer, sharing its memory.
  Buffer slice(size_t offset, size_t size) const;

 private:
  std::byte* data_ = nullptr;
  size_t size_ = 0;
  std::shared_ptr<void> owner_;
};

}  // namespace cornu
