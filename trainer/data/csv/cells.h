#pragma once
// Turns the cells of a table into numbers and class indices.

#include <cornu/trainer/data/csv/layout.h>
#include <cornu/trainer/data/csv/number.h>

#include <array>
#include <unordered_map>

namespace cornu::data::csv {

inline constexpr std::string_view kEmptyColumn =
    "the column has no value in any row; leave it out with the option \"features\" (the command's --features)";

/// Says where a fault is.
struct Locator {
  std::string_view file;
  const Layout* layout;

  /// Throws "FILE, line 3, column 2 ("age"): FAULT". Line 0 is a row that comes from no file.
  [[noreturn]] void refuse(int64_t line, size_t column, std::string_view fault) const;
  /// The same for a cell that is empty or marks a missing value.
  [[noreturn]] void refuse_missing(const Cell& cell, size_t column, bool could_fill) const;
};

/// What becomes of a missing number: an error, one that points to the option `fill_missing`, or NaN.
enum class Missing : uint8_t { Refuse, CouldFill, Fill };

/// Whether the value is still finite in float32 or float64.
bool fits_type(double value, DType dtype);

/// Collects numbers. The whole file must keep to one decimal mark, which also settles what "1,234" means.
class NumberReader {
 public:
  /// A number that `dtype` can't hold is an error.
  NumberReader(const Locator& locator, std::optional<char> decimal, DType dtype);

  void add(const Cell& cell, size_t column, Missing missing = Missing::Refuse);
  /// The values in the order in which they were added.
  std::vector<double> finish();

 private:
  /// A cell that a message may point to.
  struct Witness {
    Cell cell;
    size_t column = 0;
  };
  /// The cells like "1.234", or those like "1,234".
  struct Doubt {
    Witness first;
    std::vector<size_t> places;
  };

  void note_decimal(const Number& number, const Witness& witness);
  void settle(const Doubt& doubt, char mark);

  Locator locator_;
  DType dtype_;
  std::optional<char> decimal_;
  std::optional<Witness> decimal_witness_;  ///< Nothing if the decimal mark was given.
  bool groups_thousands_;                   ///< Whether the other mark is known to.
  std::array<Doubt, 2> doubts_;             ///< Points, then commas.
  std::vector<double> values_;
};

/// Labels with one key are most likely one label, typed in two ways.
std::string loose_key(std::string_view label);

/// Finds a name as it is written, or else by its loose key if only one has that.
class NameFinder {
 public:
  explicit NameFinder(const std::vector<std::string>& names);
  std::optional<size_t> find(const std::string& name) const;

 private:
  std::unordered_map<std::string, size_t> exact_;
  std::unordered_multimap<std::string, size_t> loose_;
};

/// The sorted labels of a target column, or none if it holds numbers. A column that is unclear is an error, unless
/// `as_written` makes every cell a label.
std::vector<std::string> find_labels(const std::vector<Cell>& cells, size_t column, bool as_written,
                                     const Locator& locator);
/// The place of each cell's text among the labels.
std::vector<double> index_labels(const std::vector<Cell>& cells, size_t column, const std::vector<std::string>& labels,
                                 const Locator& locator);

/// The first names in quotes, for a message.
std::string list_names(const std::vector<std::string>& names);

}  // namespace cornu::data::csv
