#pragma once
// What a cell's text is worth as a number.

#include <optional>
#include <string_view>

namespace cornu::data::csv {

/// A number, and what its spelling tells of the file's convention.
struct Number {
  double value = 0;  ///< Infinite if it is too large.
  /// The decimal mark that the spelling implies, '.' or ','; 0 if it implies none.
  char decimal = 0;
  /// Like "1,234": `value` takes the mark as decimal, but it may as well group thousands.
  bool ambiguous = false;
  /// Whether the other mark surely groups thousands, as in "1.234,5".
  bool grouped = false;
};

/// Reads either convention, with an optional sign and exponent. "true" and "false" are 1 and 0.
std::optional<Number> parse_number(std::string_view text);

/// Whether the text is "true" or "false", in any letter case.
bool is_truth_value(std::string_view text);
/// Whether the text is empty or a usual way to say that a value is missing, such as "NA", "nan" or "#DIV/0!".
bool marks_missing(std::string_view text);
/// Whether the text is a number but for a currency sign, a percent sign or an accountant's minus.
bool is_decorated_number(std::string_view text);

}  // namespace cornu::data::csv
