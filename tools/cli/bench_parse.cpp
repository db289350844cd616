// Layers and shapes from their text on the command line.

#include <cornu/core/format.h>
#include <cornu/tools/cli/bench_session.h>
#include <cornu/tools/cli/literals.h>
#include <cornu/trainer/saving/json.h>

#include <algorithm>

namespace cornu::cli {
namespace {

/// Literals with commas between them, which may end in one and stand in parentheses.
std::optional<Config> parse_literals(std::string_view text) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  Config list = Config::list();
  while (!text.empty()) {
    const size_t length = std::min(text.find(','), text.size());
    const std::optional<Config> item = parse_literal(text.substr(0, length));
    if (!item) return std::nullopt;
    list.push_back(*item);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return list;
}

Config parse_argument_value(std::string_view text) {
  if (text.find_first_of("[{\"") == 0) return saving::parse_json(text);
  if (const std::optional<Config> literal = parse_literal(text)) return *literal;
  return parse_literals(text).value_or(text);
}

TensorSpec parse_input_shape(std::string_view text, int64_t batch_size, DType dtype) {
  const size_t colon = text.find(':');
  const std::optional<Config> sizes = parse_literals(text.substr(0, colon));
  const auto is_size = [](const Config& size) { return size.kind() == Config::Kind::Int && size.as_int() > 0; };
  if (!sizes || !std::ranges::all_of(sizes->items(), is_size)) {
    fail(R"(--input-shape: expected sizes from 1 up, such as 28,28,1 or 80:int32, got "{}")", text);
  }
  Ints dims = read_config<Ints>(*sizes);
  dims.insert(dims.begin(), batch_size);
  return {dims, colon == std::string_view::npos ? dtype : parse_dtype(text.substr(colon + 1))};
}

}  // namespace

SpecTree parse_input_shapes(const std::vector<std::string>& shapes, int64_t batch_size,
                            const std::vector<DType>& types) {
  std::vector<TensorSpec> specs;
  for (size_t i = 0; i < shapes.size(); ++i) {
    specs.push_back(parse_input_shape(shapes[i], batch_size, i < types.size() ? types[i] : DType::Float32));
  }
  return specs.size() == 1 ? SpecTree(specs[0]) : SpecTree(specs);
}

Ref<Layer> parse_layer(const std::string& name, const std::vector<std::string>& arguments) {
  Config config = Config::dict();
  for (const std::string_view argument : arguments) {
    const size_t sign = argument.find('=');
    if (sign == 0 || sign == std::string_view::npos || sign + 1 == argument.size()) {
      fail(R"({}: expected an argument such as units=8, got "{}")", name, argument);
    }
    const std::string_view key = argument.substr(0, sign);
    if (config.find(key) != nullptr) fail("{}: {} is given twice", name, key);
    try {
      config.set(key, parse_argument_value(argument.substr(sign + 1)));
    } catch (Error& error) {
      error.add_subject(strformat("{}: {}", name, key));
      throw;
    }
  }
  return read_config<Ref<Layer>>(Config::dict({{"class_name", name}, {"config", config}}));
}

}  // namespace cornu::cli
