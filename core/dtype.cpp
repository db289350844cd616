#include <cornu/core/dtype.h>
#include <cornu/core/format.h>

#include <array>

namespace cornu {
namespace {

constexpr std::array<std::string_view, 8> kDTypeNames = {"bool",    "uint8",    "int32",   "int64",
                                                         "float16", "bfloat16", "float32", "float64"};
constexpr std::array<size_t, 8> kDTypeSizes = {1, 1, 4, 8, 2, 2, 4, 8};

}  // namespace

size_t size_of(DType dtype) { return kDTypeSizes[static_cast<size_t>(dtype)]; }

std::string_view to_string(DType dtype) { return kDTypeNames[static_cast<size_t>(dtype)]; }

DType parse_dtype(std::string_view name) {
  for (size_t i = 0; i < kDTypeNames.size(); ++i) {
    if (kDTypeNames[i] == name) return static_cast<DType>(i);
  }
  fail("unknown dtype \"{}\"; expected one of {}", name, join(kDTypeNames));
}

DType promote(DType a, DType b) {
  if (a > b) std::swap(a, b);
  return a == DType::Float16 && b == DType::BFloat16 ? DType::Float32 : b;  // Neither holds the other.
}

void throw_unsupported(DType dtype) { fail("{} is not supported here; cast it to float32", dtype); }

}  // namespace cornu
