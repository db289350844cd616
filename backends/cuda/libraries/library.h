#pragma once
// NVIDIA's libraries are opened at run time, so that one build runs with and without them.

#include <string>
#include <string_view>

namespace cornu::cuda {

/// A shared library, found by its soname on the loader's path, and open for good.
class Library {
 public:
  /// A missing library or symbol is a BackendError that names it.
  explicit Library(std::string soname);
  void* find(const char* name) const;

 private:
  std::string soname_;
  void* handle_;
};

/// Throws the BackendError for a call that failed. Each library defines it for its own type of status.
template <class Status>
[[noreturn]] void report_failure(std::string_view call, Status status);

template <class Pointer>
class Entry;

/// A library's function that returns a status, of which 0 is success.
template <class Status, class... Parameters>
class Entry<Status (*)(Parameters...)> {
 public:
  Entry(const char* name, void* address) : name_(name), function_(reinterpret_cast<Function>(address)) {}

  void operator()(Parameters... arguments) const { require(attempt(arguments...)); }
  Status attempt(Parameters... arguments) const { return function_(arguments...); }
  void require(Status status) const {
    if (status != Status{}) report_failure(name_, status);
  }

 private:
  using Function = Status (*)(Parameters...);
  const char* name_;
  Function function_;
};

/// Declares a member for a function, in a class that has `find`. The type is the header's own.
#define CORNU_ENTRY(member, name) Entry<decltype(&(name))> member = {#name, find(#name)}  // NOLINT(*-macro-parentheses)

/// Owns a library's handle. Failing to destroy one is ignored: it happens when the process is ending.
template <class T>
class Handle {
 public:
  template <class Destroy>
  explicit Handle(const Destroy& destroy)
      : destroy_(&destroy),
        call_([](const void* entry, T handle) { static_cast<const Destroy*>(entry)->attempt(handle); }) {}
  ~Handle() {
    if (handle_ != T{}) call_(destroy_, handle_);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  operator T() const { return handle_; }
  /// For the call that creates it.
  T* place() { return &handle_; }

 private:
  T handle_{};
  const void* destroy_;
  void (*call_)(const void*, T);
};

}  // namespace cornu::cuda
