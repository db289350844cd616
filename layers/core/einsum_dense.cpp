#include <cornu/core/format.h>
#include <cornu/core/ops/operators.h>
#include <cornu/core/ops/products.h>
#include <cornu/layers/core/einsum_dense.h>
#include <cornu/layers/kernel_options.h>

#include <algorithm>

namespace cornu::layers {
namespace {

const Registration kEinsumDense([] { register_builtin<EinsumDense>("keras.layers", "EinsumDense"); });

constexpr size_t kNowhere = std::string_view::npos;

/// The letters of an equation's three terms, and where the input and the output have "...".
struct Terms {
  std::string_view input;
  std::string_view kernel;
  std::string_view output;
  bool leading_dots = false;
  bool trailing_dots = false;
};

bool are_distinct_letters(std::string_view term) {
  return !term.empty() && std::ranges::all_of(term, [&](char c) {
    return ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) && term.find(c) == term.rfind(c);
  });
}

Terms parse_terms(std::string_view equation) {
  constexpr std::string_view kDots = "...";
  const size_t comma = equation.find(',');
  const size_t arrow = equation.find("->", comma);
  Terms terms;
  if (arrow != kNowhere) {
    terms = {equation.substr(0, comma), equation.substr(comma + 1, arrow - comma - 1), equation.substr(arrow + 2)};
  }
  terms.leading_dots = terms.input.starts_with(kDots) && terms.output.starts_with(kDots);
  terms.trailing_dots = !terms.leading_dots && terms.input.ends_with(kDots) && terms.output.ends_with(kDots);
  for (std::string_view* term : {&terms.input, &terms.output}) {
    if (terms.leading_dots) term->remove_prefix(kDots.size());
    if (terms.trailing_dots) term->remove_suffix(kDots.size());
  }
  if (!are_distinct_letters(terms.input) || !are_distinct_letters(terms.kernel) ||
      !are_distinct_letters(terms.output)) {
    fail(R"(EinsumDense: equation must be like "ab,bc->ac", "...b,bc->...c" or "ab...,bc->ac...", got "{}")", equation);
  }
  return terms;
}

/// Refuses a letter of `letters` that is in neither of the other terms.
void require_letters(std::string_view equation, std::string_view what, std::string_view letters, std::string_view first,
                     std::string_view second = {}) {
  for (const char letter : letters) {
    if (first.find(letter) == kNowhere && second.find(letter) == kNowhere) {
      fail(R"(EinsumDense: the letter "{}" of {} has no size in the equation "{}")", std::string(1, letter), what,
           equation);
    }
  }
}

/// A variance-scaling initializer that knows which of the kernel's axes make its fan-in and which its fan-out.
Ref<Initializer> with_fans(const Ref<Initializer>& initializer, const Ints& input_axes, const Ints& output_axes) {
  const Initializer* object = initializer.get();
  if (object == nullptr || detail::find_class(typeid(*object)) == nullptr) return initializer;
  Config arguments = object->get_config();
  const Config* given = arguments.find("input_axes");
  if (given == nullptr || !given->is_null()) return initializer;
  arguments.set("input_axes", write_config(input_axes));
  arguments.set("output_axes", write_config(output_axes));
  Config saved = write_config(initializer);
  saved.set("config", std::move(arguments));
  return read_config<Ref<Initializer>>(saved);
}

}  // namespace

EinsumDense::EinsumDense(std::string equation, Shape output_shape, const EinsumDenseOptions& options)
    : Layer(options), equation_(std::move(equation)), output_shape_(std::move(output_shape)), options_(options) {
  check_argument("EinsumDense", "output_shape", write_config(output_shape_), rules::kPositive);
  const Terms terms = parse_terms(equation_);
  require_letters(equation_, "the output", terms.output, terms.input, terms.kernel);
  require_letters(equation_, "the kernel", terms.kernel, terms.input, terms.output);
  require_letters(equation_, "bias_axes", options.bias_axes.value_or(""), terms.output);
  set_input_spec({.min_rank = std::ssize(terms.input)});
}

EinsumDense EinsumDense::from_config(const Config& config) {
  ConfigReader reader(config);
  auto equation = reader.take<std::string>("equation");
  auto output_shape = reader.take<Shape>("output_shape");
  reader.allow({{"quantization_config", {}}, {"lora_rank", {}}, {"lora_alpha", {}}, {"gptq_unpacked_column_size", {}}});
  return {std::move(equation), std::move(output_shape), reader.finish<EinsumDenseOptions>()};
}

Config EinsumDense::get_config() const {
  Config config = Layer::get_config();
  config.set("output_shape", write_config(output_shape_));
  config.set("equation", equation_);
  config = write_options(options_, std::move(config));
  config.set("activity_regularizer", write_config(activity_regularizer()));
  config.set("quantization_config", {});
  return config;
}

void EinsumDense::build(const SpecTree& inputs) {
  const Terms terms = parse_terms(equation_);
  const Shape& shape = inputs.leaf().shape;
  const int64_t elided = shape.rank() - std::ssize(terms.input);
  if (elided > 0 && !terms.leading_dots && !terms.trailing_dots) {
    fail(R"(the equation "{}" needs an input of rank {}, got shape {})", equation_, terms.input.size(), shape);
  }
  const int64_t first = terms.leading_dots ? elided : 0;
  const auto input_axis = [&](char letter) { return first + static_cast<int64_t>(terms.input.find(letter)); };

  // A size for each of the output's letters, of which the first is the batch unless "..." holds that.
  Ints sizes = output_shape_.dims();
  if (first == 0) sizes.insert(sizes.begin(), kUnknown);
  if (sizes.size() != terms.output.size()) {
    fail(R"(the output_shape {} does not fit the equation "{}" on an input of shape {})", output_shape_, equation_,
         shape);
  }
  InputSpec spec{.rank = shape.rank()};
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (terms.input.find(terms.output[i]) == kNowhere || sizes[i] == kUnknown) continue;
    spec.axes.emplace_back(input_axis(terms.output[i]), sizes[i]);
  }
  spec.check(inputs);

  // The size of a weight's axis, to which later inputs are held.
  const auto size_of_letter = [&](char letter) {
    const size_t in_output = terms.output.find(letter);
    int64_t size = in_output == kNowhere ? kUnknown : sizes[in_output];
    if (size == kUnknown && terms.input.find(letter) != kNowhere) {
      size = shape[input_axis(letter)];
      spec.axes.emplace_back(input_axis(letter), size);
    }
    if (size == kUnknown) {
      fail(R"(the size of "{}" in "{}" must be known, got the input shape {} and the output_shape {})",
           std::string(1, letter), equation_, shape, output_shape_);
    }
    return size;
  };

  Ints kernel_shape;
  Ints fan_in;
  Ints fan_out;
  for (const char letter : terms.kernel) {
    (terms.output.find(letter) == kNowhere ? fan_in : fan_out).push_back(std::ssize(kernel_shape));
    kernel_shape.push_back(size_of_letter(letter));
  }
  WeightOptions how = kernel_options(options_);
  how.initializer = with_fans(how.initializer, fan_in, fan_out);
  kernel_ = add_weight("kernel", kernel_shape, how);

  if (const std::string letters = options_.bias_axes.value_or(""); !letters.empty()) {
    Ints bias_shape;
    for (const char letter : terms.output.substr(terms.output.find_first_of(letters))) {
      bias_shape.push_back(letters.find(letter) == kNowhere ? 1 : size_of_letter(letter));
    }
    if (terms.trailing_dots) bias_shape.resize(bias_shape.size() + static_cast<size_t>(elided), 1);
    bias_ = add_weight("bias", bias_shape, bias_options(options_));
  }
  set_input_spec(std::move(spec));
}

TensorTree EinsumDense::call(const TensorTree& inputs, const CallOptions& /*options*/) {
  const Tensor product = ops::einsum(equation_, inputs.leaf(), kernel_.value());
  return options_.activation(bias_.defined() ? product + bias_ : product);
}

}  // namespace cornu::layers
