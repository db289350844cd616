#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/models/model.h>

#include <algorithm>

namespace cornu {
namespace {

/// "1,234,567".
std::string with_commas(int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(static_cast<size_t>(at), ",");
  return digits;
}

int64_t count_values(const Variables& variables) {
  int64_t count = 0;
  for (const Variable& variable : variables) count += variable.shape().numel();
  return count;
}

/// Such as "Total params: 7,850 (30.66 KB)".
std::string total_line(std::string_view label, const Variables& variables) {
  double size = 0;
  for (const Variable& variable : variables) size += static_cast<double>(variable.spec().bytes());
  std::string_view unit = "B";
  for (const std::string_view larger : {"KB", "MB", "GB"}) {
    if (size < 1024) break;
    size /= 1024;
    unit = larger;
  }
  return strformat("{} params: {} ({:.2f} {})\n", label, with_commas(count_values(variables)), size, unit);
}

/// Columns as wide as their cells, with rules around the first row and after the last. The third is set to the right.
std::string as_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  size_t total = 3 * (widths.size() - 1);
  for (const size_t width : widths) total += width;
  const std::string rule = std::string(total, '-') + '\n';
  std::string text = rule;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += strformat(i == 2 ? "{:>{}}   " : "{:<{}}   ", row[i], widths[i]);
    text.append(line, 0, line.find_last_not_of(' ') + 1).append("\n");
    if (&row == &rows.front()) text += rule;
  }
  return text + rule;
}

}  // namespace

std::vector<Ref<Layer>> Model::layers() const {
  std::vector<Ref<Layer>> held;
  held.reserve(children().size());
  for (const Child& child : children()) {
    // Only a named attribute can repeat a layer.
    if (child.attribute.empty() || std::ranges::find(held, child.layer) == held.end()) {
      held.push_back(child.layer);
    }
  }
  return held;
}

Ref<Layer> Model::get_layer(std::string_view name) const {
  for (const Child& child : children()) {
    if (child.layer->name() == name) return child.layer;
  }
  std::vector<std::string> names;
  for (const Ref<Layer>& layer : layers()) names.push_back(layer->name());
  fail(R"({} has no layer "{}"; its layers are: {})", describe(), name, join(names));
}

Ref<Layer> Model::get_layer(int index) const {
  const std::vector<Ref<Layer>> held = layers();
  const auto count = std::ssize(held);
  if (index < -count || index >= count) fail("{} has {} layers, and so none at index {}", describe(), count, index);
  return held[static_cast<size_t>(index < 0 ? index + count : index)];
}

TensorTree Model::compute_mask(const TensorTree& /*inputs*/, const TensorTree& mask) {
  return supports_masking() ? mask : TensorTree();
}

std::vector<Model::SummaryRow> Model::summary_rows() const {
  std::vector<SummaryRow> rows;
  for (const Ref<Layer>& layer : layers()) rows.push_back({.name = layer->name(), .layer = layer});
  return rows;
}

std::string Model::summary_text() const {
  const std::vector<SummaryRow> rows = summary_rows();
  const bool branched = std::ranges::any_of(rows, [](const auto& row) { return !row.sources.empty(); });
  std::vector<std::vector<std::string>> cells{{"Layer (type)", "Output Shape", "Param #"}};
  if (branched) cells.front().emplace_back("Connected to");
  for (const SummaryRow& row : rows) {
    std::vector<Shape> shapes;
    row.outputs.for_each([&](const TensorSpec& spec) { shapes.push_back(spec.shape); });
    const Layer* layer = row.layer.get();
    std::string count = layer != nullptr ? with_commas(count_values(layer->weights())) : "0";
    if (layer != nullptr && !layer->built()) count += " (unbuilt)";
    cells.push_back({layer != nullptr ? strformat("{} ({})", row.name, class_name_of(typeid(*layer))) : row.name,
                     shapes.empty() ? "?" : join(shapes), count});
    if (branched) cells.back().push_back(join(row.sources));
  }
  return strformat("Model: \"{}\"\n", name()) + as_table(cells) + total_line("Total", weights()) +
         total_line("Trainable", trainable_weights()) + total_line("Non-trainable", non_trainable_weights());
}

void Model::summary() const { write_log(LogLevel::Output, summary_text()); }

}  // namespace cornu
