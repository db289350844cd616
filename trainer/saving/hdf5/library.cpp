#include <cornu/core/format.h>
#include <cornu/trainer/saving/hdf5/library.h>

#if __has_include(<H5FDdevelop.h>)
#include <H5FDdevelop.h>
#endif

#include <exception>
#include <limits>
#include <new>
#include <utility>

namespace cornu::saving::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

/// What a medium threw, which can't cross the library. The mutex guards it.
std::exception_ptr& medium_failure() {
  static std::exception_ptr failure;
  return failure;
}

struct OpenMedium : H5FD_t {
  Medium* medium;
  /// The end of the addresses in use.
  haddr_t end;
};

OpenMedium& opened(H5FD_t* file) { return *static_cast<OpenMedium*>(file); }
const OpenMedium& opened(const H5FD_t* file) { return *static_cast<const OpenMedium*>(file); }

template <class F>
herr_t without_throwing(F action) noexcept {
  try {
    action();
    return 0;
  } catch (...) {
    medium_failure() = std::current_exception();
    return -1;
  }
}

H5FD_class_t describe_driver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED + 143;  // One of those that are kept for private use.
#endif
  driver.name = "cornu";
  driver.maxaddr = std::numeric_limits<int64_t>::max();
  driver.fc_degree = H5F_CLOSE_STRONG;
  driver.fapl_size = sizeof(void*);
  driver.open = [](const char* /*name*/, unsigned /*flags*/, hid_t access_list, haddr_t /*limit*/) -> H5FD_t* {
    const auto* medium = static_cast<Medium* const*>(H5Pget_driver_info(access_list));
    return medium == nullptr ? nullptr : new (std::nothrow) OpenMedium{{}, *medium, 0};
  };
  driver.close = [](H5FD_t* file) -> herr_t {
    delete &opened(file);
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return opened(file).end; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) -> herr_t {
    opened(file).end = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return opened(file).medium->size(); };
  driver.read = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t position, size_t size, void* into) {
    return without_throwing([&] { opened(file).medium->read(position, {static_cast<std::byte*>(into), size}); });
  };
  driver.write = [](H5FD_t* file, H5FD_mem_t, hid_t, haddr_t position, size_t size, const void* from) {
    return without_throwing([&] { opened(file).medium->write(position, {static_cast<const std::byte*>(from), size}); });
  };
  driver.truncate = [](H5FD_t* file, hid_t, hbool_t) {
    return without_throwing([&] { opened(file).medium->resize(opened(file).end); });
  };
  return driver;
}

hid_t register_driver() {
  static const H5FD_class_t driver = describe_driver();
  return H5FDregister(&driver);
}

hid_t make_bool_type() {
  const Handle type(H5Tenum_create(H5T_NATIVE_INT8));
  const int8_t no = 0;
  const int8_t yes = 1;
  must(H5Tenum_insert(type, "FALSE", &no));
  must(H5Tenum_insert(type, "TRUE", &yes));
  return H5Tcopy(type);
}

}  // namespace

// The library refuses to tell of a printer through the other style of its interface than the one that set it.
Access::Access() : lock_(library_mutex()) {
  H5Eauto_is_v2(H5E_DEFAULT, &new_style_);
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (new_style_ == 0) {
    H5Eget_auto1(&old_style_print_, &print_data_);
    H5Eset_auto1(nullptr, nullptr);
    return;
  }
#endif
  H5Eget_auto2(H5E_DEFAULT, &print_, &print_data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Access::~Access() {
  medium_failure() = nullptr;
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (new_style_ == 0) {
    H5Eset_auto1(old_style_print_, print_data_);
    return;
  }
#endif
  H5Eset_auto2(H5E_DEFAULT, print_, print_data_);
}

void throw_last_error() {
  if (medium_failure()) std::rethrow_exception(std::exchange(medium_failure(), nullptr));
  const char* reason = "no reason given";
  const auto note_innermost = [](unsigned depth, const H5E_error2_t* error, void* noted) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<const char**>(noted) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_innermost, static_cast<void*>(&reason));
  fail("HDF5 reports: {}", reason);
}

// Registered for each use, since the host program may close the library in between.
Driver::Driver(Medium& medium) : driver_(register_driver()), access_list_(H5Pcreate(H5P_FILE_ACCESS)) {
  Medium* const address = &medium;
  must(H5Pset_driver(access_list_, driver_, static_cast<const void*>(&address)));
}

hid_t native_type(DType dtype) {
  switch (dtype) {
    case DType::Bool: return make_bool_type();
    case DType::UInt8: return H5Tcopy(H5T_NATIVE_UINT8);
    case DType::Int32: return H5Tcopy(H5T_NATIVE_INT32);
    case DType::Int64: return H5Tcopy(H5T_NATIVE_INT64);
    case DType::Float32: return H5Tcopy(H5T_NATIVE_FLOAT);
    case DType::Float64: return H5Tcopy(H5T_NATIVE_DOUBLE);
    default: throw_unsupported(dtype);
  }
}

}  // namespace cornu::saving::hdf5
