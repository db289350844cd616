#include "tests/core/primitives/cases.h"

#include <numbers>

namespace cornu::testing {
namespace {

using enum ir::Op;
using enum DType;
namespace attr = ir::attr;
using Numbers = std::vector<double>;

Given row(const Numbers& values, std::optional<DType> dtype = std::nullopt) {
  return {{std::ssize(values)}, values, dtype};
}

std::vector<Example> elementwise_examples() {
  constexpr double kE = std::numbers::e;
  constexpr double kPi = std::numbers::pi;
  constexpr double kLn2 = std::numbers::ln2;
  constexpr double kMin32 = -2147483648.0;
  constexpr double kMax32 = 2147483647.0;
  constexpr double kMin64 = -0x1p63;
  const std::vector<DType> reals{Float32, Float64};
  const std::vector<DType> signs{Int32, Int64, Float32, Float64};
  const std::vector<DType> numbers = dtypes_of(Add);
  const Given column{{2, 1}, {10, 20}};
  const auto to = [](DType dtype, int64_t count) { return attr::Result{{{count}, dtype}}; };
  return {
      {Exp, {row({0, 1, -kLn2, -kInf, kInf, kNaN})}, {row({1, kE, 0.5, 0, kInf, kNaN})}},
      {Expm1, {row({0, 1, -kLn2, -kInf, kInf})}, {row({0, kE - 1, -0.5, -1, kInf})}},
      {Log, {row({1, kE, 0.5, 0, -1, kInf})}, {row({0, 1, -kLn2, -kInf, kNaN, kInf})}},
      {Log1p, {row({0, 1, -0.5, -1, -2, kInf})}, {row({0, kLn2, -kLn2, -kInf, kNaN, kInf})}},
      {Sqrt, {row({0, 2.25, 16, -1, kInf})}, {row({0, 1.5, 4, kNaN, kInf})}},
      {Tanh, {row({0, kLn2, -kLn2, 1000, -kInf, kNaN})}, {row({0, 0.6, -0.6, 1, -1, kNaN})}},
      {Sigmoid, {row({0, kLn2, -kLn2, 1000, -1000, kNaN})}, {row({0.5, 2.0 / 3, 1.0 / 3, 1, 0, kNaN})}},
      {Erf, {row({0, 1, -0.5, kInf, kNaN})}, {row({0, 0.8427007929497149, -0.5204998778130465, 1, kNaN})}},
      {Sin, {row({0, kPi / 6, -kPi / 2, kInf})}, {row({0, 0.5, -1, kNaN})}},
      {Cos, {row({0, kPi / 3, -kPi, kInf})}, {row({1, 0.5, -1, kNaN})}},
      {Floor, {row({1.5, -1.5, 2, -0.25, 0x1p70, kNaN})}, {row({1, -2, 2, -1, 0x1p70, kNaN})}},
      {Round, {row({0.5, 1.5, 2.5, -2.5, 2.75, 8388609, -kInf})}, {row({0, 2, 2, -2, 3, 8388609, -kInf})}},
      {Neg, {row({1, -2, 0})}, {row({-1, 2, 0})}, {}, signs},
      {Neg, {row({1, 0})}, {row({255, 0})}, {}, {UInt8}},
      {Neg, {row({kMin32})}, {row({kMin32})}, {}, {Int32}},
      {Abs, {row({1, -2, 0})}, {row({1, 2, 0})}, {}, signs},
      {Abs, {row({200})}, {row({200})}},
      {Abs, {row({kMin64})}, {row({kMin64})}, {}, {Int64}},
      {Relu, {row({3, -2, 0})}, {row({3, 0, 0})}, {}, signs},
      {Relu, {row({200})}, {row({200})}},
      {Relu, {row({kNaN, -kInf, kInf})}, {row({kNaN, 0, kInf})}, {}, reals},
      {Not, {row({0, 1})}, {row({1, 0})}},

      {Cast, {row({0, 1})}, {row({0, 1}, Float32)}, to(Float32, 2)},
      {Cast, {row({0, 2, 128})}, {row({0, 1, 1}, Bool)}, to(Bool, 3)},
      {Cast, {row({256, 0x1p32})}, {row({1, 1}, Bool)}, to(Bool, 2), {Int64}},
      {Cast, {row({0.25, -0.0, kNaN})}, {row({1, 0, 1}, Bool)}, to(Bool, 3), reals},
      {Cast, {row({1.9, -1.9, 3e9, -kInf, kNaN})}, {row({1, -1, kMax32, kMin32, 0}, Int32)}, to(Int32, 5), reals},
      {Cast, {row({-3, 254.9, 300, kNaN})}, {row({0, 254, 255, 0}, UInt8)}, to(UInt8, 4), reals},
      {Cast, {row({0x1p40, -1e30, kNaN})}, {row({0x1p40, kMin64, 0}, Int64)}, to(Int64, 3), reals},
      {Cast, {row({-1, 257})}, {row({255, 1}, UInt8)}, to(UInt8, 2), {Int32, Int64}},
      {Cast, {row({0x1p32 + 5, 0x1p31})}, {row({5, kMin32}, Int32)}, to(Int32, 2), {Int64}},

      {Add, {column, row({1, 2, 3})}, {{{2, 3}, {11, 12, 13, 21, 22, 23}}}},
      {Add, {row({kMax32}), row({1})}, {row({kMin32})}, {}, {Int32}},
      {Add, {row({200}), row({100})}, {row({44})}, {}, {UInt8}},
      {Sub, {column, row({1, 2, 3})}, {{{2, 3}, {9, 8, 7, 19, 18, 17}}}},
      {Sub, {row({kInf}), row({kInf})}, {row({kNaN})}, {}, reals},
      {Mul, {column, row({1, 2, 3})}, {{{2, 3}, {10, 20, 30, 20, 40, 60}}}},
      {Mul, {row({65536}), row({65537})}, {row({65536})}, {}, {Int32}},
      {Mul, {row({0, 0}), row({kInf, kNaN})}, {row({kNaN, kNaN})}, {}, reals},
      {Div, {column, row({1, 2, 5})}, {{{2, 3}, {10, 5, 2, 20, 10, 4}}}},
      {Div, {row({1, -1, 0, 3}), row({0, 0, 0, -2})}, {row({kInf, -kInf, kNaN, -1.5})}, {}, reals},
      {Div, {row({7, -7, 7, -7, -6, 7}), row({2, 2, -2, -2, 2, 0})}, {row({3, -4, -4, 3, -3, 0})}, {}, {Int32, Int64}},
      {Div, {row({255, 200, 9}), row({2, 255, 0})}, {row({127, 0, 0})}, {}, {UInt8}},
      {Div, {row({kMin32}), row({-1})}, {row({kMin32})}, {}, {Int32}},
      {Div, {row({kMin64}), row({-1})}, {row({kMin64})}, {}, {Int64}},
      {Pow, {row({2, 4, -2, -2, 0, 0, kNaN}), row({3, -0.5, 3, 0.5, 0, -1, 0})}, {row({8, 0.5, -8, kNaN, 1, kInf, 1})}},
      {Max, {row({0, 0, 1, 1}), row({0, 1, 0, 1})}, {row({0, 1, 1, 1})}},
      {Max, {row({200, 3}), row({100, 4})}, {row({200, 4})}, {}, numbers},
      {Max, {row({kNaN, 1, -kInf}), row({1, kNaN, -2})}, {row({kNaN, kNaN, -2})}, {}, reals},
      {Min, {row({0, 0, 1, 1}), row({0, 1, 0, 1})}, {row({0, 0, 0, 1})}},
      {Min, {row({200, 3}), row({100, 4})}, {row({100, 3})}, {}, numbers},
      {Min, {row({kNaN, 1, kInf}), row({1, kNaN, -2})}, {row({kNaN, kNaN, -2})}, {}, reals},
      {Equal, {row({0, 0, 1, 1}), row({0, 1, 0, 1})}, {row({1, 0, 0, 1}, Bool)}},
      {Equal, {row({kNaN, -0.0, kInf}), row({kNaN, 0, kInf})}, {row({0, 1, 1}, Bool)}, {}, reals},
      {Less, {row({0, 0, 1, 1}), row({0, 1, 0, 1})}, {row({0, 1, 0, 0}, Bool)}},
      {Less, {row({100, 200}), row({200, 100})}, {row({1, 0}, Bool)}, {}, numbers},
      {Less, {row({kNaN, 1}), row({1, kNaN})}, {row({0, 0}, Bool)}, {}, reals},
      {LessEqual, {row({0, 0, 1, 1}), row({0, 1, 0, 1})}, {row({1, 1, 0, 1}, Bool)}},
      {LessEqual, {row({kNaN, 1}), row({1, kNaN})}, {row({0, 0}, Bool)}, {}, reals},
      {Select, {row({1, 0}, Bool), column, {{}, {0}}}, {{{2, 2}, {10, 0, 20, 0}}}},
      {Select, {row({1, 0}, Bool), row({1, kNaN}), row({kInf, 2})}, {row({1, 2})}, {}, reals},
      // Random123's known answer for zeros, 0x9d1c5ec6.
      {Threefry, {row({0}), row({0}), row({0})}, {row({0x9d1c5ec6 - 0x1p32})}},
  };
}

std::vector<Example> array_examples() {
  const Given x{{2, 3}, {1, 0, 3, 4, 5, 0}};
  const Given holes{{3, 3}, {1, kNaN, kNaN, -kInf, -kInf, -kInf, 2, 7, 7}};
  const std::vector<DType> reals{Float32, Float64};
  const std::vector<DType> numbers = dtypes_of(Add);
  const auto shaped = [](const Shape& shape) { return attr::Result{{shape}}; };
  return {
      {Constant, {}, {x}, attr::Constant{x.as(Float64)}},
      {Iota, {}, {row({0, 1, 2, 3})}, shaped({4})},
      {Reshape, {x}, {{{3, 1, 2}, x.values}}, shaped({3, 1, 2})},
      {Broadcast, {{{2, 1}, {0, 7}}}, {{{2, 2, 2}, {0, 0, 7, 7, 0, 0, 7, 7}}}, shaped({2, 2, 2})},
      {Transpose, {x}, {{{3, 2}, {1, 4, 0, 5, 3, 0}}}, attr::Axes{{1, 0}}},
      {Transpose, {{{2, 1, 3}, x.values}}, {{{1, 3, 2}, {1, 4, 0, 5, 3, 0}}}, attr::Axes{{1, 2, 0}}},
      {Reverse, {x}, {{{2, 3}, {3, 0, 1, 0, 5, 4}}}, attr::Axes{{1}}},
      {Reverse, {x}, {{{2, 3}, {0, 5, 4, 3, 0, 1}}}, attr::Axes{{0, 1}}},
      {Slice, {x}, {{{1, 2}, {4, 0}}}, attr::Strided{{1, 0}, {1, 2}, {1, 2}}},
      {Pad, {{{1, 2}, {8, 9}}}, {{{2, 4}, {0, 0, 0, 0, 0, 8, 0, 9}}}, attr::Strided{{1, 1}, {1, 2}, {2, 4}}},
      {Concat, {x, {{2, 0}, {}}, {{2, 1}, {8, 9}}}, {{{2, 4}, {1, 0, 3, 8, 4, 5, 0, 9}}}, attr::Pieces{1, {3, 0, 1}}},
      {Split, {x}, {{{2, 1}, {1, 4}}, {{2, 2}, {0, 3, 5, 0}}}, attr::Pieces{1, {1, 2}}},
      {StopGradient, {x}, {x}},
      {Tie, {row({1, 0}), row({0, 4})}, {row({1, 0})}},

      {ReduceSum, {x}, {{{1, 3}, {5, 5, 3}}}, attr::Axes{{0}}},
      {ReduceSum, {x}, {{{1, 1}, {13}}}, attr::Axes{{0, 1}}},
      {ReduceSum, {{{2, 0}, {}}}, {{{2, 1}, {0, 0}}}, attr::Axes{{1}}},
      {ReduceSum, {row({200, 100})}, {row({44})}, attr::Axes{{0}}, {UInt8}},
      {ReduceProd, {x}, {{{1, 3}, {4, 0, 0}}}, attr::Axes{{0}}},
      {ReduceProd, {{{2, 0}, {}}}, {{{2, 1}, {1, 1}}}, attr::Axes{{1}}},
      {ReduceMax, {x}, {{{2, 1}, {3, 5}}}, attr::Axes{{1}}},
      {ReduceMax, {row({-5, -3})}, {row({-3})}, attr::Axes{{0}}, {Int32, Int64, Float32, Float64}},
      {ReduceMax, {holes}, {{{3, 1}, {kNaN, -kInf, 7}}}, attr::Axes{{1}}, reals},
      {ReduceMin, {x}, {{{1, 3}, {1, 0, 0}}}, attr::Axes{{0}}},
      {ReduceMin, {holes}, {{{1, 3}, {-kInf, kNaN, kNaN}}}, attr::Axes{{0}}, reals},
      {ArgMax, {x}, {row({2, 1}, Int32)}, {}, numbers},
      {ArgMax, {row({0, 1, 1})}, {{{}, {1}, Int32}}},
      {ArgMax, {holes}, {row({1, 0, 1}, Int32)}, {}, reals},
      {ArgMin, {x}, {row({1, 2}, Int32)}},
      {ArgMin, {holes}, {row({1, 0, 0}, Int32)}, {}, reals},
      {ArgSort, {row({1, 0, 1, 0})}, {row({1, 3, 0, 2}, Int32)}},
      {ArgSort, {row({kNaN, kInf, 0, -0.0, kNaN, -1})}, {row({5, 2, 3, 1, 0, 4}, Int32)}, {}, reals},

      {Gather, {{{2, 3, 1}, x.values}, {{2, 2}, {2, 0, 1, 1}, Int32}}, {{{2, 2, 1}, {3, 1, 5, 5}}}},
      {Gather,
       {{{1, 2, 2}, {1, 2, 3, 4}}, {{1, 4}, {1, -1, 2, 0x1p32}, Int64}},
       {{{1, 4, 2}, {3, 4, 0, 0, 0, 0, 0, 0}}}},
      {ScatterAdd,
       {{{2, 3, 1}, {1, 2, 3, 4, 5, 6}}, {{2, 3}, {1, 2, 1, -1, 0, 0x1p32}, Int64}},
       {{{2, 2, 1}, {0, 4, 5, 0}}},
       shaped({2, 2, 1})},

      {MatMul, {x, {{3, 1}, {1, 2, 3}}}, {{{2, 1}, {10, 14}}}, attr::MatMul{}},
      {MatMul, {x, {{2, 1}, {1, 2}}}, {{{3, 1}, {9, 10, 3}}}, attr::MatMul{true, false}},
      {MatMul, {x, x}, {{{2, 2}, {10, 4, 4, 41}}}, attr::MatMul{false, true}},
      {MatMul, {x, {{2, 2}, {1, 2, 0, 1}}}, {{{3, 2}, {9, 4, 10, 5, 3, 0}}}, attr::MatMul{true, true}},
      {MatMul, {{{2, 1, 3}, x.values}, {{2, 3, 1}, x.values}}, {{{2, 1, 1}, {10, 41}}}, attr::MatMul{}},
      {MatMul, {{{2, 0}, {}}, {{0, 1}, {}}}, {{{2, 1}, {0, 0}}}, attr::MatMul{}},
      {MatMul, {x, {{3, 1}, {1, kInf, 1}}}, {{{2, 1}, {kNaN, kInf}}}, attr::MatMul{}},

      {Check, {row({1, 1}, Bool), row({0, 1})}, {}, attr::Message{"never"}},
      {Scan,
       {{{}, {10}}, row({1, 2, 3})},
       {{{}, {16}}, row({11, 13, 16}), row({10, 11, 13})},
       running_sum({}, 3, false)},
      {Scan,
       {{{}, {10}}, row({1, 2, 3})},
       {{{}, {16}}, row({16, 15, 13}), row({15, 13, 10})},
       running_sum({}, 3, true)},
      {Cond, {{{}, {1}, Bool}, row({5}), row({3})}, {row({15})}, product_or_difference({{1}})},
      {Cond, {{{}, {0}, Bool}, row({5}), row({3})}, {row({2})}, product_or_difference({{1}})},
  };
}

std::vector<Example> window_examples() {
  // Over 0 | 1 2 3 4 5, the two outputs read positions (-1, 1) and (1, 3).
  const attr::Window sparse{{5}, {2}, {2}, {2}, {1}, {0}};
  const Given line{{1, 5, 1}, {1, 2, 3, 4, 5}};
  const Given pair{{2, 1, 1}, {10, 1}};
  const Given dy{{1, 2, 1}, {1, 100}};
  const attr::Window square{{2, 3}, {2, 2}, {1, 1}, {1, 1}, {0, 0}, {0, 0}};
  const Given image{{1, 2, 3, 1}, {1, 2, 3, 4, 5, 6}};
  const attr::Window grouped{{1}, {1}, {1}, {1}, {0}, {0}, 2};
  const Given pixel{{1, 1, 4}, {1, 2, 3, 4}};
  const Given mixer{{1, 2, 2}, {1, 10, 100, 1000}};
  const attr::Window halves{{5}, {2}, {2}, {1}, {1}, {0}};
  const Given taps{{1, 3, 1}, {1, 0, 1}, Int32};
  return {
      {Conv, {line, pair}, {{{1, 2, 1}, {2, 24}}}, sparse},
      {Conv, {image, {{2, 2, 1, 1}, {1, 10, 100, 1000}}}, {{{1, 1, 2, 1}, {5421, 6532}}}, square},
      {Conv, {pixel, mixer}, {{{1, 1, 2}, {201, 4030}}}, grouped},
      {ConvInputGrad, {dy, pair}, {{{1, 5, 1}, {0, 1001, 0, 100, 0}}}, sparse},
      {ConvInputGrad, {{{1, 1, 2}, {2, 3}}, mixer}, {{{1, 1, 4}, {2, 200, 30, 3000}}}, grouped},
      {ConvKernelGrad, {line, dy}, {{{2, 1, 1}, {200, 402}}}, sparse},
      {ConvKernelGrad, {pixel, {{1, 1, 2}, {1, 10}}}, {{{1, 2, 2}, {1, 30, 2, 40}}}, grouped},
      {Patches, {line}, {{{1, 2, 2, 1}, {0, 2, 2, 4}}}, sparse},
      {Patches, {image}, {{{1, 1, 2, 4, 1}, {1, 2, 4, 5, 2, 3, 5, 6}}}, square},
      {Fold, {{{1, 2, 2, 1}, {1, 2, 3, 4}}}, {{{1, 5, 1}, {0, 5, 0, 4, 0}}}, sparse},
      {MaxPool, {image}, {{{1, 1, 2, 1}, {5, 6}}, {{1, 1, 2, 1}, {3, 3}, Int32}}, square},
      {MaxPool, {{{1, 5, 1}, {-kInf, 3, 3, 9, kNaN}}}, {{{1, 3, 1}, {-kInf, 3, kNaN}}, taps}, halves},
      {Unpool, {{{1, 3, 1}, {7, 8, 9}}, taps}, {{{1, 5, 1}, {7, 8, 0, 0, 9}}}, halves},
      {Unpool, {dy, {{1, 2, 1}, {1, 0}, Int32}}, {{{1, 5, 1}, {0, 101, 0, 0, 0}}}, sparse},
      {PoolSelect, {line, taps}, {{{1, 3, 1}, {1, 2, 5}}}, halves},
  };
}

}  // namespace

const std::vector<Example>& examples() {
  static const std::vector<Example> table = [] {
    std::vector<Example> all;
    for (const auto& part : {elementwise_examples(), array_examples(), window_examples()}) {
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }();
  return table;
}

}  // namespace cornu::testing
