// Writes tables.

#include <cornu/core/format.h>
#include <cornu/core/io/atomic_file.h>
#include <cornu/trainer/data/csv.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace cornu::data {
namespace {

/// Whether a spreadsheet would compute it. A lone sign and a signed number, which are common labels, are safe.
bool looks_like_formula(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (text.size() < 2 || text.find_first_of("=+-@") != 0) return false;
  return text[0] == '=' || text[0] == '@' || text.find_first_not_of("0123456789.", 1) != std::string_view::npos;
}

void append_text_cell(std::string& line, std::string_view text) {
  const bool quoted = text.empty() || text.find_first_of(",;|\"\t\r\n") != std::string_view::npos;
  if (quoted) line += '"';
  if (looks_like_formula(text)) line += '\'';
  for (const char c : text) line.append(c == '"' ? 2 : 1, c);
  if (quoted) line += '"';
}

template <class T>
void append_number_cell(std::string& line, T value) {
  std::array<char, 32> text{};
  line.append(text.data(), std::to_chars(text.data(), text.data() + text.size(), +value).ptr);
}

}  // namespace

void save_csv(const std::string& path, const Tensor& values, const SaveCsvOptions& options) {
  const auto& header = options.header;
  const auto& row_names = options.row_names;
  const auto& labels = options.labels;
  constexpr size_t kFlushAt = size_t{1} << 16;
  if (values.rank() == 0) fail("{}: a table needs samples on the first axis, got a lone number", path);
  const auto rows = static_cast<size_t>(values.dim(0));
  const auto width = static_cast<size_t>(values.shape().with(0, 1).numel());
  const size_t columns = width + (labels.empty() ? 0 : 1) + (row_names.empty() ? 0 : 1);
  if (width == 0) fail("{}: a table needs at least one column, got shape {}", path, values.shape());
  if (!header.empty() && header.size() != columns) {
    fail("{}: the header has {} names for {} columns", path, header.size(), columns);
  }
  if (!labels.empty() && labels.size() != rows) fail("{}: got {} labels for {} rows", path, labels.size(), rows);
  if (!row_names.empty() && row_names.size() != rows)
    fail("{}: got {} names for {} rows", path, row_names.size(), rows);

  io::AtomicFile file(path);
  std::string text;
  for (size_t column = 0; column < header.size(); ++column) {
    append_text_cell(text, header[column]);
    text += column + 1 < columns ? ',' : '\n';
  }
  with_type(values.dtype(), [&]<class T>(T) {
    const std::span<const T> all = values.data<T>();
    for (size_t row = 0; row < rows; ++row) {
      if (!row_names.empty()) {
        append_text_cell(text, row_names[row]);
        text += ',';
      }
      for (size_t column = 0; column < width; ++column) {
        append_number_cell(text, all[(row * width) + column]);
        if (column + 1 < width || !labels.empty()) text += ',';
      }
      if (!labels.empty()) append_text_cell(text, labels[row]);
      text += '\n';
      if (text.size() >= kFlushAt) file.write(std::exchange(text, {}));
    }
  });
  file.write(text);
  file.commit();
}

}  // namespace cornu::data
