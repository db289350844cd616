#pragma once
// Vectors as wide as the instruction set that this source is being compiled for.

#include <cstddef>
#include <cstdint>
#include <utility>

namespace cornu::cpu::CORNU_INSTRUCTION_SET {

#ifdef __AVX512F__
inline constexpr int64_t kVectorBytes = 64;
inline constexpr int kVectorRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int64_t kVectorBytes = 32;
inline constexpr int kVectorRegisters = 16;
#else
inline constexpr int64_t kVectorBytes = 16;
inline constexpr int kVectorRegisters = 16;
#endif

/// A product holds a piece of its result in registers: at most this many rows by this many vectors, which are a panel.
inline constexpr int kRows = 6;
inline constexpr int kVectors = kVectorRegisters / 8;

template <class T>
inline constexpr int64_t kLanes = kVectorBytes / static_cast<int64_t>(sizeof(T));

template <class T, int64_t Lanes = kLanes<T>>
struct Vector {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from an alias.
  typedef T Type __attribute__((vector_size(Lanes * sizeof(T))));

  static Type load(const T* from) {
    Type value;
    __builtin_memcpy(&value, from, sizeof(value));
    return value;
  }
  /// No arithmetic touches it, so the bits are kept whatever they are.
  template <size_t... Lane>
  static Type repeated(T value, std::index_sequence<Lane...> /*lanes*/) {
    return Type{(static_cast<void>(Lane), value)...};
  }
  static Type repeated(T value) { return repeated(value, std::make_index_sequence<Lanes>()); }
  static void store(T* to, Type value) { __builtin_memcpy(to, &value, sizeof(value)); }
};

inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
