#pragma once
// State that is still there while a program's static and thread-local objects are destroyed, since those may hold
// models. The type alone names the object, so use one that is private to its file.

#include <pthread.h>

#include <new>

namespace cornu {

/// The process's one `T`, which is never destroyed.
template <class T>
T& lasting() {
  static T* const object = new T;
  return *object;
}

/// This thread's one `T`. It is destroyed after the thread's `thread_local` objects, and on the main thread never.
template <class T>
T& lasting_for_thread() {
  thread_local T* object = nullptr;
  if (object != nullptr) return *object;
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    const auto destroy = [](void* ended) {
      object = nullptr;
      delete static_cast<T*>(ended);
    };
    if (pthread_key_create(&made, destroy) != 0) throw std::bad_alloc();
    return made;
  }();
  object = new T;
  pthread_setspecific(key, object);
  return *object;
}

}  // namespace cornu
