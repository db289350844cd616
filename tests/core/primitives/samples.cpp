#include "tests/core/primitives/cases.h"

#include <algorithm>

namespace cornu::testing {
namespace {

using enum ir::Op;
namespace attr = ir::attr;
using Samples = std::vector<Sample>;

void add_elementwise(Samples& table, ir::Op op, const std::vector<Shape>& shapes) {
  Sample sample{op};
  for (const Shape& shape : shapes) {
    const bool positive = op == Log || op == Log1p || op == Sqrt || (op == Pow && sample.operands.empty()) ||
                          (op == Div && !sample.operands.empty());
    sample.operands.push_back({shape, positive ? 0.5 : -2, 2});
    if (op == Threefry) sample.operands.back() = {shape, -0x1p31, 0x1p31, DType::Int32};
    // The gradient of a broadcast operand is a sum.
    if (shape != shapes.front()) sample.terms = std::max<int64_t>(sample.terms, shapes.front().numel() / 100);
  }
  if (op == Select) sample.operands.front().dtype = DType::Bool;
  if (op != Cast) {
    table.push_back(sample);
    return;
  }
  for (const DType dtype : dtypes_of(Cast)) {
    sample.attributes = attr::Result{{shapes.front(), dtype}};
    table.push_back(sample);
  }
}

void add_elementwise(Samples& table) {
  const std::vector<std::vector<Shape>> patterns{
      {{}, {}, {}},
      {{3, 37}, {3, 37}, {3, 37}},
      {{2, 0, 3}, {1, 3}, {}},
      {{2, 1, 5}, {3, 1}, {2, 3, 1}},
      {{347, 307}, {307}, {347, 1}},
  };
  for (const ir::Op op : all_ops()) {
    const int arity = elementwise_arity(op);
    if (arity == 0) continue;
    for (const auto& shapes : patterns) add_elementwise(table, op, {shapes.begin(), shapes.begin() + arity});
  }
  add_elementwise(table, Mul, {{1000003}, {1000003}});
  add_elementwise(table, Sub, {{40001, 3}, {40001, 1}});
  add_elementwise(table, Add, {{7, 33, 31, 17}, {7, 1, 31, 1}});
}

void add_rearrangements(Samples& table) {
  const auto shaped = [](const Shape& shape) { return attr::Result{{shape}}; };
  const Drawn small{{2, 3, 5}};
  const Drawn empty{{2, 0, 5}};
  const Drawn large{{37, 53, 61}};
  const Samples more{
      {Constant, {}, attr::Constant{random_tensor({}, 1, 0, 9)}},
      {Constant, {}, attr::Constant{random_tensor({33, 41}, 1, 0, 9)}},
      {Iota, {}, shaped({0})},
      {Iota, {}, shaped({37})},
      {Iota, {}, shaped({200003})},
      {Reshape, {small}, shaped({5, 1, 6})},
      {Reshape, {empty}, shaped({0, 7})},
      {Reshape, {large}, shaped({61, 1961})},
      {Broadcast, {{{}}}, shaped({3, 5})},
      {Broadcast, {{{3, 1}}}, shaped({2, 3, 5})},
      {Broadcast, {{{1, 5}}}, shaped({0, 5})},
      {Broadcast, {{{53, 1}}}, shaped({37, 53, 61})},
      {Transpose, {small}, attr::Axes{{2, 0, 1}}},
      {Transpose, {empty}, attr::Axes{{1, 2, 0}}},
      {Transpose, {large}, attr::Axes{{1, 0, 2}}},
      {Transpose, {large}, attr::Axes{{2, 1, 0}}},
      {Transpose, {{{509, 263}}}, attr::Axes{{1, 0}}},
      {Reverse, {small}, attr::Axes{{0, 2}}},
      {Reverse, {empty}, attr::Axes{{1}}},
      {Reverse, {large}, attr::Axes{{1, 2}}},
      {Slice, {small}, attr::Strided{{1, 0, 1}, {1, 2, 3}, {1, 2, 2}}},
      {Slice, {small}, attr::Strided{{0, 0, 0}, {1, 1, 1}, {2, 0, 5}}},
      {Slice, {large}, attr::Strided{{3, 0, 0}, {1, 1, 1}, {33, 53, 61}}},
      {Slice, {large}, attr::Strided{{0, 1, 2}, {1, 1, 2}, {37, 51, 30}}},
      {Pad, {small}, attr::Strided{{1, 0, 1}, {1, 2, 3}, {4, 5, 15}}},
      {Pad, {empty}, attr::Strided{{0, 1, 0}, {1, 1, 1}, {2, 3, 5}}},
      {Pad, {large}, attr::Strided{{1, 2, 3}, {1, 1, 1}, {39, 56, 64}}},
      {Pad, {large}, attr::Strided{{0, 0, 1}, {1, 1, 2}, {37, 53, 123}}},
      {Concat, {small}, attr::Pieces{0, {2}}},
      {Concat, {small, empty, {{2, 1, 5}}}, attr::Pieces{1, {3, 0, 1}}},
      {Concat, {large, {{37, 53, 1}}, large}, attr::Pieces{2, {61, 1, 61}}},
      {Concat, {{{2, 53, 61}}, large}, attr::Pieces{0, {2, 37}}},
      {Split, {small}, attr::Pieces{2, {1, 0, 4}}},
      {Split, {large}, attr::Pieces{1, {20, 1, 32}}},
      {StopGradient, {small}},
      {Tie, {small, small}},
      {Check, {{{0}, 0, 1, DType::Bool}, {{0}}}, attr::Message{"never"}},
      {Scan, {{{3}}, {{4, 3}}}, running_sum({{3}}, 4, false)},
      {Scan, {{{3}}, {{0, 3}}}, running_sum({{3}}, 0, false)},
      {Scan, {{{301, 101}}, {{5, 301, 101}}}, running_sum({{301, 101}}, 5, true)},
      {Cond, {{{}, 0, 1, DType::Bool}, small, small}, product_or_difference({small.shape})},
      {Cond, {{{}, 0, 1, DType::Bool}, large, large}, product_or_difference({large.shape})},
  };
  table.insert(table.end(), more.begin(), more.end());
}

void add_reductions(Samples& table) {
  const std::vector<std::pair<Shape, Ints>> patterns{
      {{7}, {0}},        {{2, 3, 5}, {1}},    {{2, 3, 5}, {0, 2}},    {{0, 3}, {1}},     {{3, 1}, {1}},
      {{1000003}, {0}},  {{347, 307}, {0}},   {{347, 307}, {1}},      {{40001, 3}, {0}}, {{40001, 3}, {1}},
      {{3, 40001}, {1}}, {{37, 53, 61}, {1}}, {{37, 53, 61}, {0, 2}},
  };
  for (const auto& [shape, axes] : patterns) {
    int64_t terms = 1;
    for (const int64_t axis : axes) terms *= shape[axis];
    for (const ir::Op op : {ReduceSum, ReduceMax, ReduceMin}) {
      table.push_back({op, {{shape}}, attr::Axes{axes}, op == ReduceSum ? terms : 1});
    }
    // Factors near 1 keep a long product in range.
    if (terms > 1000) continue;
    const Drawn factors = terms > 20 ? Drawn{shape, 0.9, 1.1} : Drawn{shape, -2, 2};
    table.push_back({ReduceProd, {factors}, attr::Axes{axes}, terms});
  }
  for (const ir::Op op : {ReduceSum, ReduceProd}) table.push_back({op, {{{3, 0}}}, attr::Axes{{1}}});
  for (const ir::Op op : {ArgMax, ArgMin, ArgSort}) {
    for (const Shape& shape : std::vector<Shape>{{1}, {2, 3, 37}, {0, 3}, {10007, 10}, {2, 50021}}) {
      table.push_back({op, {{shape}}});
    }
  }
}

void add_indexing(Samples& table) {
  struct Sizes {
    int64_t batch, rows, picks, inner;
    DType index;
  };
  for (const auto& [batch, rows, picks, inner, index] : std::vector<Sizes>{{2, 3, 5, 2, DType::Int32},
                                                                           {1, 5, 0, 3, DType::Int64},
                                                                           {1, 0, 2, 3, DType::Int32},
                                                                           {1, 503, 2003, 67, DType::Int64},
                                                                           {1, 53, 6007, 19, DType::Int32},
                                                                           {10007, 10, 1, 1, DType::Int32},
                                                                           {3, 101, 40001, 1, DType::Int32}}) {
    // Some are out of range, on both sides.
    const Drawn indices{{batch, picks}, -1, static_cast<double>(rows + 1), index};
    const int64_t terms = picks / (rows + 1);
    table.push_back({Gather, {{{batch, rows, inner}}, indices}, {}, terms});
    table.push_back({ScatterAdd, {{{batch, picks, inner}}, indices}, attr::Result{{{batch, rows, inner}}}, terms});
  }
}

void add_products(Samples& table) {
  // (m, k, n), after a batch size if there is one.
  const std::vector<Ints> sizes{
      {1, 1, 1},     {2, 3, 5},     {0, 3, 2},       {2, 0, 3},      {17, 9, 33},      {1, 700, 301},
      {301, 700, 1}, {257, 1, 263}, {3, 20011, 5},   {5003, 7, 10},  {32, 784, 128},   {301, 499, 701},
      {2, 3, 4, 5},  {0, 3, 4, 5},  {1, 65, 33, 47}, {257, 5, 8, 7}, {7, 64, 129, 31},
  };
  for (const Ints& size : sizes) {
    const Shape dims(size);
    const auto operand = [&](int64_t rows, int64_t columns, bool transposed) {
      Ints shape(size.begin(), size.end() - 3);
      shape.insert(shape.end(), {transposed ? columns : rows, transposed ? rows : columns});
      return Drawn{shape};
    };
    for (const bool a : {false, true}) {
      for (const bool b : {false, true}) {
        table.push_back({MatMul,
                         {operand(dims[-3], dims[-2], a), operand(dims[-2], dims[-1], b)},
                         attr::MatMul{a, b},
                         std::ranges::max(size)});
      }
    }
  }
}

Shape image_shape(int64_t images, Ints spatial, const Ints& inner) {
  spatial.insert(spatial.begin(), images);
  spatial.insert(spatial.end(), inner.begin(), inner.end());
  return spatial;
}

void add_windows(Samples& table) {
  struct Layer {
    int64_t images, channels, filters;
    attr::Window window;
  };
  const std::vector<Layer> layers{
      {2, 1, 1, {{5}, {1}, {1}, {1}, {0}, {0}}},
      {2, 2, 3, {{9}, {3}, {2}, {2}, {2}, {1}}},
      {2, 9, 2, {{4, 6}, {2, 2}, {2, 2}, {1, 1}, {0, 0}, {0, 0}}},
      {2, 3, 2, {{7}, {3}, {3}, {1}, {1}, {1}}},
      {1, 2, 2, {{8}, {2}, {3}, {1}, {0}, {0}}},
      {0, 2, 3, {{4, 5}, {2, 2}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}},
      {1, 3, 2, {{2, 2}, {3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}}},
      {2, 4, 6, {{5, 6}, {2, 3}, {2, 1}, {1, 2}, {0, 2}, {1, 1}, 2}},
      {1, 2, 2, {{3, 4, 5}, {2, 2, 3}, {1, 2, 2}, {2, 1, 1}, {1, 0, 1}, {0, 1, 1}}},
      {3, 17, 33, {{1001}, {5}, {1}, {3}, {12}, {0}}},
      {13, 1, 32, {{28, 28}, {3, 3}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}},
      {7, 32, 64, {{13, 13}, {3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}}},
      {1, 3, 17, {{67, 61}, {5, 7}, {2, 2}, {1, 1}, {2, 3}, {2, 3}}},
      {9, 33, 8, {{27, 26}, {2, 2}, {2, 2}, {1, 1}, {0, 0}, {0, 0}}},
      {5, 64, 24, {{15, 15}, {1, 1}, {2, 2}, {1, 1}, {0, 0}, {0, 0}}},
      {3, 16, 32, {{19, 17}, {3, 3}, {1, 2}, {1, 1}, {1, 0}, {1, 1}, 16}},
      {4, 24, 12, {{14, 15}, {3, 2}, {1, 1}, {2, 3}, {2, 1}, {2, 2}, 3}},
      {2, 5, 16, {{9, 12, 11}, {3, 3, 3}, {1, 2, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}}},
  };
  for (auto [images, channels, filters, window] : layers) {
    const Ints output = window.output();
    Ints kernel_shape = window.size;
    kernel_shape.insert(kernel_shape.end(), {channels / window.groups, filters});
    const Drawn kernel{kernel_shape};
    const Drawn x{image_shape(images, window.input, {channels})};
    const Drawn dy{image_shape(images, output, {filters})};
    const int64_t terms = std::max(images * Shape(output).numel(), window.taps() * std::max(channels, filters));
    table.push_back({Conv, {x, kernel}, window, terms});
    table.push_back({ConvInputGrad, {dy, kernel}, window, terms});
    table.push_back({ConvKernelGrad, {x, dy}, window, terms});

    window.groups = 1;
    const Drawn pooled{image_shape(images, output, {channels})};
    const Drawn taps{pooled.shape, 0, static_cast<double>(window.taps()), DType::Int32};
    table.push_back({Patches, {x}, window});
    table.push_back({Fold, {{image_shape(images, output, {window.taps(), channels})}}, window});
    table.push_back({MaxPool, {x}, window});
    table.push_back({Unpool, {pooled, taps}, window});
    table.push_back({PoolSelect, {x, taps}, window});
  }
}

}  // namespace

const std::vector<Sample>& samples() {
  static const Samples table = [] {
    Samples all;
    add_elementwise(all);
    add_rearrangements(all);
    add_reductions(all);
    add_indexing(all);
    add_products(all);
    add_windows(all);
    return all;
  }();
  return table;
}

}  // namespace cornu::testing
