#include <cornu/core/format.h>
#include <cornu/core/ir/graph.h>

#include <cstring>

namespace cornu::ir {
namespace {

constexpr size_t kSmallConstantBytes = 256;

std::string_view small_bytes(const Tensor& value) {
  const Buffer& buffer = value.buffer();
  return buffer.size() <= kSmallConstantBytes ? std::string_view(buffer.as<char>(), buffer.size()) : std::string_view();
}

size_t hash_ints(const Ints& values) {
  size_t hash = values.size();
  for (const int64_t value : values) hash = (hash * 1000003) + static_cast<size_t>(value);
  return hash;
}

struct AttributePrinter {
  std::string operator()(std::monostate /*none*/) const { return {}; }
  std::string operator()(const attr::Constant& a) const { return to_string(a.value); }
  std::string operator()(const attr::Result& /*shown with the results*/) const { return {}; }
  std::string operator()(const attr::Axes& a) const { return strformat("axes=[{}]", join(a.axes)); }
  std::string operator()(const attr::Pieces& a) const { return strformat("axis={}", a.axis); }
  std::string operator()(const attr::Strided& a) const {
    return strformat("start=[{}] step=[{}]", join(a.start), join(a.step));
  }
  std::string operator()(const attr::MatMul& a) const {
    return strformat("{}{}{}", a.transpose_a ? 'T' : 'N', a.transpose_b ? 'T' : 'N',
                     a.fits_bfloat16 ? " bfloat16" : "");
  }
  std::string operator()(const attr::Window& a) const {
    return strformat("size={} stride={} dilation={} pad={}:{} groups={}{}", join(a.size, "x"), join(a.stride, "x"),
                     join(a.dilation, "x"), join(a.pad_low, "x"), join(a.pad_high, "x"), a.groups,
                     a.fits_bfloat16 ? " bfloat16" : "");
  }
  std::string operator()(const attr::Message& a) const { return strformat("\"{}\"", a.text); }
  std::string operator()(const attr::Scan& a) const {
    return strformat("length={} carries={} sliced={}{}", a.length, a.carries, a.sliced, a.reverse ? " reverse" : "");
  }
  std::string operator()(const attr::Cond& /*only graphs*/) const { return {}; }
  std::string operator()(const attr::Call& /*only a graph*/) const { return {}; }
  std::string operator()(const attr::Rule& /*only code*/) const { return {}; }
  std::string operator()(const attr::Composite& a) const { return strformat("[{}] [{}]", join(a.ints), join(a.reals)); }
};

}  // namespace

bool attr::Constant::operator==(const Constant& other) const {
  if (value.spec() != other.value.spec()) return false;
  return value.buffer().size() <= kSmallConstantBytes ? small_bytes(value) == small_bytes(other.value)
                                                      : value.buffer().data() == other.value.buffer().data();
}

bool attr::Scan::operator==(const Scan& other) const {
  return carries == other.carries && sliced == other.sliced && length == other.length && reverse == other.reverse &&
         (body == other.body || *body == *other.body);
}

bool attr::Call::operator==(const Call& other) const { return *body == *other.body; }

Ints attr::Window::output() const {
  Ints sizes(input.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int64_t room = input[i] + pad_low[i] + pad_high[i] - (dilation[i] * (size[i] - 1)) - 1;
    sizes[i] = room < 0 ? 0 : (room / stride[i]) + 1;
  }
  return sizes;
}

int64_t attr::Window::taps() const { return Shape(size).numel(); }

std::string to_string(const Attributes& attributes) { return std::visit(AttributePrinter(), attributes); }

size_t hash_of(const Attributes& attributes) {
  if (const auto* a = std::get_if<attr::Constant>(&attributes))
    return std::hash<std::string_view>()(small_bytes(a->value));
  if (const auto* a = std::get_if<attr::Result>(&attributes)) return hash_ints(a->spec.shape.dims());
  if (const auto* a = std::get_if<attr::Axes>(&attributes)) return hash_ints(a->axes);
  if (const auto* a = std::get_if<attr::Strided>(&attributes)) return hash_ints(a->start);
  if (const auto* a = std::get_if<attr::Call>(&attributes)) return a->body->value_count();
  return attributes.index();
}

}  // namespace cornu::ir
