#include <cornu/core/format.h>
#include <cornu/trainer/data/csv/records.h>
#include <cornu/trainer/data/csv/text.h>

#include <algorithm>

namespace cornu::data::csv {

std::string Cell::name() const {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    plain += text[i];
    if (quoted && text[i] == '"') ++i;
  }
  return tidy(plain);
}

size_t Record::filled() const {
  return static_cast<size_t>(std::ranges::count_if(cells, [](const Cell& cell) { return !cell.text.empty(); }));
}

size_t Record::width() const {
  size_t count = cells.size();
  while (count > 0 && cells[count - 1].text.empty()) --count;
  return count;
}

bool RecordReader::skip_line() {
  if (rest_.empty()) return false;
  rest_.remove_prefix(peek_line().size());
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<size_t>(rest_.size(), 1));
  ++line_;
  return true;
}

bool RecordReader::next(Record& record) {
  for (record.follows_blank = false; !rest_.empty(); record.follows_blank = true) {
    record.cells.assign(1, read_cell());
    while (rest_.starts_with(delimiter_)) {
      rest_.remove_prefix(1);
      record.cells.push_back(read_cell());
    }
    skip_line();
    // A lone pair of quotes is how a table with one column writes an empty cell.
    if (record.width() > 0 || (record.cells.size() == 1 && record.cells[0].quoted)) return true;
  }
  return false;
}

size_t RecordReader::skip_padding(size_t at) const {
  while (at < rest_.size() && (rest_[at] == ' ' || rest_[at] == '\t') && rest_[at] != delimiter_) ++at;
  return at;
}

Cell RecordReader::read_cell() {
  Cell cell{.line = line_};
  rest_.remove_prefix(skip_padding(0));
  if (rest_.starts_with('"') && read_quoted(cell)) return cell;
  size_t end = 0;
  while (end < rest_.size() && !ends_cell(rest_[end])) ++end;
  cell.text = trim(rest_.substr(0, end));
  rest_.remove_prefix(end);
  return cell;
}

bool RecordReader::read_quoted(Cell& cell) {
  size_t close = rest_.find('"', 1);
  while (close != std::string_view::npos && rest_.substr(close).starts_with("\"\"")) close = rest_.find('"', close + 2);
  if (close == std::string_view::npos) {
    fail<FileError>("{}, line {}: the quote that opens {} is never closed", file_, line_,
                    excerpt(peek_line().substr(1)));
  }
  const std::string_view inside = rest_.substr(1, close - 1);
  const size_t end = skip_padding(close + 1);
  // Text after the closing quote: the quotes are part of the cell, as in a title.
  if (end < rest_.size() && !ends_cell(rest_[end])) return false;
  line_ += std::max(std::ranges::count(inside, '\n'), std::ranges::count(inside, '\r'));
  cell.text = trim(inside);
  cell.quoted = true;
  rest_.remove_prefix(end);
  return true;
}

}  // namespace cornu::data::csv
