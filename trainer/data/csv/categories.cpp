#include <cornu/core/format.h>
#include <cornu/core/log.h>
#include <cornu/trainer/data/csv/categories.h>
#include <cornu/trainer/data/csv/text.h>
#include <cornu/trainer/data/lookup.h>

#include <algorithm>
#include <charconv>

namespace cornu::data::csv {
namespace {

/// Also from "+7", "07" and "7.0", which is how pandas writes a column of integers that has gaps. "7.000" may be 7,000.
std::optional<int64_t> whole_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const std::string_view rest(end, text.data() + text.size());
  const bool whole = rest.empty() || rest == ".0" || rest == ",0" || rest == ".00" || rest == ",00";
  return error == std::errc() && whole ? std::optional(value) : std::nullopt;
}

std::vector<std::string> commonest_first(const std::vector<std::string>& names) {
  StringLookup lookup({.num_oov_indices = 0});
  lookup.adapt(names);
  return lookup.get_vocabulary();
}

std::vector<std::string> commonest_first(const Ints& numbers) {
  IntegerLookup lookup({.num_oov_indices = 0});
  lookup.adapt(numbers);
  std::vector<std::string> names;
  for (const int64_t number : lookup.get_vocabulary()) names.push_back(std::to_string(number));
  return names;
}

void warn_of_near_twins(const std::vector<std::string>& categories, size_t column, const Locator& locator) {
  std::unordered_map<std::string, std::string> by_key;
  for (const std::string& name : categories) {
    const std::string& earlier = by_key.emplace(loose_key(name), name).first->second;
    if (earlier == name) continue;
    write_log(LogLevel::Warning, strformat("{}: {} and {} in the column {} are taken as two categories", locator.file,
                                           excerpt(earlier), excerpt(name), excerpt(locator.layout->names[column])));
    return;
  }
}

}  // namespace

CsvSchema::Encoding learn_categories(const std::vector<Cell>& cells, size_t column, const Locator& locator) {
  constexpr size_t kMostCategories = 4096;  // A column of serial numbers would need rows times rows values.
  std::vector<std::string> names;
  Ints numbers;
  for (const Cell& cell : cells) {
    if (marks_missing(cell.text)) continue;
    names.push_back(cell.name());
    if (const std::optional<int64_t> number = whole_number(cell.text)) numbers.push_back(*number);
  }
  if (names.empty()) locator.refuse(cells[0].line, column, kEmptyColumn);
  const bool integers = numbers.size() == names.size();
  CsvSchema::Encoding encoding{.categories = integers ? commonest_first(numbers) : commonest_first(names),
                               .integers = integers};
  if (encoding.categories.size() > kMostCategories) {
    locator.refuse(
        cells[0].line, column,
        strformat("the column has {} categories, and the limit is {}; leave it out with the option \"features\" "
                  "(the command's --features)",
                  encoding.categories.size(), kMostCategories));
  }
  warn_of_near_twins(encoding.categories, column, locator);
  return encoding;
}

std::vector<int32_t> index_categories(const std::vector<Cell>& cells, size_t column,
                                      const CsvSchema::Encoding& encoding, const Locator& locator) {
  const NameFinder finder(encoding.categories);
  const auto place_of = [&](const Cell& cell) {
    if (!encoding.integers) return finder.find(cell.name());
    const std::optional<int64_t> number = whole_number(cell.text);
    if (!number)
      locator.refuse(cell.line, column,
                     strformat("{} is not a whole number, as the column's categories are", excerpt(cell.text)));
    return finder.find(std::to_string(*number));
  };

  std::unordered_map<std::string_view, int32_t> by_text;
  std::vector<std::string> unknown;
  std::vector<int32_t> places;
  places.reserve(cells.size());
  for (const Cell& cell : cells) {
    const auto [entry, is_new] = by_text.emplace(cell.text, 0);
    if (is_new && !marks_missing(cell.text)) {
      if (const std::optional<size_t> place = place_of(cell)) {
        entry->second = static_cast<int32_t>(*place) + 1;
      } else {
        unknown.push_back(cell.name());
      }
    }
    places.push_back(entry->second);
  }
  if (!unknown.empty()) {
    write_log(
        LogLevel::Warning,
        strformat("{}: the column {} has categories that the training table lacked, which are read as unknown: {}",
                  locator.file, excerpt(locator.layout->names[column]), list_names(unknown)));
  }
  return places;
}

}  // namespace cornu::data::csv
