#include <cornu/core/format.h>
#include <cornu/core/half.h>
#include <cornu/core/scope.h>
#include <cornu/core/storage.h>
#include <cornu/core/tensor.h>
#include <cornu/core/tensor_impl.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <ostream>
#include <utility>

namespace cornu {

struct Tensor::Companions {
  Tensor mask;
  Tensor logits;
  LogitsOf logits_of = LogitsOf::Softmax;
};

namespace {

/// As the Cast primitive converts.
template <class To, class From>
To convert_element(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(std::numeric_limits<To>::min())) return std::numeric_limits<To>::min();
    if (value >= static_cast<From>(std::numeric_limits<To>::max())) return std::numeric_limits<To>::max();
  }
  return static_cast<To>(value);
}

template <class From>
TensorImpl scalar_impl(From value, DType dtype) {
  TensorImpl impl{.spec = {{}, dtype}, .buffer = Buffer::allocate(size_of(dtype))};
  if (is_half(dtype)) {
    *impl.buffer.as<uint16_t>() = to_half_bits(dtype, static_cast<float>(value));
  } else {
    with_type(dtype, [&]<class T>(T) { *impl.buffer.as<T>() = convert_element<T>(value); });
  }
  return impl;
}

Tensor wrap_impl(TensorImpl impl) { return Tensor(std::make_shared<const TensorImpl>(std::move(impl))); }

}  // namespace

Tensor Tensor::adopt(Buffer buffer, TensorSpec spec) {
  if (buffer.size() != spec.bytes()) fail("{} takes {} bytes, got {}", spec, spec.bytes(), buffer.size());
  if (buffer.size() != 0 && buffer.data() == nullptr) fail("the values for {} are a null pointer", spec);
  if (reinterpret_cast<uintptr_t>(buffer.data()) % size_of(spec.dtype) != 0) {
    fail("the values for {} are not aligned to {} bytes", spec, size_of(spec.dtype));
  }
  return wrap_impl({.spec = std::move(spec), .buffer = std::move(buffer)});
}

Tensor Tensor::copy(const void* values, int64_t count, const TensorSpec& spec) {
  const size_t bytes = spec.bytes();
  if (count != spec.shape.numel()) fail("shape {} takes {} values, got {}", spec.shape, spec.shape.numel(), count);
  if (bytes != 0 && values == nullptr) fail("the values for {} are a null pointer", spec);
  Buffer buffer = Buffer::allocate(bytes);
  if (bytes != 0) std::memcpy(buffer.data(), values, bytes);
  return adopt(std::move(buffer), spec);
}

Tensor Tensor::scalar(double value, DType dtype) { return wrap_impl(scalar_impl(value, dtype)); }

Tensor Tensor::integer_literal(int64_t value) {
  TensorImpl impl = scalar_impl(value, std::in_range<int32_t>(value) ? DType::Int32 : DType::Int64);
  impl.literal = true;
  return wrap_impl(std::move(impl));
}

Tensor Tensor::real_literal(double value) {
  TensorImpl impl = scalar_impl(value, DType::Float32);
  impl.literal = true;
  impl.real = value;
  return wrap_impl(std::move(impl));
}

Tensor literal_as(const Tensor& literal, DType dtype) {
  if (!literal.is_literal()) fail("expected a number, got a tensor of {}", literal.spec());
  const auto convert = [dtype]<class From>(From value) {
    Tensor result = wrap_impl(scalar_impl(value, dtype));
    if (is_integer(dtype) && result.item<From>() != value) fail("{} does not fit {}", value, dtype);
    return result;
  };
  return is_floating(literal.dtype()) ? convert(literal.impl().real) : convert(literal.item<int64_t>());
}

Tensor detached(const Tensor& tensor) {
  TensorImpl impl = tensor.impl();
  impl.literal = false;
  return wrap_impl(std::move(impl));
}

Tensor with_spec(const Tensor& tensor, TensorSpec spec) {
  return wrap_impl({.spec = std::move(spec), .buffer = tensor.impl().buffer, .storage = tensor.impl().storage});
}

Tensor adopt_at(const Device* place, Buffer memory, TensorSpec spec) {
  if (place == nullptr) return Tensor::adopt(std::move(memory), std::move(spec));
  return wrap_impl({.spec = std::move(spec), .storage = std::make_shared<Storage>(std::move(memory), place)});
}

void require_values(const Tensor& tensor) {
  if (!tensor.is_concrete()) static_cast<void>(tensor.buffer());
}

const TensorImpl& Tensor::impl() const {
  if (!impl_) fail("expected a tensor, got an undefined one");
  return *impl_;
}

bool Tensor::is_concrete() const { return impl_ && impl_->state == TensorImpl::State::Concrete; }
bool Tensor::is_traced() const { return impl_ && impl_->state == TensorImpl::State::Traced; }
bool Tensor::is_symbolic() const { return impl_ && impl_->state == TensorImpl::State::Symbolic; }
bool Tensor::is_literal() const { return impl_ && impl_->literal; }
const TensorSpec& Tensor::spec() const { return impl().spec; }

const Buffer& Tensor::buffer() const {
  if (is_traced()) {
    fail<StateError>(
        "can't read the values of {}{}: it is being traced, and has none until the compiled step runs. Use ops::where, "
        "ops::cond or ops::scan, or run in eager mode (run_eagerly, or CORNU_MODE=eager).",
        spec(), NameScope::path().empty() ? std::string() : strformat(" in \"{}\"", NameScope::path()));
  }
  if (is_symbolic()) {
    fail<StateError>("can't read the values of {}: it is a symbol in a Functional model, and has none", spec());
  }
  return impl().storage ? impl_->storage->read(nullptr) : impl_->buffer;
}

const void* Tensor::typed_data(DType expected) const {
  if (dtype() != expected) fail("the tensor holds {}, not {}; to_vector converts", dtype(), expected);
  return buffer().data();
}

Tensor Tensor::converted_to(DType target) const {
  const Buffer& source = buffer();
  if (is_literal() && is_floating(dtype())) return scalar(impl_->real, target);
  if (target == dtype()) return *this;
  if (is_half(dtype())) {
    const Buffer wide = Buffer::allocate(2 * source.size());
    std::transform(source.as<uint16_t>(), source.as<uint16_t>() + numel(), wide.as<float>(),
                   [half = dtype()](uint16_t bits) { return from_half_bits(half, bits); });
    return adopt(wide, {shape(), DType::Float32}).converted_to(target);
  }
  const TensorSpec converted{shape(), target};
  Buffer result = Buffer::allocate(converted.bytes());
  const int64_t count = numel();
  with_type(dtype(), [&]<class From>(From) {
    with_type(target, [&]<class To>(To) {
      for (int64_t i = 0; i < count; ++i) result.as<To>()[i] = convert_element<To>(source.as<From>()[i]);
    });
  });
  return adopt(std::move(result), converted);
}

Tensor Tensor::only_value(DType target) const {
  if (is_concrete() && numel() != 1) fail("item: expected one value, got shape {}", shape());
  return converted_to(target);
}

Tensor Tensor::mask() const { return companions_ ? companions_->mask : Tensor(); }

Tensor Tensor::with_mask(const Tensor& mask) const {
  if (!companions_ && !mask.defined()) return *this;
  Companions companions = companions_ ? *companions_ : Companions();
  companions.mask = mask;
  Tensor result(impl_);
  result.companions_ = std::make_shared<const Companions>(std::move(companions));
  return result;
}

Tensor Tensor::logits(LogitsOf kind) const {
  return companions_ && companions_->logits_of == kind ? companions_->logits : Tensor();
}

Tensor Tensor::with_logits(const Tensor& logits, LogitsOf kind) const {
  Tensor result(impl_);
  result.companions_ = std::make_shared<const Companions>(Companions{mask(), logits, kind});
  return result;
}

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "None";
  if (!tensor.is_concrete()) return strformat("{} {}", tensor.is_traced() ? "traced" : "symbolic", tensor.spec());
  constexpr size_t kShown = 12;
  const Tensor readable = is_half(tensor.dtype()) ? Tensor(tensor.to_vector<float>(), tensor.shape()) : tensor;
  return with_type(readable.dtype(), [&]<class T>(T) {
    const std::span<const T> values = readable.data<T>();
    return strformat("{} [{}{}]", tensor.spec(), join(values.first(std::min(values.size(), kShown))),
                     values.size() > kShown ? ", ..." : "");
  });
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) { return stream << to_string(tensor); }

}  // namespace cornu
