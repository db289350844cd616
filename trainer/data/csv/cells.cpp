#include <cornu/core/format.h>
#include <cornu/trainer/data/csv/cells.h>
#include <cornu/trainer/data/csv/text.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <unordered_set>

namespace cornu::data::csv {
namespace {

constexpr std::string_view kLabelAdvice =
    "correct it, or take every cell as a label with the option \"text_labels\" (the command's --text-labels)";
constexpr std::string_view kFillAdvice =
    ", or read the training table with the option \"fill_missing\" (the command's --fill-missing)";

std::string_view mark_name(char mark) { return mark == '.' ? "point" : "comma"; }

/// The first cell with each text, in the order of the rows.
std::vector<Cell> distinct_cells(const std::vector<Cell>& cells) {
  std::unordered_set<std::string_view> seen;
  std::vector<Cell> distinct;
  for (const Cell& cell : cells) {
    if (seen.insert(cell.text).second) distinct.push_back(cell);
  }
  return distinct;
}

/// Throws unless the cells are clearly labels, and not numbers with a slip or the same label in two spellings.
void check_labels(const std::vector<Cell>& distinct, const Cell& first_word, size_t column, const Locator& locator) {
  std::unordered_map<std::string, Cell> by_key;
  for (const Cell& cell : distinct) {
    if (marks_missing(cell.text)) {
      locator.refuse(cell.line, column, strformat("{} marks a missing value; {}", excerpt(cell.text), kLabelAdvice));
    }
    if (is_decorated_number(cell.text)) {
      locator.refuse(cell.line, column, strformat("{} is not a plain number; {}", excerpt(cell.text), kLabelAdvice));
    }
    if (parse_number(cell.text) && !is_truth_value(cell.text)) {
      locator.refuse(first_word.line, column,
                     strformat("{} is text, but {} on line {} is a number; {}", excerpt(first_word.text),
                               excerpt(cell.text), cell.line, kLabelAdvice));
    }
    const Cell& earlier = by_key.emplace(loose_key(cell.name()), cell).first->second;
    if (earlier.name() != cell.name()) {
      locator.refuse(cell.line, column,
                     strformat("{} is almost the same as {} on line {}; {}", excerpt(cell.text), excerpt(earlier.text),
                               earlier.line, kLabelAdvice));
    }
  }
}

}  // namespace

void Locator::refuse(int64_t line, size_t column, std::string_view fault) const {
  if (line == 0) fail("{}: {}: {}", file, excerpt(layout->names[column]), fault);
  const bool named = layout->has_header && column < layout->names.size() && !layout->names[column].empty();
  const std::string_view advice =
      line < layout->first_plain_line
          ? R"(. If this line is no data, see the options "header", "skip_lines", "delimiter" and "decimal" )"
            "(the command's --header or --no-header, --skip-lines, --delimiter and --decimal)"
          : "";
  fail<FileError>("{}, line {}, column {}{}: {}{}", file, line, column + 1,
                  named ? strformat(" ({})", excerpt(layout->names[column])) : "", fault, advice);
}

void Locator::refuse_missing(const Cell& cell, size_t column, bool could_fill) const {
  refuse(cell.line, column,
         strformat("{}; fill it in or remove the row{}",
                   cell.text.empty() ? "the cell is empty" : excerpt(cell.text) + " marks a missing value",
                   could_fill ? kFillAdvice : ""));
}

bool fits_type(double value, DType dtype) {
  // Halfway from the largest float32 to the next power of two: all below it round to a finite value.
  return std::abs(value) < (dtype == DType::Float32 ? 0x1.ffffffp127 : std::numeric_limits<double>::infinity());
}

NumberReader::NumberReader(const Locator& locator, std::optional<char> decimal, DType dtype)
    : locator_(locator), dtype_(dtype), decimal_(decimal), groups_thousands_(decimal.has_value()) {}

void NumberReader::add(const Cell& cell, size_t column, Missing missing) {
  const std::optional<Number> number = parse_number(cell.text);
  if (!number) {
    if (!marks_missing(cell.text))
      locator_.refuse(cell.line, column, strformat("{} is not a number", excerpt(cell.text)));
    if (missing != Missing::Fill) locator_.refuse_missing(cell, column, missing == Missing::CouldFill);
    values_.push_back(std::numeric_limits<double>::quiet_NaN());
    return;
  }
  if (!fits_type(number->value, dtype_)) {
    locator_.refuse(cell.line, column, strformat("{} is too large for {}", excerpt(cell.text), dtype_));
  }
  if (number->ambiguous) {
    Doubt& doubt = doubts_[number->decimal == '.' ? 0 : 1];
    if (doubt.places.empty()) doubt.first = {cell, column};
    doubt.places.push_back(values_.size());
  } else if (number->decimal != 0) {
    note_decimal(*number, {cell, column});
  }
  values_.push_back(number->value);
}

void NumberReader::note_decimal(const Number& number, const Witness& witness) {
  groups_thousands_ = groups_thousands_ || number.grouped;
  if (!decimal_) {
    decimal_ = number.decimal;
    decimal_witness_ = witness;
  }
  if (*decimal_ == number.decimal) return;
  const std::string other =
      decimal_witness_ ? strformat("{} on line {}", excerpt(decimal_witness_->cell.text), decimal_witness_->cell.line)
                       : "the option \"decimal\" (the command's --decimal)";
  locator_.refuse(witness.cell.line, witness.column,
                  strformat("{} is written for a decimal {}, but {} calls for a decimal {}", excerpt(witness.cell.text),
                            mark_name(number.decimal), other, mark_name(*decimal_)));
}

void NumberReader::settle(const Doubt& doubt, char mark) {
  if (doubt.places.empty() || decimal_ == mark) return;
  if (!decimal_ || !groups_thousands_) {
    locator_.refuse(doubt.first.cell.line, doubt.first.column,
                    strformat("the {} in {} may be decimal or group thousands; name the decimal mark with the option "
                              "\"decimal\" (the command's --decimal)",
                              mark_name(mark), excerpt(doubt.first.cell.text)));
  }
  for (const size_t place : doubt.places) values_[place] = std::round(values_[place] * 1000);
}

std::vector<double> NumberReader::finish() {
  // Where no number decides, the delimiter does: commas go with decimal points, and semicolons with decimal commas.
  const char delimiter = locator_.layout->delimiter;
  if (!decimal_ && delimiter == ';') decimal_ = ',';
  if (!decimal_ && delimiter != '\t') decimal_ = '.';
  settle(doubts_[0], '.');
  settle(doubts_[1], ',');
  return std::move(values_);
}

std::string loose_key(std::string_view label) {
  std::string key = fold(label);
  if (key.size() > 1 && key.ends_with('.')) key.pop_back();
  return key;
}

NameFinder::NameFinder(const std::vector<std::string>& names) {
  for (size_t place = 0; place < names.size(); ++place) {
    exact_.emplace(names[place], place);
    loose_.emplace(loose_key(names[place]), place);
  }
}

std::optional<size_t> NameFinder::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  const std::string key = loose_key(name);
  return loose_.count(key) == 1 ? std::optional(loose_.find(key)->second) : std::nullopt;
}

std::vector<std::string> find_labels(const std::vector<Cell>& cells, size_t column, bool as_written,
                                     const Locator& locator) {
  const auto first_word = std::ranges::find_if(
      cells, [&](const Cell& cell) { return as_written || (!marks_missing(cell.text) && !parse_number(cell.text)); });
  if (first_word == cells.end()) return {};
  const std::vector<Cell> distinct = distinct_cells(cells);
  std::vector<std::string> labels;
  for (const Cell& cell : distinct) {
    if (cell.text.empty()) locator.refuse_missing(cell, column, false);
    labels.push_back(cell.name());
  }
  if (!as_written) check_labels(distinct, *first_word, column, locator);
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  return labels;
}

std::vector<double> index_labels(const std::vector<Cell>& cells, size_t column, const std::vector<std::string>& labels,
                                 const Locator& locator) {
  const NameFinder finder(labels);
  std::unordered_map<std::string_view, size_t> by_text;
  for (const Cell& cell : distinct_cells(cells)) {
    if (cell.text.empty()) locator.refuse_missing(cell, column, false);
    const std::string name = cell.name();
    const std::optional<size_t> place = finder.find(name);
    if (!place) {
      locator.refuse(cell.line, column,
                     strformat("{} is not among the known labels: {}", excerpt(name), list_names(labels)));
    }
    by_text[cell.text] = *place;
  }
  std::vector<double> indices;
  indices.reserve(cells.size());
  for (const Cell& cell : cells) indices.push_back(static_cast<double>(by_text[cell.text]));
  return indices;
}

std::string list_names(const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 12;
  std::vector<std::string> shown;
  for (size_t i = 0; i < std::min(names.size(), kMostShown); ++i) shown.push_back(excerpt(names[i]));
  return join(shown) + (names.size() > kMostShown ? strformat(" and {} more", names.size() - kMostShown) : "");
}

}  // namespace cornu::data::csv
