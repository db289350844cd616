#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/ops.h>

#include <algorithm>
#include <cmath>

namespace cornu::ops {
namespace {

Shape definite(const Shape& shape) {
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; })) {
    fail("expected a shape without unknown or negative sizes, got {}", shape);
  }
  return shape;
}

Tensor lower_full(const Shape& shape, const Tensor& fill_value, std::optional<DType> dtype) {
  require_broadcast("fill_value", fill_value.shape(), definite(shape));
  return prim::broadcast(convert(fill_value, dtype.value_or(DType::Float32)), shape);
}

Tensor lower_full_like(const Tensor& x, const Tensor& fill_value, std::optional<DType> dtype) {
  return lower_full(x.shape(), fill_value, dtype.value_or(x.dtype()));
}

template <int kValue>
Tensor lower_filled_like(const Tensor& x, std::optional<DType> dtype) {
  return prim::full({x.shape(), dtype.value_or(x.dtype())}, kValue);
}

Tensor lower_arange(const Tensor& start, const Tensor& stop, const Tensor& step, std::optional<DType> dtype) {
  const DType natural = promote(common_type({start, stop, step}), DType::UInt8);
  const auto real = [](const Tensor& x) { return (x.is_literal() ? literal_as(x, DType::Float64) : x).item(); };
  if (real(step) == 0) fail("step can't be 0");
  const double steps = std::max(std::ceil((real(stop) - real(start)) / real(step)), 0.0);
  if (!(steps < 0x1p53)) fail("can't count from {} to {} by {}", real(start), real(stop), real(step));

  auto count = static_cast<int64_t>(steps);
  Tensor first = Tensor::scalar(real(start), DType::Float64);
  Tensor stride = Tensor::scalar(real(step), DType::Float64);
  if (!is_floating(natural)) {  // Exactly, since a double does not hold every int64.
    const auto by = step.item<int64_t>();
    int64_t distance = 0;
    if (__builtin_sub_overflow(stop.item<int64_t>(), start.item<int64_t>(), &distance)) fail("the range is too long");
    count = distance == 0 || (distance < 0) != (by < 0) ? 0 : ((distance - (by < 0 ? -1 : 1)) / by) + 1;
    first = literal_as(start.item<int64_t>(), DType::Int64);
    stride = literal_as(by, DType::Int64);
  }
  const Tensor index = prim::cast(prim::iota(count, DType::Int64), first.dtype());
  return prim::cast(prim::add(first, prim::mul(index, stride)), dtype.value_or(natural));
}

Tensor lower_one_hot(const Tensor& x, int64_t num_classes, int64_t axis, std::optional<DType> dtype) {
  if (num_classes < 0) fail("num_classes can't be negative, got {}", num_classes);
  axis = normalize_axis(axis, x.rank() + 1);
  const Tensor classes = positions(num_classes, axis, x.rank() + 1);
  const DType type = promote(x.dtype(), classes.dtype());
  const Tensor index = prim::reshape(convert(x, type), insert_axis(x.shape(), axis, 1));
  return prim::cast(ir::apply(ir::Op::Equal, {index, prim::cast(classes, type)}), dtype.value_or(DType::Float32));
}

Tensor lower_multi_hot(const Tensor& inputs, int64_t num_classes, int64_t axis, std::optional<DType> dtype) {
  const Tensor hits = lower_one_hot(convert(inputs, DType::Int64), num_classes, axis, DType::Bool);
  return prim::cast(any(hits, inputs.rank() > 1 ? 1 : 0), dtype.value_or(DType::Float32));
}

Tensor lower_convert(const Tensor& x, std::optional<DType> dtype) { return convert(x, dtype.value_or(x.dtype())); }
Tensor lower_copy(const Tensor& x) { return convert(x, x.dtype()); }

Tensor lower_saturate_cast(const Tensor& x, DType dtype) {
  const auto limited = [&](double low, double high) {
    return convert(clip(convert(x, DType::Float64), low, high), dtype);
  };
  if (x.dtype() == dtype && !is_floating(dtype)) return x;
  switch (dtype) {
    case DType::Bool: return limited(0, 1);
    case DType::UInt8: return limited(0, 255);
    case DType::Int32: return limited(-0x1p31, 0x1p31 - 1);
    case DType::Int64: return convert(x, dtype);  // From floats every cast saturates.
    case DType::Float16: return limited(-65504, 65504);
    case DType::BFloat16: return limited(-0x1.fep127, 0x1.fep127);
    case DType::Float32: return limited(-0x1.fffffep127, 0x1.fffffep127);
    default: return limited(-0x1.fffffffffffffp1023, 0x1.fffffffffffffp1023);
  }
}

const Op kFull{{"numpy", "Full", "full"}, {"shape", "fill_value", "dtype"}, lower_full, {.fill = fill_from_shape}};
const Op kFullLike{
    {"numpy", "FullLike", "full_like"}, {"x", "fill_value", "dtype"}, lower_full_like, {.fill = fill_broadcast}};
const Op kZerosLike{{"numpy", "ZerosLike", "zeros_like"}, {"x", "dtype"}, lower_filled_like<0>};
const Op kOnesLike{{"numpy", "OnesLike", "ones_like"}, {"x", "dtype"}, lower_filled_like<1>};
const Op kOneHot{
    {"nn", "OneHot", "one_hot"}, {"x", "num_classes", "axis", "dtype"}, lower_one_hot, {.fixed = {{"sparse", false}}}};
const Op kCast{{"core", "Cast", "cast"}, {"x", "dtype"}, convert};
const Op kMultiHot{{"nn", "MultiHot", "multi_hot"},
                   {"inputs", "num_classes", "axis", "dtype"},
                   lower_multi_hot,
                   {.fixed = {{"sparse", false}}}};
const Op kConvertToTensor{{"core", "ConvertToTensor", "convert_to_tensor"},
                          {"x", "dtype"},
                          lower_convert,
                          {.fixed = {{.name = "sparse", .harmless = true}, {.name = "ragged", .harmless = true}}}};
const UnaryOp kCopy = unary_op({"numpy", "Copy", "copy"}, lower_copy);
const Op kSaturateCast{{"core", "SaturateCast", "saturate_cast"}, {"x", "dtype"}, lower_saturate_cast};

}  // namespace

Tensor zeros(const Shape& shape, DType dtype) {
  return named("zeros", [&] { return prim::full({definite(shape), dtype}, 0); });
}

Tensor ones(const Shape& shape, DType dtype) {
  return named("ones", [&] { return prim::full({definite(shape), dtype}, 1); });
}

Tensor arange(const Tensor& start, const Tensor& stop, const Tensor& step, std::optional<DType> dtype) {
  return named("arange", [&] {
    const Tensor by = step.defined() ? step : Tensor(1);
    return stop.defined() ? lower_arange(start, stop, by, dtype) : lower_arange(0, start, by, dtype);
  });
}

Tensor eye(int64_t n, std::optional<int64_t> m, int64_t k, DType dtype) {
  return named("eye", [&] {
    const int64_t columns = definite({n, m.value_or(n)})[1];
    const Tensor offset = diagonal_offsets(n, columns);
    return prim::cast(ir::apply(ir::Op::Equal, {offset, whole(std::clamp(k, -n, columns), offset)}), dtype);
  });
}

Tensor identity(int64_t n, DType dtype) {
  return named("identity", [&] { return eye(definite({n})[0], n, 0, dtype); });
}

Tensor tri(int64_t n, std::optional<int64_t> m, int64_t k, DType dtype) {
  return named("tri", [&] { return tril(prim::full({definite({n, m.value_or(n)}), dtype}, 1), k); });
}

Tensor linspace(double start, double stop, int64_t num, bool endpoint, DType dtype) {
  return named("linspace", [&] {
    if (num < 0) fail("num can't be negative, got {}", num);
    const Tensor share =
        cast(prim::iota(num, DType::Int64), DType::Float64) / std::max<int64_t>(endpoint ? num - 1 : num, 1);
    const Tensor values = where(share < 1, start + share * (stop - start), stop);
    return cast(is_floating(dtype) ? values : floor(values), dtype);
  });
}

Tensor full(const Shape& shape, const Tensor& fill_value, DType dtype) { return kFull(shape, fill_value, dtype); }
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) { return kZerosLike(x, dtype); }
Tensor ones_like(const Tensor& x, std::optional<DType> dtype) { return kOnesLike(x, dtype); }
Tensor full_like(const Tensor& x, const Tensor& fill_value, std::optional<DType> dtype) {
  return kFullLike(x, fill_value, dtype);
}
Tensor one_hot(const Tensor& x, int64_t num_classes, int64_t axis, DType dtype) {
  return kOneHot(x, num_classes, axis, dtype);
}
Tensor cast(const Tensor& x, DType dtype) { return kCast(x, dtype); }
Tensor copy(const Tensor& x) { return kCopy(x); }
Tensor convert_to_tensor(const Tensor& x, std::optional<DType> dtype) { return kConvertToTensor(x, dtype); }
Tensor multi_hot(const Tensor& inputs, int64_t num_classes, int64_t axis, DType dtype) {
  return kMultiHot(inputs, num_classes, axis, dtype);
}
Tensor saturate_cast(const Tensor& x, DType dtype) { return kSaturateCast(x, dtype); }

}  // namespace cornu::ops
