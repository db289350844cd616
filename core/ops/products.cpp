#include <cornu/core/ops/contraction.h>
#include <cornu/core/ops/lowering.h>
#include <cornu/core/ops/products.h>

#include <algorithm>

namespace cornu::ops {
namespace {

/// Labels for axes that broadcast: -1 for the last, -2 before it. Letters label the others.
Ints broadcast_labels(int64_t count) {
  Ints labels;
  for (int64_t label = -count; label < 0; ++label) labels.push_back(label);
  return labels;
}

/// The axis of matmul's second operand that is summed over.
int64_t inner_axis(const Shape& shape) { return shape.rank() == 1 ? -1 : -2; }

Tensor lower_matmul(const Tensor& x1, const Tensor& x2) {
  if (x1.rank() == 0 || x2.rank() == 0 || x1.dim(-1) != x2.dim(inner_axis(x2.shape()))) {
    fail("can't multiply shapes {} and {}: the inner sizes must exist and be equal", x1.shape(), x2.shape());
  }
  const int64_t batch_rank = std::max<int64_t>(std::max(x1.rank(), x2.rank()) - 2, 0);
  for (int64_t axis = -std::min(x1.rank(), x2.rank()); axis < -2; ++axis) {
    if (x1.dim(axis) != x2.dim(axis) && x1.dim(axis) != 1 && x2.dim(axis) != 1) {
      fail("can't multiply shapes {} and {}: the leading axes must broadcast", x1.shape(), x2.shape());
    }
  }
  if (const DType type = common_type({x1, x2}); is_floating(type) && x1.rank() == 2 && x2.rank() == 2) {
    return prim::matmul(convert(x1, type), convert(x2, type));
  }
  const auto labelled = [](const Tensor& x, int64_t row, int64_t column) {
    if (x.rank() == 1) return Labelled{x, {'k'}};
    Ints labels = broadcast_labels(x.rank() - 2);
    labels.insert(labels.end(), {row, column});
    return Labelled{x, labels};
  };
  Ints output = broadcast_labels(batch_rank);
  if (x1.rank() > 1) output.push_back('m');
  if (x2.rank() > 1) output.push_back('n');
  return contract({labelled(x1, 'm', 'k'), labelled(x2, 'k', 'n')}, output);
}

void fill_matmul(std::span<Shape> operands, const Config& /*values*/) {
  if (operands.size() != 2) return;
  Shape& a = operands[0];
  Shape& b = operands[1];
  unify(a, -1, b, inner_axis(b));
  for (int64_t axis = -std::min(a.rank(), b.rank()); axis < -2; ++axis) {
    if (a[axis] != 1 && b[axis] != 1) unify(a, axis, b, axis);
  }
}

/// An einsum equation, with a label for each axis of each operand and of the result.
class Equation {
 public:
  Equation(std::string text, std::span<const Shape> shapes) : text_(std::move(text)) {
    std::erase(text_, ' ');
    const size_t arrow = text_.find("->");
    std::string_view terms = std::string_view(text_).substr(0, arrow);
    const auto count = std::ranges::count(terms, ',') + 1;
    if (count != std::ssize(shapes)) fail(R"("{}" has {} operands, got {})", text_, count, shapes.size());
    for (const Shape& shape : shapes) {
      const std::string_view term = terms.substr(0, terms.find(','));
      terms.remove_prefix(std::min(term.size() + 1, terms.size()));
      add_input(term, shape);
    }
    output =
        arrow == std::string::npos ? implicit_output() : explicit_output(std::string_view(text_).substr(arrow + 2));
  }

  /// Calls `visit(operand, axis, other operand, its axis)` for every two axes with one label.
  void for_each_pair(FunctionRef<void(size_t, int64_t, size_t, int64_t)> visit) const {
    for (size_t a = 0; a < inputs.size(); ++a) {
      for (size_t b = 0; b < inputs.size(); ++b) {
        for (int64_t i = 0; i < std::ssize(inputs[a]); ++i) {
          for (int64_t j = 0; j < std::ssize(inputs[b]); ++j) {
            if (inputs[a][i] == inputs[b][j]) visit(a, i, b, j);
          }
        }
      }
    }
  }

  std::vector<Ints> inputs;
  Ints output;

 private:
  static constexpr std::string_view kDots = "...";

  /// The labels of a term whose ellipsis, if it has one, stands for `spread` axes.
  Ints parse(std::string_view term, int64_t spread) const {
    const size_t dots = term.find(kDots);
    Ints labels;
    for (size_t i = 0; i < term.size(); ++i) {
      const char letter = term[i];
      if (i == dots) {
        for (const int64_t label : broadcast_labels(spread)) labels.push_back(label);
        i += kDots.size() - 1;
      } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
        labels.push_back(letter);
      } else {
        fail(R"(the term "{}" of "{}" may have only letters and one "...")", term, text_);
      }
    }
    return labels;
  }

  void add_input(std::string_view term, const Shape& shape) {
    const int64_t spread = shape.rank() - std::ssize(parse(term, 0));
    inputs.push_back(parse(term, spread));
    if (std::ssize(inputs.back()) != shape.rank()) {
      fail(R"(the term "{}" of "{}" does not fit shape {})", term, text_, shape);
    }
    widest_spread_ = std::max(widest_spread_, spread);
  }

  int64_t uses(int64_t label) const {
    int64_t count = 0;
    for (const Ints& input : inputs) count += std::ranges::count(input, label);
    return count;
  }

  /// The axes of the ellipsis, and then the letters that occur once, in alphabetical order.
  Ints implicit_output() const {
    Ints labels = broadcast_labels(widest_spread_);
    for (int64_t letter = 'A'; letter <= 'z'; ++letter) {
      if (uses(letter) == 1) labels.push_back(letter);
    }
    return labels;
  }

  Ints explicit_output(std::string_view term) const {
    Ints labels = parse(term, widest_spread_);
    for (const int64_t label : labels) {
      if (uses(label) == 0 || std::ranges::count(labels, label) > 1) {
        fail(R"(the output of "{}" has '{}' twice, or without an operand that has it)", text_,
             static_cast<char>(label));
      }
    }
    return labels;
  }

  std::string text_;
  int64_t widest_spread_ = 0;
};

Tensor lower_einsum(const std::string& subscripts, const Tensors& operands) {
  std::vector<Shape> shapes;
  for (const Tensor& operand : operands) shapes.push_back(operand.shape());
  const Equation equation(subscripts, shapes);
  equation.for_each_pair([&](size_t a, int64_t i, size_t b, int64_t j) {
    if (shapes[a][i] != shapes[b][j] && (a == b || (shapes[a][i] != 1 && shapes[b][j] != 1))) {
      fail(R"(in "{}", axis {} of shape {} must match axis {} of shape {})", subscripts, i, shapes[a], j, shapes[b]);
    }
  });
  std::vector<Labelled> labelled;
  for (size_t i = 0; i < operands.size(); ++i) labelled.push_back({operands[i], equation.inputs[i]});
  return contract(std::move(labelled), equation.output);
}

void fill_einsum(std::span<Shape> shapes, const Config& values) {
  Equation(values["subscripts"].as_string(), shapes).for_each_pair([&](size_t a, int64_t i, size_t b, int64_t j) {
    if (a == b || (shapes[a][i] != 1 && shapes[b][j] != 1)) unify(shapes[a], i, shapes[b], j);
  });
}

const BinaryOp kMatmul{{"numpy", "Matmul", "matmul"}, {"x1", "x2"}, lower_matmul, {.fill = fill_matmul}};
const Op kEinsum{
    {"numpy", "Einsum", "einsum"}, {"subscripts", variadic("operands")}, lower_einsum, {.fill = fill_einsum}};

}  // namespace

Tensor matmul(const Tensor& x1, const Tensor& x2) { return kMatmul(x1, x2); }
Tensor einsum(const std::string& subscripts, const Tensors& operands) { return kEinsum(subscripts, operands); }

}  // namespace cornu::ops
