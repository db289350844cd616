#pragma once
// Splits text into rows and cells.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cornu::data::csv {

/// A cell, as a view of the file's text.
struct Cell {
  std::string_view text;  ///< Trimmed, and without the quotes around it. Those inside it are still doubled.
  int64_t line = 0;
  bool quoted = false;

  /// The text as a name or a label.
  std::string name() const;
};

/// A row that is not blank.
struct Record {
  std::vector<Cell> cells;
  bool follows_blank = false;

  int64_t line() const { return cells.front().line; }
  /// The number of cells that are not empty.
  size_t filled() const;
  /// The number of cells up to the last that is not empty.
  size_t width() const;
};

/// The delimiter of a table with one column. The text holds no such character.
inline constexpr char kNoDelimiter = '\0';

/// A position in the text, which must outlive it. A copy goes on from the same place.
class RecordReader {
 public:
  RecordReader(std::string_view text, std::string_view file) : rest_(text), file_(file) {}

  void set_delimiter(char delimiter) { delimiter_ = delimiter; }
  /// The text up to the next line end.
  std::string_view peek_line() const { return rest_.substr(0, rest_.find_first_of("\r\n")); }
  /// Passes over one line, whatever quotes it has. False at the end.
  bool skip_line();
  /// Reads the next row that is not blank. False at the end.
  bool next(Record& record);

 private:
  Cell read_cell();
  bool read_quoted(Cell& cell);
  bool ends_cell(char c) const { return c == delimiter_ || c == '\n' || c == '\r'; }
  /// Where the first character from `at` on is that is no padding.
  size_t skip_padding(size_t at) const;

  std::string_view rest_;
  std::string_view file_;
  char delimiter_ = kNoDelimiter;
  int64_t line_ = 1;
};

}  // namespace cornu::data::csv
