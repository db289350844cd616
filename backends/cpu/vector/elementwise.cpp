#include <cornu/backends/cpu/vector/kernels.h>
#include <cornu/backends/cpu/vector/lanes.h>
#include <cornu/core/kernel/double_formulas.h>
#include <cornu/core/kernel/formulas.h>

#include <limits>

namespace cornu::cpu::CORNU_INSTRUCTION_SET {
namespace {

using ir::Op;

template <class R, class B>
struct PlainMath {
  using Real = R;
  using Bits = B;
  static Real choose(bool condition, Real a, Real b) { return condition ? a : b; }
  static Real fma(Real a, Real b, Real c) { return (a * b) + c; }
  static Bits bits(Real x) { return __builtin_bit_cast(Bits, x); }
  static Real real(Bits x) { return __builtin_bit_cast(Real, x); }
};
using Formulas = kernel::Formulas<PlainMath<float, uint32_t>>;
using DoubleFormulas = kernel::DoubleFormulas<PlainMath<double, uint64_t>>;

template <Op O>
[[gnu::always_inline]] inline float real_function(float a, float b) {
  if constexpr (O == Op::Exp) return Formulas::exp(a);
  if constexpr (O == Op::Expm1) return Formulas::expm1(a);
  if constexpr (O == Op::Log) return Formulas::log(a);
  if constexpr (O == Op::Log1p) return Formulas::log1p(a);
  if constexpr (O == Op::Tanh) return Formulas::tanh(a);
  if constexpr (O == Op::Sigmoid) return Formulas::sigmoid(a);
  if constexpr (O == Op::Erf) return Formulas::erf(a);
  if constexpr (O == Op::Sqrt) return __builtin_sqrtf(a);
  if constexpr (O == Op::Sin) return __builtin_sinf(a);
  if constexpr (O == Op::Cos) return __builtin_cosf(a);
  if constexpr (O == Op::Floor) return __builtin_floorf(a);
  if constexpr (O == Op::Round) return __builtin_rintf(a);
  return __builtin_powf(a, b);
}

template <Op O>
[[gnu::always_inline]] inline double real_function(double a, double b) {
  if constexpr (O == Op::Exp) return __builtin_exp(a);
  if constexpr (O == Op::Expm1) return __builtin_expm1(a);
  if constexpr (O == Op::Log) return __builtin_log(a);
  if constexpr (O == Op::Log1p) return __builtin_log1p(a);
  if constexpr (O == Op::Tanh) return DoubleFormulas::tanh(a);
  if constexpr (O == Op::Sigmoid) return 1 / (1 + __builtin_exp(-a));
  if constexpr (O == Op::Erf) return __builtin_erf(a);
  if constexpr (O == Op::Sqrt) return __builtin_sqrt(a);
  if constexpr (O == Op::Sin) return __builtin_sin(a);
  if constexpr (O == Op::Cos) return __builtin_cos(a);
  if constexpr (O == Op::Floor) return __builtin_floor(a);
  if constexpr (O == Op::Round) return __builtin_rint(a);
  return __builtin_pow(a, b);
}

template <class T>
T negative(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return a / b;
  } else if constexpr (std::is_unsigned_v<T>) {
    return b == 0 ? T{0} : static_cast<T>(a / b);
  } else {
    if (b == 0 || b == -1) return b == 0 ? 0 : negative(a);
    return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  }
}

template <class T>
bool is_nan(T a) {
  if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(a) != 0;
  return false;
}

/// Bools are bytes here.
template <Op O, class T>
[[gnu::always_inline]] inline auto evaluate(T a, T b) {
  using W = Wrapping<T>;
  constexpr T kZero = 0;
  if constexpr (O == Op::Neg) {
    return negative(a);
  } else if constexpr (O == Op::Abs) {
    return a <= kZero ? static_cast<T>(W{0} - static_cast<W>(a)) : a;
  } else if constexpr (O == Op::Relu) {
    return kZero > a ? kZero : a;
  } else if constexpr (O == Op::Not) {
    return static_cast<uint8_t>(a == 0);
  } else if constexpr (O == Op::Add) {
    return static_cast<T>(static_cast<W>(a) + static_cast<W>(b));
  } else if constexpr (O == Op::Sub) {
    return static_cast<T>(static_cast<W>(a) - static_cast<W>(b));
  } else if constexpr (O == Op::Mul) {
    return static_cast<T>(static_cast<W>(a) * static_cast<W>(b));
  } else if constexpr (O == Op::Div) {
    return quotient(a, b);
  } else if constexpr (O == Op::Max || O == Op::Min) {
    const T chosen = (O == Op::Max ? a > b : a < b) ? a : b;
    return is_nan(a) ? a : chosen;
  } else if constexpr (O == Op::Equal) {
    return static_cast<uint8_t>(a == b);
  } else if constexpr (O == Op::Less || O == Op::LessEqual) {
    return static_cast<uint8_t>(O == Op::Less ? a < b : a <= b);
  } else {
    return real_function<O>(a, b);
  }
}

template <Op O, class T>
void map_values(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
  using Result = decltype(evaluate<O>(T{}, T{}));
  const T* x = static_cast<const T*>(a);
  const T* y = static_cast<const T*>(O < Op::Add ? a : b);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) static_cast<Result*>(out)[i] = evaluate<O>(x[i], y[i]);
}

template <class T>
void map_select(void* out, const void* a, const void* b, const void* c, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const T if_true = static_cast<const T*>(b)[i];
    const T if_false = static_cast<const T*>(c)[i];
    static_cast<T*>(out)[i] = static_cast<const uint8_t*>(a)[i] != 0 ? if_true : if_false;
  }
}

void map_threefry(void* out, const void* a, const void* b, const void* c, int64_t count) {
  const auto words = [](const void* operand) { return static_cast<const uint32_t*>(operand); };
#pragma omp simd
  for (int64_t i = 0; i < count; ++i)
    static_cast<uint32_t*>(out)[i] = Formulas::threefry(words(a)[i], words(b)[i], words(c)[i]);
}

template <class From, class To>
void map_cast(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const From x = static_cast<const From*>(a)[i];
    if constexpr (std::is_same_v<To, bool>) {
      static_cast<uint8_t*>(out)[i] = static_cast<uint8_t>(x != 0);
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
      constexpr To kLowest = std::numeric_limits<To>::lowest();
      constexpr To kHighest = std::numeric_limits<To>::max();
      To value = x <= static_cast<From>(kLowest) ? kLowest : 0;
      if (x > static_cast<From>(kLowest)) value = x < static_cast<From>(kHighest) ? static_cast<To>(x) : kHighest;
      static_cast<To*>(out)[i] = value;
    } else {
      static_cast<To*>(out)[i] = static_cast<To>(x);
    }
  }
}

template <DType kHalf>
void map_to_half(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const float x = static_cast<const float*>(a)[i];
    static_cast<uint16_t*>(out)[i] =
        static_cast<uint16_t>(kHalf == DType::Float16 ? Formulas::to_float16(x) : Formulas::to_bfloat16(x));
  }
}

template <DType kHalf>
void map_from_half(void* out, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t x = static_cast<const uint16_t*>(a)[i];
    static_cast<float*>(out)[i] = kHalf == DType::Float16 ? Formulas::from_float16(x) : Formulas::from_bfloat16(x);
  }
}

/// Several running totals, which the compiler keeps in vectors, joined in a fixed order.
template <Op O, class T>
void reduce_values(void* total, const void* operand, int64_t count) {
  constexpr int64_t kTotals = 16;
  const T* x = static_cast<const T*>(operand);
  T result = *static_cast<T*>(total);
  int64_t done = 0;
  if (count >= 2 * kTotals) {
    T totals[kTotals];  // NOLINT(modernize-avoid-c-arrays): see kernels.h.
    __builtin_memcpy(totals, x, sizeof(totals));
    for (done = kTotals; done + kTotals <= count; done += kTotals) {
#pragma omp simd
      for (int64_t lane = 0; lane < kTotals; ++lane) totals[lane] = evaluate<O>(totals[lane], x[done + lane]);
    }
    for (int64_t half = kTotals / 2; half > 0; half /= 2) {
      for (int64_t lane = 0; lane < half; ++lane) totals[lane] = evaluate<O>(totals[lane], totals[lane + half]);
    }
    result = evaluate<O>(result, totals[0]);
  }
  for (; done < count; ++done) result = evaluate<O>(result, x[done]);
  *static_cast<T*>(total) = result;
}

/// The columns from `first` on, in strips that halve in width and whose totals stay in registers.
template <int64_t Width>
void add_strips_widely(double* totals, const float* rows, int64_t count, int64_t columns, int64_t first) {
  constexpr int64_t kEach = Width < kLanes<double> ? Width : kLanes<double>;
  using Wide = Vector<double, kEach>;
  for (; first + Width <= columns; first += Width) {
    typename Wide::Type sums[Width / kEach] = {};  // NOLINT(modernize-avoid-c-arrays): see kernels.h.
    for (const float* row = rows + first; row < rows + (count * columns); row += columns) {
#pragma GCC unroll 4
      for (int64_t j = 0; j < Width / kEach; ++j) {
        sums[j] += __builtin_convertvector(Vector<float, kEach>::load(row + (j * kEach)), typename Wide::Type);
      }
    }
#pragma GCC unroll 4
    for (int64_t j = 0; j < Width / kEach; ++j) {
      Wide::store(totals + first + (j * kEach), Wide::load(totals + first + (j * kEach)) + sums[j]);
    }
  }
  if constexpr (Width > 1) add_strips_widely<Width / 2>(totals, rows, count, columns, first);
}

void add_rows_widely(double* totals, const float* rows, int64_t count, int64_t columns) {
  add_strips_widely<4 * kLanes<double>>(totals, rows, count, columns, 0);
}

template <class F>
auto with_storage(DType dtype, F function) {
  switch (dtype) {
    case DType::Int32: return function(int32_t{});
    case DType::Int64: return function(int64_t{});
    case DType::Float32: return function(float{});
    case DType::Float64: return function(double{});
    default: return function(uint8_t{});
  }
}

template <class T, Op... Ops>
MapFunction map_among(Op op) {
  MapFunction found = nullptr;
  ((found = op == Ops ? map_values<Ops, T> : found), ...);
  return found;
}

MapFunction find_map(Op op, DType operand, DType result) {
  if (result == DType::Float16) return map_to_half<DType::Float16>;
  if (result == DType::BFloat16) return map_to_half<DType::BFloat16>;
  if (operand == DType::Float16) return map_from_half<DType::Float16>;
  if (operand == DType::BFloat16) return map_from_half<DType::BFloat16>;
  if (op == Op::Threefry) return map_threefry;
  if (op == Op::Not) return map_values<Op::Not, uint8_t>;
  return with_storage(operand, [&]<class T>(T) -> MapFunction {
    if (op == Op::Select) return map_select<T>;
    if (op == Op::Cast && result == DType::Bool) return map_cast<T, bool>;
    if (op == Op::Cast) return with_storage(result, []<class To>(To) -> MapFunction { return map_cast<T, To>; });
    if constexpr (std::is_floating_point_v<T>) {
      const MapFunction found = map_among<T, Op::Exp, Op::Expm1, Op::Log, Op::Log1p, Op::Sqrt, Op::Tanh, Op::Sigmoid,
                                          Op::Erf, Op::Sin, Op::Cos, Op::Floor, Op::Round, Op::Pow>(op);
      if (found != nullptr) return found;
    }
    return map_among<T, Op::Neg, Op::Abs, Op::Relu, Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Max, Op::Min, Op::Equal,
                     Op::Less, Op::LessEqual>(op);
  });
}

ReduceFunction find_reduce(Op op, DType dtype) {
  return with_storage(dtype, [&]<class T>(T) -> ReduceFunction {
    switch (op) {
      case Op::Add: return reduce_values<Op::Add, T>;
      case Op::Mul: return reduce_values<Op::Mul, T>;
      case Op::Max: return reduce_values<Op::Max, T>;
      default: return reduce_values<Op::Min, T>;
    }
  });
}

}  // namespace

void add_elementwise(VectorKernels& table) {
  table.add_rows_widely = add_rows_widely;
  table.map = find_map;
  table.reduce = find_reduce;
}

}  // namespace cornu::cpu::CORNU_INSTRUCTION_SET
