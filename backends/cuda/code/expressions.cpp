#include <cornu/backends/cuda/code/expressions.h>
#include <cornu/backends/cuda/code/piece.h>
#include <cornu/core/format.h>
#include <cornu/core/kernel/loop_nest.h>

namespace cornu::cuda {
namespace {

std::string cast_expression(DType from, DType to, const std::string& x) {
  if (from == to) return x;
  if (is_half(from)) return strformat("from_{}({})", from, x);
  if (is_half(to)) return strformat("to_{}({})", to, x);
  if (to == DType::Bool) return x + " != 0";
  if (!is_floating(from) || is_floating(to)) return strformat("({}){}", type_name(to), x);
  return strformat("saturate({}, {}, {})", x, constant_expression(to, kernel::identity(ir::Op::Max, to)),
                   constant_expression(to, kernel::identity(ir::Op::Min, to)));
}

}  // namespace

std::string constant_expression(DType dtype, uint64_t bits) {
  if (dtype == DType::Float32) return strformat("__uint_as_float({:#x}u)", bits);
  if (dtype == DType::Float64) return strformat("__longlong_as_double((long long){:#x}ull)", bits);
  return strformat("({}){:#x}ull", type_name(dtype), bits);
}

std::string op_expression(ir::Op op, DType operand, DType result, const std::vector<std::string>& values) {
  using ir::Op;
  const bool real = is_floating(operand);
  const std::string& x = values[0];
  const std::string zero = strformat("({})0", type_name(operand));
  const auto call = [&](std::string_view name) { return strformat("{}({})", name, join(values)); };
  const auto math = [&](const std::string& name) { return call(operand == DType::Float32 ? name + "f" : name); };
  const auto infix = [&](std::string_view sign) { return strformat("{} {} {}", x, sign, values[1]); };
  switch (op) {
    case Op::Exp: return math("exp");
    case Op::Expm1: return math("expm1");
    case Op::Log: return math("log");
    case Op::Log1p: return math("log1p");
    case Op::Sqrt: return math("sqrt");
    case Op::Tanh: return math("tanh");
    case Op::Sigmoid: return strformat("1 / (1 + {})", op_expression(Op::Exp, operand, result, {"-" + x}));
    case Op::Erf: return math("erf");
    case Op::Sin: return math("sin");
    case Op::Cos: return math("cos");
    case Op::Floor: return math("floor");
    case Op::Round: return math("rint");
    case Op::Pow: return math("pow");
    case Op::Neg: return real ? "-" + x : strformat("minus({}, {})", zero, x);
    case Op::Abs: return real ? math("fabs") : strformat("{0} < {1} ? minus({1}, {0}) : {0}", x, zero);
    case Op::Relu: return strformat("{0} < {1} ? {1} : {0}", x, zero);
    case Op::Not: return x + " == 0";
    case Op::Cast: return cast_expression(operand, result, x);
    case Op::Add: return real ? infix("+") : call("plus");
    case Op::Sub: return real ? infix("-") : call("minus");
    case Op::Mul: return real ? infix("*") : call("times");
    case Op::Div: return real ? infix("/") : call("quotient");
    case Op::Max: return call("greater");
    case Op::Min: return call("lesser");
    case Op::Equal: return infix("==");
    case Op::Less: return infix("<");
    case Op::LessEqual: return infix("<=");
    case Op::Select: return strformat("{} ? {} : {}", x, values[1], values[2]);
    case Op::Threefry: return call("threefry");
    default: fail<BackendError>("the cuda backend has no expression for {}", ir::primitive(op).name);
  }
}

}  // namespace cornu::cuda
