#include <cornu/core/partition/division.h>

#include <algorithm>

namespace cornu::partition {
namespace {

using ir::Op;

/// Gathering up to so many elements of each row costs next to nothing.
constexpr int64_t kFewElements = 16;

/// The form of a row of the value, or with -1 for `axes`, of a stack of it.
Form without_axes(Form form, int64_t axes) {
  if (form.is_split()) form.axis -= axes;
  return form;
}

}  // namespace

Division::Division(const ir::Graph& graph, const Forms& parameters, int64_t rows)
    : graph_(&graph),
      rows_(rows),
      parameters_(parameters),
      uses_(graph.value_count()),
      forms_(graph.value_count()),
      wanted_(graph.value_count()) {
  for (const ir::Value value : graph.results()) ++uses_[value];
  for (const ir::Node& node : graph.nodes()) {
    for (const ir::Value value : node.inputs) ++uses_[value];
  }
  for (size_t i = 0; i < parameters.size(); ++i) forms_[graph.parameters()[i]] = parameters[i];
  for (const ir::Node& node : graph.nodes()) {
    const Way& way = ways_.emplace_back().emplace_back(choose_way(node));
    for (size_t i = 0; i < node.outputs.size(); ++i) forms_[node.outputs[i]] = way.forms[node.inputs.size() + i];
  }
}

Forms Division::forms_of(const ir::Values& values) const {
  Forms forms;
  for (const ir::Value value : values) forms.push_back(forms_[value]);
  return forms;
}

Forms Division::result_forms() const { return results_ ? *results_ : forms_of(graph_->results()); }

Division::Way Division::choose_way(const ir::Node& node) {
  const auto split_size = [&](ir::Value value) {
    return forms_[value].is_split() ? graph_->spec(value).shape.numel() : -1;
  };
  const auto largest = std::ranges::max_element(node.inputs, {}, split_size);
  const Way whole{Forms(node.inputs.size() + node.outputs.size())};
  if (largest == node.inputs.end() || split_size(*largest) < 0) return keep_partial(node).value_or(whole);

  std::optional<Way> way;
  if (node.primitive->fusion == ir::Fusion::Control) {
    way = node.op() == Op::Scan ? divide_scan(node) : divide_cond(node);
  } else if (std::optional<Forms> forms =
                 forms_around(*graph_, node, largest - node.inputs.begin(), forms_[*largest], rows_)) {
    way = Way{std::move(*forms)};
  }
  if (!way && split_size(*largest) > kFewElements * rows_) costly_mixer_ = &node;
  return std::move(way).value_or(whole);
}

// So a weight's gradient is summed across the ranks once, however many uses or steps of a loop add to it.
std::optional<Division::Way> Division::keep_partial(const ir::Node& node) const {
  const Op op = node.op();
  const bool adds = op == Op::Add || op == Op::Sub;
  if (!adds && op != Op::Neg && op != Op::Reshape && op != Op::Transpose && op != Op::ReduceSum) return std::nullopt;
  bool any = false;
  for (const ir::Value value : node.inputs) {
    if (!forms_[value].is_partial()) continue;
    if (uses_[value] > 1 || (adds && graph_->spec(value) != graph_->spec(node.outputs[0]))) return std::nullopt;
    any = true;
  }
  return any ? std::optional(Way{Forms(node.inputs.size() + 1, {Form::Kind::Partial})}) : std::nullopt;
}

std::optional<Division::Way> Division::divide_scan(const ir::Node& node) const {
  const auto& scan = node.get<ir::attr::Scan>();
  const auto sliced = [&](size_t i) { return i >= scan.carries && i < scan.carries + scan.sliced ? 1 : 0; };
  Forms parameters = forms_of(node.inputs);
  for (size_t i = 0; i < parameters.size(); ++i) {
    parameters[i] = parameters[i].is_split() ? without_axes(parameters[i], sliced(i)) : Form();
    if (parameters[i].axis < 0) return std::nullopt;
  }
  // A carry that starts whole takes the form that the body gives it.
  while (true) {
    Division body(*scan.body, parameters, rows_);
    Forms results = body.result_forms();
    for (size_t i = 0; i < scan.carries; ++i) {
      if (parameters[i].is_whole()) parameters[i] = results[i];
      results[i] = parameters[i];
    }
    if (parameters != body.parameter_forms()) continue;
    body.want_results(results);
    if (body.communicates()) return std::nullopt;
    Way way;
    for (size_t i = 0; i < parameters.size(); ++i) way.forms.push_back(without_axes(parameters[i], -sliced(i)));
    for (size_t i = 0; i < results.size(); ++i)
      way.forms.push_back(without_axes(results[i], i < scan.carries ? 0 : -1));
    way.regions.push_back(std::move(body));
    return way;
  }
}

std::optional<Division::Way> Division::divide_cond(const ir::Node& node) const {
  Way way{forms_of(node.inputs)};
  std::ranges::replace_if(way.forms, &Form::is_partial, Form());
  Forms results(node.outputs.size());
  for (const ir::Graph* branch : ir::regions(node)) {
    const Forms own =
        way.regions.emplace_back(*branch, Forms(way.forms.begin() + 1, way.forms.end()), rows_).result_forms();
    for (size_t i = 0; i < own.size(); ++i) {
      if (results[i].is_whole()) results[i] = own[i];
    }
  }
  for (Division& branch : way.regions) {
    branch.want_results(results);
    if (branch.communicates()) return std::nullopt;
  }
  way.forms.insert(way.forms.end(), results.begin(), results.end());
  return way;
}

void Division::want(ir::Value value, const Form& form) {
  if (std::ranges::count(wanted_[value], form) == 0) wanted_[value].push_back(form);
  if (form != forms_[value] && !forms_[value].is_whole()) communicates_ = true;
}

/// For a whole result of which only shares are wanted, a way to compute each. None if it is to be computed whole.
std::vector<Division::Way> Division::narrow_ways(const ir::Node& node) const {
  if (node.outputs.size() != 1 || !forms_[node.outputs[0]].is_whole() || ir::has_effect(node)) return {};
  std::vector<Way> ways;
  for (const Form& form : wanted_[node.outputs[0]]) {
    std::optional<Forms> forms =
        form.is_split() ? forms_around(*graph_, node, node.inputs.size(), form, rows_) : std::nullopt;
    if (!forms) return {};
    ways.push_back({std::move(*forms)});
  }
  return ways;
}

void Division::want_results(Forms forms) {
  for (size_t i = 0; i < forms.size(); ++i) want(graph_->results()[i], forms[i]);
  results_ = std::move(forms);
  for (size_t position = ways_.size(); position-- > 0;) {
    const ir::Node& node = graph_->nodes()[position];
    if (std::vector<Way> narrow = narrow_ways(node); !narrow.empty()) ways_[position] = std::move(narrow);
    for (const Way& way : ways_[position]) {
      for (size_t i = 0; i < node.inputs.size(); ++i) want(node.inputs[i], way.forms[i]);
      // A check that fails must fail on every rank.
      if (node.op() == Op::Check && way.forms[0].is_split()) communicates_ = true;
    }
  }
}

}  // namespace cornu::partition
