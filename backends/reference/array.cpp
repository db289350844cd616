#include <cornu/backends/reference/arithmetic.h>
#include <cornu/backends/reference/array.h>
#include <cornu/core/half.h>
#include <cornu/core/tensor.h>

#include <algorithm>
#include <limits>

namespace cornu::reference {
namespace {

template <class T, class Wide>
T convert(Wide value) {
  if constexpr (std::is_floating_point_v<Wide> && std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
  }
  return static_cast<T>(value);
}

}  // namespace

Array zeros(const TensorSpec& spec) {
  Array result{spec, Buffer::allocate(spec.bytes())};
  std::fill_n(result.buffer.data(), spec.bytes(), std::byte{});
  return result;
}

void copy_to(const Array& source, std::byte* target) { std::copy_n(source.buffer.data(), source.spec.bytes(), target); }

template <class Wide>
std::vector<Wide> widen(const Array& x) {
  if (is_half(x.spec.dtype)) return Tensor::adopt(x.buffer, x.spec).to_vector<Wide>();
  return with_type(x.spec.dtype, [&]<class T>(T) {
    const T* first = x.buffer.as<T>();
    return std::vector<Wide>(first, first + x.spec.shape.numel());
  });
}

template <class Wide>
Array narrow(const std::vector<Wide>& values, const TensorSpec& spec) {
  Array result{spec, Buffer::allocate(spec.bytes())};
  if (is_half(spec.dtype)) {
    std::ranges::transform(values, result.buffer.as<uint16_t>(),
                           [&](Wide value) { return to_half_bits(spec.dtype, static_cast<float>(value)); });
    return result;
  }
  with_type(spec.dtype, [&]<class T>(T) {
    T* target = result.buffer.as<T>();
    for (const Wide value : values) *target++ = convert<T>(value);
  });
  return result;
}

template Reals widen(const Array&);
template Ints widen(const Array&);
template Array narrow(const Reals&, const TensorSpec&);
template Array narrow(const Ints&, const TensorSpec&);

Ints positions(const Shape& shape, const Ints& strides, int64_t start) {
  if (shape.numel() == 0) return {};
  Ints outer{start};
  for (int64_t axis = 0; axis < shape.rank(); ++axis) {
    const int64_t size = shape[axis];
    Ints inner(outer.size() * size);
    auto next = inner.begin();
    for (const int64_t position : outer) {
      for (int64_t i = 0; i < size; ++i) *next++ = position + (i * strides[axis]);
    }
    outer = std::move(inner);
  }
  return outer;
}

Ints broadcast_positions(const Shape& from, const Shape& to) {
  const Ints dense = dense_strides(from);
  Ints strides(to.rank(), 0);
  for (int64_t axis = 0; axis < from.rank(); ++axis) {
    if (from[axis] != 1) strides[to.rank() - from.rank() + axis] = dense[axis];
  }
  return positions(to, strides);
}

Array take(const Array& x, const Ints& sources, int64_t run, const TensorSpec& result) {
  Array taken = zeros(result);
  const size_t bytes = run * size_of(result.dtype);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] == kNowhere) continue;
    std::copy_n(x.buffer.data() + (sources[i] * bytes), bytes, taken.buffer.data() + (i * bytes));
  }
  return taken;
}

Array add_at(const Array& x, const Ints& targets, int64_t run, const TensorSpec& result) {
  return with_wide_type(result.dtype, [&]<class Wide>(Wide) {
    const std::vector<Wide> values = widen<Wide>(x);
    std::vector<Wide> sums(result.shape.numel());
    for (size_t i = 0; i < targets.size(); ++i) {
      if (targets[i] == kNowhere) continue;
      for (int64_t j = 0; j < run; ++j) {
        Wide& sum = sums[(targets[i] * run) + j];
        sum = plus(sum, values[(i * run) + j]);
      }
    }
    return narrow(sums, result);
  });
}

}  // namespace cornu::reference
