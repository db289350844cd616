#include <cornu/trainer/data/csv/number.h>
#include <cornu/trainer/data/csv/text.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>

namespace cornu::data::csv {
namespace {

using namespace std::string_view_literals;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

bool equals_in_any_case(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, [](char a, char b) { return (a | ' ') == b; });
}

/// `plain` has only digits, a point and an exponent.
std::optional<double> convert_plain(std::string_view plain) {
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error == std::errc::invalid_argument || end != plain.data() + plain.size()) return std::nullopt;
  if (error == std::errc()) return value;
  const bool tiny = plain.find('-') != std::string_view::npos || plain.starts_with("0.");
  return tiny ? 0 : std::numeric_limits<double>::infinity();
}

/// Takes groups of three digits that follow `mark`, and appends them to `digits`. Returns how many there were.
int take_groups(std::string_view& text, std::string_view mark, std::string& digits) {
  int groups = 0;
  for (std::string_view rest = text; take_prefix(rest, mark); text = rest, ++groups) {
    const std::string_view group = take_digits(rest);
    if (group.size() != 3) break;
    digits += group;
  }
  return groups;
}

std::optional<Number> parse_unsigned(std::string_view text) {
  Number number;
  std::string plain(take_digits(text));
  if (!plain.empty() && plain.size() <= 3 && plain[0] != '0') {
    const bool one_group = text.size() == 4 && std::ranges::all_of(text.substr(1), is_digit);
    number.ambiguous = one_group && (text[0] == '.' || text[0] == ',');
    for (const std::string_view mark : {"."sv, ","sv, " "sv, "'"sv, "\u2019"sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv}) {
      if (number.ambiguous || !text.starts_with(mark)) continue;
      const bool punctuation = mark == "." || mark == ",";
      // The mark in "1.234e5" is decimal.
      if (punctuation && text.find_first_of(".,", 1) == std::string_view::npos) break;
      if (take_groups(text, mark, plain) > 0 && punctuation) {
        number.grouped = true;
        number.decimal = mark == "." ? ',' : '.';
      }
      break;
    }
  }
  if (text.starts_with('.') || text.starts_with(',')) {
    if (number.grouped && text[0] != number.decimal) return std::nullopt;
    number.decimal = text[0];
    text.remove_prefix(1);
    plain.append(".").append(take_digits(text));
  }
  if (plain.empty() || (!text.empty() && text[0] != 'e' && text[0] != 'E')) return std::nullopt;
  const std::optional<double> value = convert_plain(plain.append(text));
  if (!value) return std::nullopt;
  number.value = *value;
  return number;
}

}  // namespace

std::optional<Number> parse_number(std::string_view text) {
  if (is_truth_value(text)) return Number{.value = equals_in_any_case(text, "true") ? 1.0 : 0.0};
  const bool negative = take_prefix(text, "-") || take_prefix(text, "\u2212");
  if (!negative) take_prefix(text, "+");
  std::optional<Number> number = parse_unsigned(text);
  if (number && negative) number->value = -number->value;
  return number;
}

bool is_truth_value(std::string_view text) {
  return equals_in_any_case(text, "true") || equals_in_any_case(text, "false");
}

bool marks_missing(std::string_view text) {
  constexpr std::array kMarks{""sv,  "NA"sv,    "N/A"sv,  "n/a"sv,  "NULL"sv, "null"sv,
                              "?"sv, R"(\N)"sv, "<NA>"sv, "#N/A"sv, "#NV"sv};
  const bool spreadsheet_error = text.starts_with('#') && (text.ends_with('!') || text.ends_with('?'));
  return spreadsheet_error || equals_in_any_case(text, "nan") || std::ranges::find(kMarks, text) != kMarks.end();
}

bool is_decorated_number(std::string_view text) {
  std::string bare(text);
  for (const std::string_view sign : {"$"sv, "\u20AC"sv, "\u00A3"sv, "\u00A5"sv, "%"sv, "("sv, ")"sv}) {
    if (const size_t at = bare.find(sign); at != std::string::npos) bare.erase(at, sign.size());
  }
  if (bare.ends_with('-')) bare.pop_back();
  return bare.size() < text.size() && parse_number(trim(bare));
}

}  // namespace cornu::data::csv
