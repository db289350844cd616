#include <cornu/core/format.h>
#include <cornu/trainer/data/csv/layout.h>
#include <cornu/trainer/data/csv/number.h>
#include <cornu/trainer/data/csv/text.h>

#include <algorithm>
#include <unordered_set>

namespace cornu::data::csv {
namespace {

using Sample = std::vector<Record>;

/// The first rows. A broken quote ends them; it is reported when the data is read.
Sample read_sample(RecordReader reader) {
  constexpr size_t kSampleRows = 200;
  Sample sample;
  try {
    for (Record record; sample.size() < kSampleRows && reader.next(record);) sample.push_back(record);
  } catch (const FileError&) {
    return sample;
  }
  return sample;
}

/// Among the characters that split most rows, the one that leaves the most text readable as numbers.
char find_delimiter(RecordReader reader, const CsvFormat& format) {
  char best = kNoDelimiter;
  int64_t best_score = -1;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    reader.set_delimiter(delimiter);
    const Sample sample = read_sample(reader);
    size_t split = 0;
    int64_t score = 0;
    bool quotes = false;
    for (const Record& record : sample) {
      split += record.cells.size() > 1 ? 1 : 0;
      for (const Cell& cell : record.cells) {
        score += parse_number(cell.text) ? std::ssize(cell.text) + 1 : 0;
        quotes = quotes || (cell.quoted && cell.text.find(delimiter) != std::string_view::npos);
      }
    }
    if (format.decimal == delimiter && !quotes) continue;
    if (split > 0 && (2 * split >= sample.size() || sample.back().cells.size() > 1) && score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

/// Tells rows of data from headers and titles, by comparing them with the later half of the sample.
class RowJudge {
 public:
  explicit RowJudge(const Sample& sample) {
    std::vector<int> votes;
    std::vector<std::pair<size_t, size_t>> sizes;
    for (const Record& record : std::span(sample).subspan(sample.size() / 2)) {
      sizes.emplace_back(record.filled(), record.width());
      votes.resize(std::max(votes.size(), record.cells.size()));
      for (size_t column = 0; column < record.cells.size(); ++column) {
        const std::string_view text = record.cells[column].text;
        if (!marks_missing(text)) votes[column] += parse_number(text) ? 2 : -1;
      }
    }
    for (const int vote : votes) numeric_.push_back(vote > 0);
    std::ranges::sort(sizes);
    usual_filled_ = sizes[sizes.size() / 2].first;
    usual_width_ = std::max<size_t>(sizes[sizes.size() / 2].second, 1);
  }

  size_t usual_width() const { return usual_width_; }
  bool is_mostly_filled(const Record& record) const { return 2 * record.filled() > usual_filled_; }
  /// The first name may be missing, as it is above row names.
  bool spans_table(const Record& record) const {
    return record.filled() + (record.cells[0].text.empty() ? 1 : 0) >= usual_filled_;
  }
  bool looks_like_data(const Record& record) const {
    const Counts counts = count(record);
    return counts.numbers > 0 && counts.words == 0 && is_mostly_filled(record);
  }
  bool looks_like_header(const Record& record) const {
    const Counts counts = count(record);
    const bool any_numeric = std::ranges::find(numeric_, true) != numeric_.end();
    return counts.numbers + counts.near_numbers == 0 && (counts.words > 0 || !any_numeric) && spans_table(record);
  }

 private:
  /// What a row has in the columns of numbers.
  struct Counts {
    size_t numbers = 0;
    size_t words = 0;
    size_t near_numbers = 0;  ///< Those of the words that are no names, such as "$5".
  };

  Counts count(const Record& record) const {
    Counts counts;
    for (size_t column = 0; column < std::min(numeric_.size(), record.cells.size()); ++column) {
      const std::string_view text = record.cells[column].text;
      if (!numeric_[column] || marks_missing(text)) continue;
      ++(parse_number(text) ? counts.numbers : counts.words);
      if (is_decorated_number(text) || text == "inf" || text == "-inf") ++counts.near_numbers;
    }
    return counts;
  }

  std::vector<bool> numeric_;
  size_t usual_filled_ = 0;
  size_t usual_width_ = 0;
};

std::vector<std::string> names_in(const Record& header) {
  std::vector<std::string> names;
  for (const Cell& cell : header.cells) names.push_back(cell.name());
  if (names[0].starts_with("# ")) names[0].erase(0, 2);  // As numpy.savetxt writes a header.
  return names;
}

bool has_names(const Record& record, const std::vector<std::string>& expected) {
  if (expected.empty()) return false;
  std::unordered_set<std::string> present;
  for (const std::string& name : names_in(record)) present.insert(fold(name));
  return std::ranges::all_of(expected, [&](const std::string& name) { return present.contains(fold(name)); });
}

/// The header's place in the sample. Only rows above `first_plain`, or that row itself, can be it.
std::optional<size_t> find_header(const Sample& sample, const RowJudge& judge, size_t first_plain,
                                  const std::vector<std::string>& expected) {
  std::optional<size_t> by_name;
  std::optional<size_t> by_look;
  bool block_has_header = false;
  for (size_t row = 0; row < sample.size() && row <= first_plain; ++row) {
    if (judge.is_mostly_filled(sample[row]) && has_names(sample[row], expected)) by_name = row;
    // A blank row sets a title apart. Within a block, the rows below the header are data, and faults if they are not.
    if (sample[row].follows_blank || sample[row].filled() == 0) block_has_header = false;
    if (!block_has_header && judge.looks_like_header(sample[row])) {
      by_look = row;
      block_has_header = true;
    }
  }
  return by_name ? by_name : by_look;
}

/// Whether the first row counts 0, 1, 2 above fractions, as when pandas writes columns that have no names.
bool starts_with_column_numbers(const Sample& sample) {
  constexpr size_t kFewestRows = 4;
  if (sample.size() < kFewestRows) return false;
  bool above_fractions = false;
  size_t next = 0;
  for (size_t column = 0; column < sample[0].cells.size(); ++column) {
    if (!parse_number(sample[0].cells[column].text)) continue;
    if (sample[0].cells[column].text != std::to_string(next++)) return false;
    above_fractions = above_fractions || std::ranges::all_of(std::span(sample).subspan(1), [&](const Record& record) {
                        const auto number =
                            column < record.cells.size() ? parse_number(record.cells[column].text) : std::nullopt;
                        return number && number->decimal != 0;
                      });
  }
  return above_fractions;
}

void check_format(const CsvFormat& format) {
  if (format.decimal && *format.decimal != '.' && *format.decimal != ',') {
    fail("decimal must be '.' or ',', got '{}'", *format.decimal);
  }
  if (format.delimiter && std::string_view("\"\r\n").find(*format.delimiter) != std::string_view::npos) {
    fail("the delimiter can't be a quote or a line end");
  }
  if (format.skip_lines < 0) fail("skip_lines must be 0 or more, got {}", format.skip_lines);
}

/// Passes over what `format` says to, and over Excel's line "sep=;". Returns the delimiter.
char read_prologue(RecordReader& reader, const CsvFormat& format) {
  check_format(format);
  for (int64_t left = format.skip_lines; left > 0 && reader.skip_line();) --left;
  std::string_view line = reader.peek_line();
  if (line.size() == 7 && line.front() == '"' && line.back() == '"') line = line.substr(1, 5);
  if (line.size() == 5 && fold(line.substr(0, 4)) == "sep=") {
    reader.skip_line();
    return format.delimiter.value_or(line[4]);
  }
  return format.delimiter ? *format.delimiter : find_delimiter(reader, format);
}

}  // namespace

Layout find_layout(std::string_view text, std::string_view file, const CsvFormat& format,
                   const std::vector<std::string>& expected) {
  Layout layout{.data = RecordReader(text, file)};
  layout.delimiter = read_prologue(layout.data, format);
  layout.data.set_delimiter(layout.delimiter);
  Record record;
  const Sample sample = read_sample(layout.data);
  if (sample.empty() && !layout.data.next(record)) fail<FileError>("{}: the table is empty", file);

  const RowJudge judge(sample);
  const auto first_where = [&](auto test) {
    return static_cast<size_t>(std::ranges::find_if(sample, test) - sample.begin());
  };
  const size_t first_plain = first_where([&](const Record& row) { return judge.looks_like_data(row); });
  if (first_plain < sample.size()) layout.first_plain_line = sample[first_plain].line();

  std::optional<size_t> header;
  if (format.header != false) header = find_header(sample, judge, first_plain, expected);
  if (format.header == true && !header) header = first_where([&](const Record& row) { return judge.spans_table(row); });
  if (!format.header && !header && starts_with_column_numbers(sample)) {
    fail<FileError>(
        "{}, line {}, column 1: this row counts from 0, so it may be a header or data; say which with the "
        "option \"header\" (the command's --header or --no-header)",
        file, sample[0].line());
  }

  // A title is dropped only above a header. Above bare data it can't be told from a damaged row, unless it is a
  // comment.
  const size_t comments =
      first_where([](const Record& row) { return !row.cells[0].text.starts_with("# ") && row.cells[0].text != "#"; });
  for (size_t row = 0; row < (header ? *header + 1 : comments); ++row) layout.data.next(record);
  layout.has_header = header.has_value();
  if (header) {
    layout.names = names_in(record);
    layout.names.resize(record.width());
  } else {
    for (size_t column = 1; column <= judge.usual_width(); ++column) layout.names.push_back(std::to_string(column));
  }
  return layout;
}

}  // namespace cornu::data::csv
