#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace cornu {

/// Element types, in the order of promotion. The 16-bit floats have no C++ type: `ops::cast` makes
/// them, and `to_vector` reads them.
enum class DType : uint8_t { Bool, UInt8, Int32, Int64, Float16, BFloat16, Float32, Float64 };

/// Bytes an element.
size_t size_of(DType dtype);
/// Keras's name, such as "float32".
std::string_view to_string(DType dtype);
/// The type with that name; an unknown name is an error.
DType parse_dtype(std::string_view name);
/// The type in which values of both types are combined. An integer and a float give that float, as in Keras.
DType promote(DType a, DType b);

constexpr bool is_floating(DType dtype) { return dtype >= DType::Float16; }
constexpr bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }
/// The type that arithmetic on these values is done in.
constexpr DType arithmetic_type(DType dtype) { return is_half(dtype) ? DType::Float32 : dtype; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::UInt8 && dtype <= DType::Int64; }

/// The C++ types that a tensor can hold.
template <class T>
concept Element = std::is_same_v<T, bool> || std::is_same_v<T, uint8_t> || std::is_same_v<T, int32_t> ||
                  std::is_same_v<T, int64_t> || std::is_same_v<T, float> || std::is_same_v<T, double>;

/// The DType of a C++ type.
template <Element T>
inline constexpr DType dtype_of = std::is_same_v<T, bool>      ? DType::Bool
                                  : std::is_same_v<T, uint8_t> ? DType::UInt8
                                  : std::is_same_v<T, int32_t> ? DType::Int32
                                  : std::is_same_v<T, int64_t> ? DType::Int64
                                  : std::is_same_v<T, float>   ? DType::Float32
                                                               : DType::Float64;

/// Throws the error for float16 and bfloat16, which have no C++ type.
[[noreturn]] void throw_unsupported(DType dtype);

/// Calls `function(T{})` with the C++ type of `dtype`.
template <class F>
decltype(auto) with_type(DType dtype, F&& function) {
  switch (dtype) {
    case DType::Bool: return function(bool{});
    case DType::UInt8: return function(uint8_t{});
    case DType::Int32: return function(int32_t{});
    case DType::Int64: return function(int64_t{});
    case DType::Float32: return function(float{});
    case DType::Float64: return function(double{});
    default: throw_unsupported(dtype);
  }
}

}  // namespace cornu
