#pragma once
// From the cells of the features to a model's input.

#include <cornu/trainer/data/csv/cells.h>
#include <cornu/trainer/data/csv/columns.h>

namespace cornu::data::csv {

/// Takes the features row by row, and encodes them once all are there.
class FeatureReader {
 public:
  /// Both must outlive it. The selection's schema says what to do with empty cells.
  FeatureReader(const Selection& selection, const Locator& locator);

  /// The row's numbers go to `numbers`, and its categories are kept.
  void add(const Record& record, NumberReader& numbers);
  /// How many values it has given to `numbers`.
  size_t numbers_added() const { return lines_.size() * width_in_numbers_; }

  /// These two take what `NumberReader::finish` gave.
  std::vector<CsvSchema::Encoding> learn(std::span<const double> numbers) const;
  Tensor encode(std::span<const double> numbers, DType dtype) const;

 private:
  CsvSchema::Encoding learn_numbers(std::span<const double> numbers, size_t place, size_t column) const;

  const Selection* selection_;
  Locator locator_;
  size_t width_in_numbers_;
  std::vector<std::vector<Cell>> cells_;  ///< For each feature; empty unless it holds categories.
  Ints lines_;                            ///< Of each row.
};

}  // namespace cornu::data::csv
