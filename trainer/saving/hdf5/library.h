#pragma once
// HDF5's C API made safe to use from C++, on bytes of our own instead of a named file.

#include <cornu/core/dtype.h>
#include <cornu/core/fork.h>

#include <hdf5.h>

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

namespace cornu::saving::hdf5 {

/// Every call of the library is made while one of these lives. It keeps Cornu's other threads out, and turns the
/// printing of errors off until it ends.
class Access {
 public:
  Access();
  ~Access();
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;

 private:
  Lock<std::recursive_mutex> lock_;
  H5E_auto2_t print_ = nullptr;
  herr_t (*old_style_print_)(void*) = nullptr;
  void* print_data_ = nullptr;
  unsigned new_style_ = 1;
};

/// Throws an ArgumentError with the library's reason for its last failure.
[[noreturn]] void throw_last_error();

/// The result of a call, unless it reports a failure.
template <class T>
T must(T result) {
  if (static_cast<int64_t>(result) < 0) throw_last_error();
  return result;
}

/// Owns an identifier of any kind.
class Handle {
 public:
  /// Takes a call's result, and throws if that reports a failure.
  explicit Handle(hid_t id) : id_(must(id)) {}
  ~Handle() { H5Idec_ref(id_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

/// The bytes of a file.
class Medium {
 public:
  virtual ~Medium() = default;
  virtual uint64_t size() const = 0;
  virtual void read(uint64_t position, std::span<std::byte> into) const = 0;
  virtual void write(uint64_t position, std::span<const std::byte> bytes) = 0;
  virtual void resize(uint64_t size) = 0;
};

/// A file driver that serves one medium, whatever name is opened with it.
class Driver {
 public:
  explicit Driver(Medium& medium);
  /// For H5Fopen and H5Fcreate. The file must be closed before this ends.
  hid_t access_list() const { return access_list_; }

 private:
  Handle driver_;
  Handle access_list_;
};

/// A new handle for the type of such values in memory. Booleans are an enumeration, as h5py stores them.
hid_t native_type(DType dtype);

}  // namespace cornu::saving::hdf5
