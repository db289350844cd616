#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace cornu {
namespace detail {

[[noreturn]] void throw_sliced(const std::type_info& actual, const std::type_info& declared);
[[noreturn]] void throw_empty_ref();
/// A new object of the family, as a pointer to the family's base class.
std::shared_ptr<void> object_from_name(std::string_view family, std::string_view name);

/// Lets an object take its automatic name once its whole type is known.
template <class T>
std::shared_ptr<T> settled(std::shared_ptr<T> object) {
  if constexpr (requires { object->settle_name(); }) object->settle_name();
  return object;
}

template <class T>
std::shared_ptr<T> moved_to_heap(T& object) {
  if constexpr (std::is_polymorphic_v<T>) {
    if (typeid(object) != typeid(T)) throw_sliced(typeid(object), typeid(T));
  }
  return settled(std::make_shared<T>(std::move(object)));
}

}  // namespace detail

/// A shared handle to a layer, optimizer, loss, metric, callback or the like. It may be empty.
///
///     Ref dense = layers::Dense(3);          // a temporary moves to the heap, as its own type
///     Ref<Layer> same = dense;               // copies share the object
///     Ref<Initializer> he = "he_normal";     // Keras's names, for the bases that have a registry
template <class T>
class Ref {
 public:
  Ref() = default;
  Ref(std::nullptr_t) {}
  explicit Ref(std::shared_ptr<T> object) : object_(std::move(object)) {}

  /// Takes over a temporary. If it is really of a further derived type, that is an error: it would be sliced.
  template <class U>
    requires(!std::is_reference_v<U> && std::is_convertible_v<U*, T*>)
  Ref(U&& object) : object_(detail::moved_to_heap(object)) {}  // NOLINT(bugprone-forwarding-reference-overload)

  template <class U>
    requires std::is_convertible_v<U*, T*>
  Ref(U& object) = delete;  // A named object could end first. Declare it as `Ref name = Type(...)`, or std::move it.

  template <class U>
    requires std::is_convertible_v<U*, T*>
  Ref(const Ref<U>& other) : object_(other.shared()) {}

  /// A new object by Keras's name for it. An unknown name is an error that lists the known ones.
  template <class Name>
    requires(std::is_convertible_v<const Name&, std::string_view> && std::is_same_v<T, typename T::Family>)
  Ref(const Name& name) : object_(std::static_pointer_cast<T>(detail::object_from_name(T::kFamily, name))) {}

  explicit operator bool() const { return object_ != nullptr; }
  T* get() const { return object_.get(); }
  const std::shared_ptr<T>& shared() const { return object_; }
  /// The object. An empty handle is an error.
  T& operator*() const {
    if (!object_) detail::throw_empty_ref();
    return *object_;
  }
  T* operator->() const { return &**this; }

  /// The same object as a `U`, or an empty handle if it isn't one.
  template <class U>
  Ref<U> as() const {
    return Ref<U>(std::dynamic_pointer_cast<U>(object_));
  }

  /// Equal for handles of one object.
  friend bool operator==(const Ref& a, const Ref& b) { return a.object_ == b.object_; }

  /// Calls the object. Braces are read as its `CallInput` in the first place, and as its `CallArguments` in the last.
  template <class U = T, class A = typename U::CallInput>
  auto operator()(A&& a) const -> std::invoke_result_t<U&, A> {
    return (**this)(std::forward<A>(a));
  }
  template <class U = T, class A = typename U::CallInput, class B = typename U::CallArguments>
  auto operator()(A&& a, B&& b) const -> std::invoke_result_t<U&, A, B> {
    return (**this)(std::forward<A>(a), std::forward<B>(b));
  }
  template <class U = T, class A, class B, class C = typename U::CallArguments>
  auto operator()(A&& a, B&& b, C&& c) const -> std::invoke_result_t<U&, A, B, C> {
    return (**this)(std::forward<A>(a), std::forward<B>(b), std::forward<C>(c));
  }

 private:
  std::shared_ptr<T> object_;
};

template <class T>
Ref(T) -> Ref<T>;

/// Constructs a `T` on the heap.
template <class T, class... Args>
Ref<T> make(Args&&... args) {
  return Ref<T>(detail::settled(std::make_shared<T>(std::forward<Args>(args)...)));
}

}  // namespace cornu
